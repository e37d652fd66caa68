#include "probe/stacks/modules.hpp"

#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "probe/hooks/next.hpp"
#include "probe/stacks/link_maps.hpp"
#include "probe/state.hpp"

namespace oomcast::probe {
namespace {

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
  if (!look_up(find_object, "_dl_find_object")) find_link_maps();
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
