#include "store/listing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace oomcast::store {

std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder, std::string_view extension) {
  std::error_code error;
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    std::error_code ignored;
    if (entry.path().extension() == extension && entry.file_size(ignored) != 0) paths.push_back(entry.path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw UserError(fmt::format("cannot list {}: {}; check OOMCAST_HOME", printable(folder.string()), error.message()));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace oomcast::store
