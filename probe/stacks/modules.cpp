#include "probe/stacks/modules.hpp"

#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

#include "probe/hooks/hooks.hpp"
#include "probe/state.hpp"
#include "probe/without_libc.hpp"

namespace oomcast::probe {
namespace {

// Before 2.35, glibc cannot find a module without taking the loader's lock. So the loader's list of link maps is read
// directly, as a debugger reads it. Another thread may be changing it. Every entry is therefore checked before it is
// used, and a module is accepted only if its own ELF header says that it contains the address.

constexpr int most_link_maps = 8192;
constexpr std::uintptr_t header_page = 4096;

/// This is looked up at run time, so that the probe links to no library but libc.
const r_debug* loader_state = nullptr;

/// Where modules were found before. These are only hints, so a race on one is harmless.
struct KnownRange {
  std::atomic<std::uintptr_t> first;
  std::atomic<std::uintptr_t> end;
};
std::array<KnownRange, 128> known_ranges;
std::atomic<std::size_t> ranges_seen;

/// The module whose first page is at `first`.
Module module_from_header(std::uintptr_t first) {
  const auto* const header = reinterpret_cast<const ElfW(Ehdr)*>(first);
  if (header == nullptr || first % header_page != 0 || !is_readable(first)) return {};
  if (std::memcmp(static_cast<const void*>(header), ELFMAG, SELFMAG) != 0 || header->e_phoff > header_page ||
      header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > header_page) {
    return {};
  }
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(first + header->e_phoff), header->e_phnum);
  const auto lowest = std::ranges::find(segments, PT_LOAD, &ElfW(Phdr)::p_type);
  if (lowest == segments.end()) return {};
  Module module{.first = first, .bias = first - lowest->p_vaddr / header_page * header_page};
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type == PT_LOAD) module.end = std::max(module.end, module.bias + segment.p_vaddr + segment.p_memsz);
    if (segment.p_type == PT_GNU_EH_FRAME) module.frame_index = module.bias + segment.p_vaddr;
  }
  return module;
}

template <typename Visit>
void for_each_link_map(const Visit& visit) {
  const link_map* link = loader_state != nullptr ? loader_state->r_map : nullptr;
  for (int i = 0; i < most_link_maps && link != nullptr; ++i) {
    if (!is_readable(address_of(link)) || !is_readable(address_of(link) + offsetof(link_map, l_next))) return;
    visit(*link);
    link = link->l_next;
  }
}

/// The result has no name yet.
Module search_link_maps(std::uintptr_t address) {
  for (const KnownRange& range : known_ranges) {
    if (address < range.first || address >= range.end) continue;
    if (const Module module = module_from_header(range.first); module.holds(address)) return module;
  }
  // A library's first page is at its bias. A program's need not be, and is the one with its table of segments.
  const std::uintptr_t program = ::getauxval(AT_PHDR) / header_page * header_page;
  std::uintptr_t nearest = program <= address ? program : 0;
  for_each_link_map([&](const link_map& link) {
    if (link.l_addr <= address) nearest = std::max<std::uintptr_t>(nearest, link.l_addr);
  });
  const Module module = module_from_header(nearest);
  if (!module.holds(address)) return {};
  KnownRange& range = known_ranges[ranges_seen++ % known_ranges.size()];
  range.first = module.first;
  range.end = module.end;
  return module;
}

/// Empty for the program itself.
const char* name_in_link_maps(const Module& module) {
  const char* name = "?";
  for_each_link_map([&](const link_map& link) {
    if (link.l_addr == module.bias && is_readable(address_of(link.l_name))) name = link.l_name;
  });
  return name;
}

using Path = std::array<char, wire::longest_record>;

/// The loader has no name for the program itself.
Path program_path{};

wire::Ref publish_text(std::string_view text) {
  if (text.size() > wire::longest_record) text.remove_prefix(text.size() - wire::longest_record);
  return process.publisher.record(std::span(text));
}

[[gnu::noinline]] wire::Ref publish_path(std::string_view name) {
  if (name.empty()) return publish_text(program_path.data());
  if (name.front() == '/') return publish_text(name);
  // The best guess at where a relative name was loaded from.
  Path path{};
  const long end = ::syscall(SYS_getcwd, path.data(), path.size());
  const auto length = static_cast<std::size_t>(end);
  if (end <= 0 || length + name.size() > path.size()) return publish_text(name);
  path[length - 1] = '/';
  std::memcpy(&path[length], name.data(), name.size());
  return publish_text({path.data(), length + name.size()});
}

/// glibc's `struct dl_find_object`, which a build for an older one has no header for.
struct FoundObject {
  std::uint64_t flags;
  void* start;
  void* end;
  const link_map* link;
  void* frame_index;
  std::array<std::uint64_t, 7> reserved;
};

/// From glibc 2.35.
int (*find_object)(const void*, FoundObject*) = nullptr;

}  // namespace

void find_loader_functions() {
  if (!look_up(find_object, "_dl_find_object")) look_up(loader_state, "_r_debug");
}

Module module_at(const void* address) {
  if (find_object == nullptr) return search_link_maps(address_of(address));
  FoundObject found;
  if (find_object(address, &found) != 0 || found.link == nullptr) return {};
  return {.first = address_of(found.start),
          .end = address_of(found.end),
          .bias = found.link->l_addr,
          .frame_index = address_of(found.frame_index),
          .name = found.link->l_name};
}

void note_program_path() {
  if (::readlink("/proc/self/exe", program_path.data(), program_path.size() - 1) <= 0) program_path[0] = '?';
}

wire::NativeFrame frame_in(const Module& module, std::uintptr_t address) {
  const auto publish = [&] { return publish_path(module.name != nullptr ? module.name : name_in_link_maps(module)); };
  return {.module = process.modules.find_or(module.identity(), publish),
          .offset = static_cast<std::uint32_t>(address - module.bias)};
}

}  // namespace oomcast::probe
