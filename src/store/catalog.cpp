#include "store/catalog.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace oomcast::store {
namespace {

constexpr std::string_view extension = ".oomcast";

}  // namespace

std::string Catalog::new_id() {
  const auto now = std::chrono::system_clock::now();
  return fmt::format("{:%Y%m%d-%H%M%S}-{:03}{:05x}", fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
                     now.time_since_epoch() / 1ms % 1000, std::random_device()() & 0xfffffU);
}

std::filesystem::path Catalog::path_of(const std::string& id) const { return folder_ / (id + std::string(extension)); }

std::vector<std::filesystem::path> Catalog::list() const {
  std::error_code error;
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, error)) {
    // An empty file is a run that is just beginning.
    std::error_code ignored;
    if (entry.path().extension() == extension && entry.file_size(ignored) != 0) paths.push_back(entry.path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw UserError(
        fmt::format("cannot list {}: {}; check OOMCAST_HOME", printable(folder_.string()), error.message()));
  }
  std::ranges::sort(paths);
  return paths;
}

std::filesystem::path Catalog::find(const std::optional<std::string>& name) const {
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
