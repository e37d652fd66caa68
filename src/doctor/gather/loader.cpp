#include "doctor/gather/loader.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <future>
#include <optional>

#include "base/text.hpp"
#include "doctor/checks/checks.hpp"
#include "doctor/gather/folders.hpp"

namespace oomcast::doctor {
namespace {

struct ElfSection {
  Elf_Data* data = nullptr;
  std::size_t link = 0;
};

Elf* open_elf(const Descriptor& file) {
  static const bool is_ready = ::elf_version(EV_CURRENT) != EV_NONE;
  return is_ready && file ? ::elf_begin(file.get(), ELF_C_READ_MMAP, nullptr) : nullptr;
}

std::optional<ElfSection> section_named(Elf* elf, std::string_view wanted) {
  std::size_t section_names = 0;
  if (elf == nullptr || ::elf_getshdrstrndx(elf, &section_names) != 0) return std::nullopt;
  for (Elf_Scn* section = ::elf_nextscn(elf, nullptr); section != nullptr; section = ::elf_nextscn(elf, section)) {
    GElf_Shdr header{};
    if (::gelf_getshdr(section, &header) == nullptr) continue;
    const char* const name = ::elf_strptr(elf, section_names, header.sh_name);
    if (name == nullptr || name != wanted) continue;
    Elf_Data* const data = ::elf_getdata(section, nullptr);
    if (data != nullptr && data->d_buf != nullptr) return ElfSection{data, header.sh_link};
  }
  return std::nullopt;
}

template <typename Plain>
void append_bytes(std::string& image, const Plain& value) {
  const auto raw = std::bit_cast<std::array<char, sizeof(Plain)>>(value);
  image.append(raw.data(), raw.size());
}

/// What comes before the first `mark`, and after it.
std::optional<std::pair<std::string_view, std::string_view>> split_at(std::string_view text, std::string_view mark) {
  const std::size_t place = text.find(mark);
  if (place == std::string_view::npos) return std::nullopt;
  return std::pair(text.substr(0, place), text.substr(place + mark.size()));
}

/// `soname => path (0x...)`, `soname => not found` or `path (0x...)`.
std::optional<LoadedObject> listed_object(std::string_view line) {
  const auto [name, place] = split_at(line, " => ").value_or(std::pair(std::string_view(), line));
  if (place == "not found") return LoadedObject{.soname = std::string(base_name(name))};
  const std::size_t address = place.rfind(" (0x");
  if (address == std::string_view::npos) return std::nullopt;
  const std::string_view path = place.substr(0, address);
  return LoadedObject{std::string(base_name(name.empty() ? path : name)), std::string(path)};
}

/// `name, version VERSION<tab>(user)`. NVIDIA names each library's symbol version after its soname.
UnresolvedSymbol undefined_symbol(std::string_view text) {
  text = text.substr(0, text.find('\t'));
  const auto [name, version] = split_at(text, ", version ").value_or(std::pair(text, std::string_view()));
  return {std::string(name), std::string(version.find(".so") == std::string_view::npos ? "" : version)};
}

/// The stub library is a file in memory, passed to the child as its standard input.
constexpr std::string_view stub_library = "/proc/self/fd/0";

/// The functions that give a library's version and, for cuDNN, the CUDA that it is for.
std::vector<std::string> version_functions(LibraryRole role) {
  if (role == LibraryRole::cudart) return {"cudaRuntimeGetVersion"};
  if (role == LibraryRole::cudnn) return {"cudnnGetVersion", "cudnnGetCudartVersion"};
  if (role == LibraryRole::nccl) return {"ncclGetVersion"};
  return {};
}

std::optional<Version> decode_version(LibraryRole role, int number) {
  if (number <= 0) return std::nullopt;
  if (role == LibraryRole::cudart) return Version::of({number / 1000, number % 1000 / 10});
  // cuDNN 9 and NCCL 2.9 gave the minor version a second digit.
  const int major = number < 10000 ? 1000 : 10000;
  return Version::of({number / major, number % major / 100, number % 100});
}

std::string variable_behind(const std::filesystem::path& path, const collect::Environment& variables) {
  for (const std::string_view file : words(variables.at("LD_PRELOAD"), ": ")) {
    if (path == file) return "LD_PRELOAD";
  }
  for (const std::string_view folder : words(variables.at("LD_LIBRARY_PATH"), ":;")) {
    if (path == folder / path.filename()) return "LD_LIBRARY_PATH";
  }
  return "";
}

/// NCCL's symbols have no version from which the loader could name their library, so they are recognised by their
/// prefix.
bool belongs_to(const UnresolvedSymbol& symbol, const std::string& soname) {
  if (!symbol.provider.empty()) return symbol.provider == soname;
  return role_of(soname) == LibraryRole::nccl && symbol.name.starts_with("nccl");
}

}  // namespace

ElfFile::ElfFile(std::filesystem::path path)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
      elf_(open_elf(file_), ::elf_end) {}

std::uint16_t ElfFile::machine() const {
  GElf_Ehdr header{};
  return ::gelf_getehdr(elf_.get(), &header) == nullptr ? std::uint16_t{EM_NONE} : header.e_machine;
}

std::string_view ElfFile::constants() const {
  const auto section = section_named(elf_.get(), ".rodata");
  if (!section) return {};
  return {static_cast<const char*>(section->data->d_buf), section->data->d_size};
}

SearchPath ElfFile::search_path() const {
  SearchPath search;
  const auto section = section_named(elf_.get(), ".dynamic");
  if (!section) return search;
  GElf_Dyn entry{};
  for (int i = 0; ::gelf_getdyn(section->data, i, &entry) != nullptr; ++i) {
    if (entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH) continue;
    const char* const folders = ::elf_strptr(elf_.get(), section->link, entry.d_un.d_val);
    if (folders == nullptr) continue;
    const std::string origin = path_.parent_path();
    search = {replaced(replaced(folders, "${ORIGIN}", origin), "$ORIGIN", origin), entry.d_tag == DT_RUNPATH};
    if (search.is_runpath) break;
  }
  return search;
}

std::string library_that_needs(const std::vector<std::string>& needed, const SearchPath& search,
                               std::uint16_t machine) {
  std::string strings(1, '\0');
  std::vector<Elf64_Dyn> entries;
  const auto add_text = [&](Elf64_Sxword tag, const std::string& text) {
    entries.push_back({tag, {strings.size()}});
    strings += text + '\0';
  };
  for (const std::string& name : needed) add_text(DT_NEEDED, name);
  if (!search.folders.empty()) add_text(search.is_runpath ? DT_RUNPATH : DT_RPATH, search.folders);

  // In the file: the header, the segments, one empty symbol, the entries, the strings.
  constexpr std::size_t segment_count = 3;
  constexpr std::size_t symbols_at = sizeof(Elf64_Ehdr) + segment_count * sizeof(Elf64_Phdr);
  constexpr std::size_t entries_at = symbols_at + sizeof(Elf64_Sym);
  constexpr std::size_t closing_entries = 4;
  const std::size_t entries_size = (entries.size() + closing_entries) * sizeof(Elf64_Dyn);
  const std::size_t size = entries_at + entries_size + strings.size();
  entries.push_back({DT_STRTAB, {entries_at + entries_size}});
  entries.push_back({DT_STRSZ, {strings.size()}});
  entries.push_back({DT_SYMTAB, {symbols_at}});
  entries.push_back({DT_NULL, {0}});

  constexpr unsigned char byte_order = std::endian::native == std::endian::little ? ELFDATA2LSB : ELFDATA2MSB;
  constexpr std::size_t largest_page = 1U << 16U;
  std::string image;
  append_bytes(image, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, byte_order, EV_CURRENT},
                                 .e_type = ET_DYN,
                                 .e_machine = machine,
                                 .e_version = EV_CURRENT,
                                 .e_phoff = sizeof(Elf64_Ehdr),
                                 .e_ehsize = sizeof(Elf64_Ehdr),
                                 .e_phentsize = sizeof(Elf64_Phdr),
                                 .e_phnum = segment_count});
  append_bytes(image, Elf64_Phdr{PT_LOAD, PF_R | PF_W, 0, 0, 0, size, size, largest_page});
  append_bytes(image, Elf64_Phdr{PT_DYNAMIC, PF_R | PF_W, entries_at, entries_at, entries_at, entries_size,
                                 entries_size, alignof(Elf64_Dyn)});
  append_bytes(image, Elf64_Phdr{PT_GNU_STACK, PF_R | PF_W});
  append_bytes(image, Elf64_Sym{});
  for (const Elf64_Dyn& entry : entries) append_bytes(image, entry);
  return image + strings;
}

