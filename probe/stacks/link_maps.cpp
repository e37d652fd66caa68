#include "probe/stacks/link_maps.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "probe/hooks/next.hpp"
#include "probe/stacks/readable.hpp"
#include "probe/state.hpp"

namespace oomcast::probe {
namespace {

constexpr int most_link_maps = 8192;
constexpr std::uintptr_t header_page = 4096;

/// Looked up, not linked to, so that the probe names no library but libc.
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

}  // namespace

void find_link_maps() { look_up(loader_state, "_r_debug"); }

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

const char* name_in_link_maps(const Module& module) {
  const char* name = "?";
  for_each_link_map([&](const link_map& link) {
    if (link.l_addr == module.bias && is_readable(address_of(link.l_name))) name = link.l_name;
  });
  return name;
}

}  // namespace oomcast::probe
