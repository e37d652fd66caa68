#include "collect/source_lines.hpp"

#include <sys/stat.h>

#include "core/files.hpp"
#include "core/text.hpp"

namespace oomcast::collect {
namespace {

constexpr int lines_around = 5;
constexpr std::size_t largest_source = 4U << 20U;
constexpr std::size_t longest_source_line = 240;

std::string_view first_lines(std::string_view text, std::int64_t count) {
  std::size_t end = 0;
  for (; count > 0 && end < text.size(); --count) end = std::min(text.find('\n', end), text.size()) + 1;
  return text.substr(0, end);
}

std::string shown_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  return shortened(printable(replaced(line, "\t", "    ")), longest_source_line);
}

}  // namespace

std::optional<SourceLines> read_source_lines(const Frame& place, std::chrono::system_clock::time_point job_start,
                                             const Masker& masker) {
  struct stat status{};
  if (place.line <= 0 || ::stat(place.file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto text = try_read_file(place.file, largest_source);
  if (!text || text->find('\0') != std::string::npos) return std::nullopt;

  SourceLines source{.file = place.file,
                     .line = place.line,
                     .first_line = std::max(1, place.line - lines_around),
                     .is_newer_than_job = std::chrono::system_clock::from_time_t(status.st_mtime) > job_start};
  // From the file's start, since only that tells whether a line is in a string, and before lines are cut.
  const std::string content = masker.code(first_lines(*text, std::int64_t{place.line} + lines_around));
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
