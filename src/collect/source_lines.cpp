#include "collect/source_lines.hpp"

#include <sys/stat.h>

#include <system_error>

#include "core/command_line.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace oomcast::collect {
namespace {

constexpr int lines_around = 5;
constexpr std::size_t largest_source = 4U << 20U;
constexpr std::size_t longest_source_line = 240;

std::string shown_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  // Masked before it is cut, since half a token is not recognised.
  return shortened(printable(mask_code(replaced(line, "\t", "    "))), longest_source_line);
}

}  // namespace

std::optional<SourceLines> read_source_lines(const Frame& place, std::chrono::system_clock::time_point job_start) {
  struct stat status{};
  if (place.line <= 0 || ::stat(place.file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  std::string content;
  try {
    content = read_file(place.file, largest_source);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
  if (content.find('\0') != std::string::npos) return std::nullopt;

  SourceLines source{.file = place.file,
                     .line = place.line,
                     .first_line = std::max(1, place.line - lines_around),
                     .is_newer_than_job = std::chrono::system_clock::from_time_t(status.st_mtime) > job_start};
  std::string_view rest = content;
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  int number = 1;
  for (; !rest.empty() && number - lines_around <= place.line; ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (number >= source.first_line) source.lines.push_back(shown_line(line));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  return number > place.line ? std::optional(std::move(source)) : std::nullopt;
}

}  // namespace oomcast::collect
