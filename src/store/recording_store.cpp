#include "store/recording_store.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "store/json_file.hpp"

namespace oomcast::store {
namespace {

constexpr std::string_view recording_extension = ".oomcast";

}  // namespace

std::string RecordingStore::new_id() {
  const auto now = std::chrono::system_clock::now();
  return fmt::format("{:%Y%m%d-%H%M%S}-{:03}{:05x}", fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
                     now.time_since_epoch() / 1ms % 1000, std::random_device()() & 0xfffffU);
}

std::filesystem::path RecordingStore::path_of(const std::string& id) const {
  return folder_ / (id + std::string(recording_extension));
}

std::vector<std::filesystem::path> RecordingStore::list() const { return files_in(folder_, recording_extension); }

std::vector<std::filesystem::path> RecordingStore::list_recent() const {
  // A live run is written every few seconds. The rest of the hour allows for a file server whose clock is wrong.
  constexpr std::chrono::hours recent(1);
  auto paths = list();
  std::erase_if(paths, [&](const auto& path) {
    std::error_code gone;
    const auto written = std::filesystem::last_write_time(path, gone);
    return gone || std::chrono::file_clock::now() - written > recent;
  });
  return paths;
}

std::filesystem::path RecordingStore::find(const std::optional<std::string>& name) const {
  std::error_code ignored;
  if (name && (name->find('/') != std::string::npos || std::filesystem::is_regular_file(*name, ignored))) return *name;
  auto paths = list();
  const std::string folder = printable(folder_.string());
  if (paths.empty()) {
    throw UserError(
        fmt::format("there are no recordings in {}; make one with: oomcast run -- python train.py", folder));
  }
  if (!name) return paths.back();

  std::erase_if(paths, [&](const auto& path) { return path.stem().string().find(*name) == std::string::npos; });
  if (paths.size() == 1) return paths.front();
  throw UserError(fmt::format("{} recordings in {} match {}; `oomcast runs` lists their ids",
                              paths.empty() ? "no" : "several", folder, excerpt(*name)));
}

}  // namespace oomcast::store
