#include "store/json_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace oomcast::store {
namespace {

constexpr std::size_t largest_json = 1U << 22U;
constexpr int deepest_json = 16;

}  // namespace

void read_json(const std::filesystem::path& path, const JsonFormat& format,
               const std::function<void(const Json&)>& take) {
  const std::string name = printable(path.string());
  const auto damaged = [&] { return UserError(fmt::format("{} is damaged; {}", name, format.remedy)); };
  try {
    const auto content = Json::parse(read_file(path, largest_json), [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepest_json) throw damaged();
      return true;
    });
    if (content.at("format").get<std::string>() != format.name) throw damaged();
    if (const int version = content.at("version"); version != format.version) {
      throw UserError(fmt::format("{} has format version {}, and this oomcast reads version {}; upgrade oomcast", name,
                                  version, format.version));
    }
    take(content);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory || error.code() == std::errc::not_a_directory) return;
    throw UserError(fmt::format("{}; check OOMCAST_HOME", error.what()));
  } catch (const Json::exception&) {
    throw damaged();
  } catch (const std::invalid_argument&) {
    throw damaged();
  }
}

void write_json(const std::filesystem::path& path, const JsonFormat& format, const Json& content) {
  Json whole{{"format", format.name}, {"version", format.version}};
  whole.update(content);
  replace_file(path, whole.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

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
