#include "probe/launch/program.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstring>
#include <optional>
#include <string_view>

#include "probe/launch/variables.hpp"
#include "probe/short_lived_descriptor.hpp"

/// The linker's name for the ELF header of the file that this code is in.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace oomcast::probe {
namespace {

/// The kernel reads this much of a file to see what it is, and follows this many `#!` lines.
constexpr std::size_t head_size = 256;
constexpr int most_interpreters = 4;

/// The probe takes about 8 MiB of address space. Under a lower `ulimit -v` than this, the job might miss that much.
constexpr rlim_t least_address_space = rlim_t{256} << 20U;

using Head = std::array<char, head_size + 1>;

std::optional<struct stat> regular_file(const char* path, int folder = AT_FDCWD) {
  struct stat status{};
  if (::syscall(SYS_newfstatat, folder, path, &status, AT_EMPTY_PATH) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  return status;
}

/// This goes by the real user, so it leaves out capabilities that the process would lose at exec.
bool is_allowed(const char* path, int mode) { return ::syscall(SYS_faccessat, AT_FDCWD, path, mode) == 0; }

/// Maps a file, and returns what `use` makes of its bytes. False if it cannot be mapped.
template <typename Use>
bool with_mapping(const char* path, int protection, const Use& use) {
  const auto status = regular_file(path);
  if (!status) return false;
  const auto size = static_cast<std::size_t>(status->st_size);
  const auto file = ShortLivedDescriptor::for_reading(path);
  const long start = ::syscall(SYS_mmap, nullptr, size, protection, MAP_PRIVATE, file.get(), 0L);
  if (start == -1) return false;
  const bool result = use(std::string_view(reinterpret_cast<const char*>(start), size));
  ::syscall(SYS_munmap, start, size);
  return result;
}

/// Since 2.33, glibc's loader holds the text that it prints for --version.
bool is_recent_glibc(std::string_view loader) {
  constexpr std::string_view mark = "release version 2.";
  const std::size_t at = loader.find(mark);
  if (at == std::string_view::npos) return false;
  int minor = 0;
  std::from_chars(loader.begin() + at + mark.size(), loader.end(), minor);
  return minor >= __GLIBC_MINOR__;
}

bool is_suitable_loader(const char* path, FileId known_loader) {
  const auto status = regular_file(path);
  if (!status) return false;
  return FileId{status->st_dev, status->st_ino} == known_loader || with_mapping(path, PROT_READ, is_recent_glibc);
}

/// Replaces the head of an ELF file with the path of its loader. False if it is static, or for another processor.
bool read_loader_path(int file, Head& head) {
  ElfW(Ehdr) header;
  std::memcpy(&header, head.data(), sizeof header);
  if (header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] || header.e_machine != __ehdr_start.e_machine)
    return false;
  // The loader's entry must come before any loadable one, so it is among the first.
  std::array<ElfW(Phdr), 16> segments{};
  read_at(file, std::as_writable_bytes(std::span(segments).first(std::min<std::size_t>(header.e_phnum, 16))),
          header.e_phoff);
  const auto* const loader = std::ranges::find(segments, ElfW(Word){PT_INTERP}, &ElfW(Phdr)::p_type);
  return loader != segments.end() &&
         read_at(file, std::as_writable_bytes(std::span(head).first(head_size)), loader->p_offset) > 0;
}

// NOLINTNEXTLINE(misc-no-recursion): an interpreter may be a script too, up to `most_interpreters`.
bool file_has_suitable_loader(const char* path, int folder, FileId known_loader, int interpreters_left) {
  // Opening anything but a regular file could block. The loader ignores LD_PRELOAD in a setuid program.
  const auto status = regular_file(path, folder);
  if (!status || (status->st_mode & (S_ISUID | S_ISGID)) != 0) return false;
  const auto opened = ShortLivedDescriptor::for_reading(path, folder);
  const int file = *path == '\0' ? folder : opened.get();
  Head head{};
  const std::string_view text(head.data(), read_at(file, std::as_writable_bytes(std::span(head).first(head_size))));
  if (text.starts_with(ELFMAG)) return read_loader_path(file, head) && is_suitable_loader(head.data(), known_loader);

  const char* interpreter = "/bin/sh";  // execvp gives it a text file that names no other.
  if (text.starts_with("#!")) {
    char* const name = &head[2 + std::strspn(&head[2], " \t")];
    name[std::strcspn(name, " \t\n")] = '\0';
    interpreter = name;
  } else if (text.empty() || text.find('\0') != std::string_view::npos) {
    return false;
  }
  return interpreters_left > 0 && file_has_suitable_loader(interpreter, AT_FDCWD, known_loader, interpreters_left - 1);
}

/// Looks at the file that execvp would start.
[[gnu::noinline]] bool first_in_path_has_suitable_loader(const Program& program, FileId known_loader) {
  const char* const variable = find_variable(environ, "PATH");
  std::array<char, PATH_MAX> path;
  for (const char* folder = variable != nullptr ? variable : "/bin:/usr/bin";; ++folder) {
    const std::size_t length = std::strcspn(folder, ":");
    const bool fits = join(path, {{folder, length}, length > 0 ? "/" : "", program.path});
    if (*folder != '/' && program.folder == unknown_folder) return false;
    if (fits && regular_file(path.data()) && is_allowed(path.data(), X_OK))
      return file_has_suitable_loader(path.data(), AT_FDCWD, known_loader, most_interpreters);
    folder += length;
    if (*folder == '\0') return false;
  }
}

bool has_address_space(int resource) {
  rlimit limit{};
  return ::syscall(SYS_prlimit64, 0, resource, nullptr, &limit) == 0 && limit.rlim_cur >= least_address_space;
}

}  // namespace

FileId own_loader() {
  Dl_info loader{};
  if (::dladdr(reinterpret_cast<const void*>(::getauxval(AT_BASE)), &loader) == 0) return {};
  const auto status = regular_file(loader.dli_fname);
  return status ? FileId{status->st_dev, status->st_ino} : FileId();
}

bool has_suitable_loader(const Program& program, FileId known_loader) {
  if (program.is_searched && std::strchr(program.path, '/') == nullptr)
    return first_in_path_has_suitable_loader(program, known_loader);
  return file_has_suitable_loader(program.path, program.folder, known_loader, most_interpreters);
}

bool can_map(const char* library) {
  return has_address_space(RLIMIT_AS) && has_address_space(RLIMIT_DATA) && is_allowed(library, R_OK) &&
         with_mapping(library, PROT_READ | PROT_EXEC, [](std::string_view) { return true; });
}

}  // namespace oomcast::probe