LoaderOutput parse_loader_output(std::string_view text) {
  LoaderOutput output;
  for (const std::string_view line : words(text, "\n")) {
    if (line.starts_with('\t')) {
      const auto object = listed_object(line.substr(1));
      // A library that is not found is listed once for each that needs it.
      if (object && std::ranges::count(output.objects, object->soname, &LoadedObject::soname) == 0)
        output.objects.push_back(*object);
    } else if (const auto error = split_at(line, "error while loading shared libraries: ")) {
      output.error = error->second;
    } else if (const auto symbol = split_at(line, "undefined symbol: ")) {
      output.unresolved.push_back(undefined_symbol(symbol->second));
    } else if (const auto version = split_at(line, ": version `")) {
      output.unresolved.push_back(
          {std::string(version->second.substr(0, version->second.find('\''))), std::string(base_name(version->first))});
    }
  }
  return output;
}

Loader::Loader(const Interpreter& interpreter, const PythonPaths& python_paths)
    : interpreter_(&interpreter), executable_(python_paths.executable) {
  for (const std::filesystem::path& folder : python_paths.path)
    std::ranges::copy(entries_of(folder / "nvidia", "", "/lib"), std::back_inserter(wheel_folders_));
}

LoaderOutput Loader::trace(const std::vector<std::string>& needed, const SearchPath& search,
                           collect::Environment variables) const {
  const Descriptor file(::memfd_create("oomcast-doctor", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), library_that_needs(needed, search, ElfFile(executable_).machine()))) return {};
  variables["LD_PRELOAD"] += ":" + std::string(stub_library);
  variables.insert({{"LD_TRACE_LOADED_OBJECTS", "1"}, {"LD_BIND_NOW", "1"}, {"LD_WARN", "1"}});
  // A loader without a trace mode does run the program, so the command must be harmless.
  const ProgramResult result = interpreter_->run({executable_, "--version"}, variables, file.get());
  if (result.timed_out) return {};
  LoaderOutput output = parse_loader_output(result.output);
  if (std::erase_if(output.objects, [](const LoadedObject& object) { return object.path == stub_library; }) == 0)
    output.objects.clear();
  return output;
}

