#include "doctor/gather/elf.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <array>
#include <bit>
#include <optional>

#include "base/text.hpp"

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

}  // namespace oomcast::doctor
