#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/files.hpp"
#include "data/evidence.hpp"

namespace oomcast::wire {
struct Block;
struct Tables;
}  // namespace oomcast::wire

namespace oomcast::collect {

/// One process's tables, as the watcher reads them.
///
/// The job can write anything there, at any moment. So each value is copied out once, and checked before it is used.
/// The tables are mapped and their descriptor is closed, so that thousands of processes need no descriptors.
class ProbeTables {
 public:
  struct Contents {
    std::vector<std::pair<SiteId, Bytes>> live;  ///< A site may come more than once.
    bool is_complete = true;                     ///< Neither the probe nor the watcher has dropped a sample.
    bool misses_malloc = false;
    bool sees_every_malloc = true;
    bool has_unknown_python = false;
  };

  /// Empty unless `file` is a sealed memfd with tables of exactly this version.
  static std::optional<ProbeTables> open(const Descriptor& file);

  Contents read(SiteCatalog& catalog);

  /// Asks the process to sample small Python objects for `time` from now.
  void ask_for_objects(Seconds time) const;

  /// Asks the process's Python hook to count the items of its containers, once.
  void ask_for_census() const;

  /// Asks the process's Python hook to list its loops and buffers, once.
  void ask_for_survey() const;

  /// The process's largest live blocks.
  [[nodiscard]] std::vector<wire::Block> blocks() const;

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
  bool is_catalog_full_ = false;

  // Caches of what has been read, by position in the tables.
  std::unordered_map<std::size_t, std::optional<SiteId>> sites_;
  std::unordered_map<std::uint32_t, StackId> native_stacks_;
  std::unordered_map<std::uint32_t, StackId> python_stacks_;
  std::unordered_map<std::uint32_t, std::optional<FrameId>> python_frames_;
  std::unordered_map<std::uint32_t, std::string> texts_;
};

}  // namespace oomcast::collect
