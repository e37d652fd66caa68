#include "probe/launch/injection.hpp"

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

#include "probe/without_libc.hpp"

/// The linker's name for the ELF header of the file that this code is in.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace oomcast::probe {
namespace {

/// The kernel reads this much of a file to see what it is, and follows this many `#!` lines.
constexpr std::size_t head_size = 256;
constexpr int most_interpreters = 4;

/// The probe takes about 8 MiB of address space. Under a lower `ulimit -v` than this, the job might need that space.
constexpr rlim_t least_address_space = rlim_t{256} << 20U;

using Head = std::array<char, head_size + 1>;

std::optional<struct stat> regular_file(const char* path, int folder = AT_FDCWD) {
  struct stat status{};
  if (::syscall(SYS_newfstatat, folder, path, &status, AT_EMPTY_PATH) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  return status;
}

/// This checks as the real user, so it ignores capabilities that the process would lose at exec.
bool is_allowed(const char* path, int mode) { return ::syscall(SYS_faccessat, AT_FDCWD, path, mode) == 0; }

/// Maps a file, and returns the result of calling `use` with its bytes. False if it cannot be mapped.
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

  const char* interpreter = "/bin/sh";  // execvp runs a text file without a `#!` line with this shell.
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

/// Allocators whose operator new does not call malloc. They need the build that hooks the operators too.
constexpr std::array<std::string_view, 4> cxx_allocators{"jemalloc", "tcmalloc", "mimalloc", "tbbmalloc"};

/// With one of these, the loader prints the libraries that it loads.
constexpr std::array<std::string_view, 2> loader_listings{"LD_TRACE_LOADED_OBJECTS", "LD_DEBUG"};

/// The most that is taken from the caller's stack. It is enough for 30,000 variables.
constexpr std::size_t most_stack_bytes = 256 * 1024;

/// The entry of `wire::probe_variable`, that of LD_PRELOAD, and the null at the end.
constexpr std::size_t added_entries = 3;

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

std::string_view probe_in(std::string_view preloaded) {
  const std::string_view first(preloaded.begin(), std::ranges::find(preloaded, ':'));
  std::string_view name = first;
  name.remove_prefix(first.rfind('/') + 1);
  return name.starts_with(probe_stem) ? first : "";
}

InjectedEnvironment::InjectedEnvironment(const Injection& injection, char* const* environment)
    : injection_(injection),
      entries_(entries_of(environment)),
      preload_entry_(find_last_entry(entries_, preload_variable)),
      preloaded_(preload_entry_ != nullptr ? value_in(*preload_entry_, preload_variable) : "") {
  const bool hooks_operators = std::ranges::any_of(
      cxx_allocators, [&](std::string_view name) { return preloaded_.find(name) != std::string_view::npos; });
  join(library_, {injection.folder.data(), "/", probe_stem, hooks_operators ? "_cxx.so" : ".so"});
}

bool InjectedEnvironment::suits(const Program& program) const {
  const auto is_set = [&](std::string_view name) { return find_variable(entries_.data(), name) != nullptr; };
  return program.path != nullptr && probe_in(preloaded_).empty() && std::ranges::none_of(loader_listings, is_set) &&
         bytes_needed() <= most_stack_bytes && has_suitable_loader(program, injection_.loader) &&
         can_map(library_.data());
}

std::size_t InjectedEnvironment::bytes_needed() const {
  return (entries_.size() + added_entries) * sizeof(char*) + preload_variable.size() + std::strlen(library_.data()) +
         preloaded_.size() + sizeof("=:");
}

char* const* InjectedEnvironment::write_to(void* memory) const {
  const std::span list(static_cast<char**>(memory), entries_.size() + added_entries);
  const std::span text = std::span(static_cast<char*>(memory), bytes_needed()).subspan(list.size_bytes());
  // The colon tells the probe that the job has this variable too, even if it is empty.
  join(text, {preload_variable, "=", library_.data(), preload_entry_ != nullptr ? ":" : "", preloaded_});

  char** end = std::ranges::copy(entries_, list.data()).out;
  *(preload_entry_ != nullptr ? &list[static_cast<std::size_t>(preload_entry_ - entries_.data())] : end++) =
      text.data();
  *end++ = const_cast<char*>(injection_.entry.data());  // NOLINT(*-const-cast): exec takes a list of `char*`.
  *end = nullptr;
  return list.data();
}

}  // namespace oomcast::probe
