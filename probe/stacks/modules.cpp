#include "probe/stacks/modules.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <string_view>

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

}  // namespace

Module module_at([[maybe_unused]] const void* address) {
#if __GLIBC_PREREQ(2, 35)
  dl_find_object found;
  if (::_dl_find_object(const_cast<void*>(address), &found) == 0 && found.dlfo_link_map != nullptr) {
    const std::uintptr_t end = address_of(found.dlfo_map_end);
    return {.first = address_of(found.dlfo_map_start),
            .end = end,
            .link = found.dlfo_link_map,
            .identity = mix(end ^ address_of(found.dlfo_eh_frame) << 16U, address_of(found.dlfo_link_map))};
  }
#endif
  return {};
}

void note_program_path() {
  if (::readlink("/proc/self/exe", program_path.data(), program_path.size() - 1) <= 0) program_path[0] = '?';
}

wire::NativeFrame frame_in(const Module& module, std::uintptr_t address) {
  return {.module = process.modules.find_or(module.identity, [&] { return publish_path(module.link->l_name); }),
          .offset = static_cast<std::uint32_t>(address - module.link->l_addr)};
}

}  // namespace oomcast::probe