LoaderOutput Loader::trace_plan(const LoadPlan& plan, const collect::Environment& variables) const {
  std::vector<std::string> needed = plan.files;
  needed.insert(needed.end(), plan.sonames.begin(), plan.sonames.end());
  LoaderOutput output = trace(needed, plan.search, variables);
  if (plan.wheels == LoadPlan::Wheels::never) return output;

  std::map<std::string, std::string> in_wheels;
  bool is_all_from_wheels = true;
  for (const LoadedObject& object : output.objects) {
    const auto folder =
        std::ranges::find_if(wheel_folders_, [&](const auto& each) { return is_file(each / object.soname); });
    if (folder == wheel_folders_.end()) continue;
    in_wheels[object.soname] = *folder / object.soname;
    is_all_from_wheels &= object.path && real_path(*object.path) == real_path(*folder / object.soname);
  }
  if (is_all_from_wheels) return output;

  const auto first = trace({plan.files.front()}, {}, variables).objects;
  if (std::ranges::all_of(first, [](const LoadedObject& object) { return object.path.has_value(); })) {
    if (plan.wheels != LoadPlan::Wheels::after_first_file) return output;
    for (const LoadedObject& object : first) in_wheels.erase(object.soname);
  }
  for (const auto& [soname, path] : in_wheels) needed.insert(needed.begin() + 1, path);
  return trace(needed, plan.search, variables);
}

Library Loader::identify(const std::string& soname, const std::string& file,
                         const collect::Environment& variables) const {
  const std::filesystem::path real = real_path(file);
  Library library{.soname = soname, .path = real, .found_by = variable_behind(file, variables)};
  const std::string name = real.filename();
  if (const std::size_t suffix = name.find(".so."); suffix != std::string::npos)
    library.version = Version::parse(name.substr(suffix + 4));
  const LibraryRole role = role_of(soname);
  const auto functions = version_functions(role);
  if (functions.empty()) return library;
  // libcudart.so.11.0 is the name of every 11.x.
  if (library.version && library.version->release.size() == 2)
    library.version = Version::of({library.version->part(0)});

  LibraryVersions versions = interpreter_->query_library(file, functions, variables);
  library.timed_out = versions.attempt.end == Attempt::End::unfinished;
  // OSError may only mean that a dependency is on the framework's own search path. The trace finds real missing ones.
  if (versions.attempt.end == Attempt::End::failed && !versions.attempt.reason.starts_with("OSError"))
    library.load_error = versions.attempt.reason;
  if (const auto version = decode_version(role, versions.numbers[functions.front()])) library.version = version;
  if (functions.size() > 1)
    library.built_for_cuda = decode_version(LibraryRole::cudart, versions.numbers[functions.back()]);
  return library;
}

std::optional<Linkage> Loader::link(const LoadPlan& plan, const collect::Environment& variables) const {
  const LoaderOutput output = trace_plan(plan, variables);
  if (output.objects.empty()) return output.error ? std::optional(Linkage{.error = output.error}) : std::nullopt;

  std::vector<std::future<Library>> identified;
  for (const LoadedObject& object : output.objects) {
    const auto policy = role_of(object.soname) == LibraryRole::other ? std::launch::deferred : std::launch::async;
    identified.push_back(std::async(policy, [&] {
      return object.path ? identify(object.soname, *object.path, variables) : Library{.soname = object.soname};
    }));
  }
  Linkage linkage;
  for (auto& each : identified) {
    Library& library = linkage.libraries.emplace_back(each.get());
    const auto symbol = std::ranges::find_if(
        output.unresolved, [&](const UnresolvedSymbol& one) { return belongs_to(one, library.soname); });
    if (symbol != output.unresolved.end()) library.missing_symbol = symbol->name;
  }
  return linkage;
}

}  // namespace oomcast::doctor
