#include "collect/symbols/symbols.hpp"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdlib>
#include <memory>

#include "base/files.hpp"
#include "base/text.hpp"

namespace oomcast::collect {
namespace {

/// Reading the line tables of a larger file would take more memory and time than the watcher may.
constexpr off_t largest_for_lines = 64 << 20;
constexpr std::size_t longest_name = 200;
constexpr int longest_build_id = 32;

using ByOffset = std::map<std::uint32_t, Frame>;

void name_functions(Dwfl_Module* module, ByOffset& frames) {
  for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
    GElf_Sym symbol{};
    GElf_Addr start = 0;
    const char* const name = dwfl_module_getsym_info(module, i, &symbol, &start, nullptr, nullptr, nullptr);
    if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || start > UINT32_MAX) continue;
    // A return address points after its call, so it may equal the end of the function.
    auto frame = frames.upper_bound(static_cast<std::uint32_t>(start));
    for (; frame != frames.end() && frame->first - start <= symbol.st_size; ++frame) {
      if (frame->second.function.empty()) frame->second.function = short_name(name);
    }
  }
}

void name_lines(Dwfl_Module* module, ByOffset& frames) {
  for (auto& [offset, frame] : frames) {
    Dwfl_Line* const line = dwfl_module_getsrc(module, offset - 1);
    const char* const file =
        line != nullptr ? dwfl_lineinfo(line, nullptr, &frame.line, nullptr, nullptr, nullptr) : nullptr;
    if (file != nullptr) frame.file = printable(file);
  }
}

/// Calls `use` with the module and the size of its file, if it can be read.
void with_module(const std::string& path, const auto& use) {
  // The path comes from the job. Opening a device or a pipe could hang, or have side effects.
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  static constexpr Dwfl_Callbacks local_files{.find_debuginfo = dwfl_build_id_find_debuginfo};
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&local_files), dwfl_end);
  Dwfl_Module* const module = session ? dwfl_report_elf(session.get(), "", path.c_str(), -1, 0, true) : nullptr;
  if (module != nullptr && dwfl_report_end(session.get(), nullptr, nullptr) == 0) use(module, status.st_size);
}

void resolve_in(const std::string& path, ByOffset& frames) {
  with_module(path, [&](Dwfl_Module* module, off_t size) {
    name_functions(module, frames);
    if (size <= largest_for_lines) name_lines(module, frames);
  });
}

/// Drops what is in brackets, and whatever comes before the last space outside them.
std::string without_types(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string kept;
  for (int depth = 0; !name.empty(); name.remove_prefix(1)) {
    const char c = name.front();
    if (name.starts_with(anonymous)) {
      name.remove_prefix(anonymous.size() - 1);
    } else if (depth == 0 && kept.ends_with("operator")) {
      // An operator's name may contain brackets and spaces, and is the last part of the function's name.
      return kept.append(name.substr(0, name.find('(', 1)));
    } else if (c == '<' || c == '(' || c == '[') {
      ++depth;
    } else if (c == '>' || c == ')' || c == ']') {
      --depth;
    } else if (depth == 0 && name.starts_with(" const")) {
      name.remove_prefix(5);
    } else if (depth == 0 && c == ' ') {
      if (name.size() > 1 && name[1] != '[' && name[1] != '&') kept.clear();
    } else if (depth == 0 && c != '&') {
      kept += c;
    }
  }
  return kept;
}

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

std::string build_id_of(const std::string& library) {
  std::string digits;
  with_module(library, [&](Dwfl_Module* module, off_t /*size*/) {
    const unsigned char* bits = nullptr;
    GElf_Addr place = 0;
    const int count = std::min(dwfl_module_build_id(module, &bits, &place), longest_build_id);
    for (int i = 0; i < count; ++i) digits += fmt::format("{:02x}", bits[i]);
  });
  return digits;
}

std::string short_name(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr, std::free);
  return printable((demangled ? without_types(demangled.get()) : symbol).substr(0, longest_name));
}

void Symbols::name(std::span<Frame* const> frames) {
  std::map<std::string, ByOffset> wanted;
  for (const Frame* frame : frames) {
    if (frame->is_native() && !known_[frame->module].contains(frame->offset))
      wanted[frame->module].emplace(frame->offset, *frame);
  }
  for (auto& [module, by_offset] : wanted) {
    resolve_in(module, by_offset);
    known_[module].merge(by_offset);
  }
  for (Frame* frame : frames) {
    if (frame->is_native()) *frame = known_[frame->module].at(frame->offset);
  }
}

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
  // Masking starts at the top of the file, since only that shows whether a line is inside a string. It comes before
  // lines are cut, since half a secret is not recognised.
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
