#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/descriptor.hpp"
#include "data/evidence.hpp"

namespace oomcast::wire {
struct Tables;
}

namespace oomcast::collect {

/// One process's tables, as the watcher reads them.
///
/// The job can write anything there, at any moment. So each value is copied out once, and checked before it is used.
/// They are mapped, which unlike a descriptor is something that a watcher can have for thousands of processes.
class ProbeTables {
 public:
  struct Contents {
    std::vector<std::pair<SiteId, Bytes>> live;  ///< A site may come more than once.
    bool is_complete = true;                     ///< No sample has been dropped, there or here.
    bool misses_malloc = false;
    bool sees_every_malloc = true;
    bool has_unknown_python = false;
  };

  /// Empty unless `file` is a sealed memfd with tables of this very version.
  static std::optional<ProbeTables> open(const Descriptor& file);

  Contents read(SiteCatalog& catalog);

  /// Has the process sample small Python objects for `time` from now.
  void ask_for_objects(Seconds time) const;

  /// Has the process's Python hook count the items of its containers, once.
  void ask_for_census() const;

 private:
  struct Unmap {
    void operator()(wire::Tables* tables) const;
  };

  explicit ProbeTables(wire::Tables* tables) : tables_(tables) {}

  template <typename Item>
  [[nodiscard]] std::vector<Item> record(std::uint32_t ref) const;
  const std::string& text(std::uint32_t ref);
  StackId native_stack(std::uint32_t ref, SiteCatalog& catalog);
  StackId python_stack(std::uint32_t ref, SiteCatalog& catalog);
  StackId intern(const std::vector<std::optional<FrameId>>& frames, SiteCatalog& catalog);

  std::unique_ptr<wire::Tables, Unmap> tables_;
  bool lacked_room_ = false;

  // What has been read already, by its place in the tables.
  std::unordered_map<std::size_t, std::optional<SiteId>> sites_;
  std::unordered_map<std::uint32_t, StackId> native_stacks_;
  std::unordered_map<std::uint32_t, StackId> python_stacks_;
  std::unordered_map<std::uint32_t, std::optional<FrameId>> python_frames_;
  std::unordered_map<std::uint32_t, std::string> texts_;
};

}  // namespace oomcast::collect
