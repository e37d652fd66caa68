// The places where a job allocates, each kept once however many processes have it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/finding.hpp"

namespace oomcast {

/// Numbers distinct values in order of arrival, up to a bound.
template <typename Value, std::size_t Most>
class Interner {
 public:
  using Id = std::uint32_t;

  Interner() = default;
  Interner(const Interner&) = delete;
  Interner& operator=(const Interner&) = delete;
  ~Interner() = default;

  /// Empty if the value is new and there is no room.
  std::optional<Id> id_of(Value value) {
    if (const auto known = ids_.find(value); known != ids_.end()) return known->second;
    if (values_.size() == Most) return std::nullopt;
    const auto place = ids_.emplace(std::move(value), static_cast<Id>(values_.size())).first;
    values_.push_back(&place->first);
    return place->second;
  }

  const Value& operator[](Id id) const { return *values_.at(id); }

 private:
  std::map<Value, Id> ids_;
  std::vector<const Value*> values_;
};

using FrameId = std::uint32_t;
using StackId = std::uint32_t;
using SiteId = std::uint32_t;

enum class Origin : std::uint8_t {
  heap,
  grown,  ///< A large block that realloc has made larger, such as a list's.
  mapping,
  shared_mapping,
  arena,              ///< A mapping that Python carves small objects from.
  object,             ///< A small Python object. Its bytes are also those of an arena.
  recyclable_object,  ///< One that may have passed through a free list, and so belong to another line by now.
};

constexpr bool is_small_object(Origin origin) {
  return origin == Origin::object || origin == Origin::recyclable_object;
}

struct Site {
  Origin origin = Origin::heap;
  bool by_new_thread = false;
  StackId native = 0;
  StackId python = 0;

  friend auto operator<=>(const Site&, const Site&) = default;
};

/// A job that makes code without end cannot make this grow without end.
struct SiteCatalog {
  /// The empty stack is always there, as number 0.
  SiteCatalog() { stacks.id_of({}); }

  Interner<Frame, 32768> frames;
  Interner<std::vector<FrameId>, 32768> stacks;  ///< Innermost first.
  Interner<Site, 65536> sites;
};

}  // namespace oomcast
