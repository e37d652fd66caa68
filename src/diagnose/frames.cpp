#include "diagnose/frames.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/text.hpp"

namespace oomcast::diagnose {
namespace {

using namespace std::string_view_literals;

/// What every allocation passes through, by the start of the file's name.
constexpr std::array runtime_libraries{"libc.so"sv,     "libc-"sv,       "ld-linux"sv,        "libpthread"sv,
                                       "libstdc++"sv,   "libc++"sv,      "libgcc_s"sv,        "libjemalloc"sv,
                                       "libtcmalloc"sv, "libmimalloc"sv, "liboomcast_probe"sv};

/// What only passes a call from Python on.
constexpr std::array foreign_call_libraries{"libffi"sv, "_ctypes"sv, "_cffi_backend"sv};

enum class Party : std::uint8_t { runtime, foreign_call, interpreter, library };

Party party_of(std::string_view module) {
  const std::string_view name = base_name(module);
  const auto begins_name = [&](std::string_view start) { return name.starts_with(start); };
  if (std::ranges::any_of(runtime_libraries, begins_name)) return Party::runtime;
  if (std::ranges::any_of(foreign_call_libraries, begins_name)) return Party::foreign_call;
  const bool is_python = (begins_name("python") && !contains(name, ".so")) || begins_name("libpython3");
  return is_python || contains(module, "/lib-dynload/") ? Party::interpreter : Party::library;
}

/// The higher, the more likely it is that the user can change this file.
int ownership_of(std::string_view file) {
  // `python -c` and generated code are alike in this.
  if (file.starts_with('<')) return file.starts_with("<frozen") ? 0 : 2;
  if (contains(file, "/site-packages/") || contains(file, "/dist-packages/")) return 1;
  if (contains(file, "/lib/python3") || contains(file, "/lib64/python3")) return 0;
  // The two lines that start an installed command.
  return file.ends_with("/bin/" + std::string(base_name(file))) && !file.ends_with(".py") ? 0 : 3;
}

}  // namespace

Location locate(const Site& site, const SiteCatalog& catalog) {
  Location location;
  const auto& python = catalog.stacks[site.python];
  const auto best =
      std::ranges::max_element(python, {}, [&](FrameId id) { return ownership_of(catalog.frames[id].file); });
  if (best != python.end()) location.place = *best;

  std::optional<Party> asker;
  for (const FrameId id : catalog.stacks[site.native]) {
    const std::string& module = catalog.frames[id].module;
    const Party party = party_of(module);
    if (!asker && party != Party::runtime) asker = party;
    if (party != Party::library) continue;
    location.library = base_name(module);
    if (location.allocator.empty()) location.allocator = location.library;
  }
  location.by_interpreter = asker ? asker == Party::interpreter : !python.empty();
  return location;
}

const Frame& own_frame(const std::vector<Frame>& stack) {
  const Frame* own = &stack.front();
  for (const Frame& frame : stack) own = ownership_of(frame.file) >= ownership_of(own->file) ? &frame : own;
  return *own;
}

std::vector<Frame> telling_frames(const Site& site, const SiteCatalog& catalog) {
  std::vector<Frame> frames;
  for (const StackId stack : {site.native, site.python}) {
    for (const FrameId id : catalog.stacks[stack]) {
      const Frame& frame = catalog.frames[id];
      if (!frame.is_native() || party_of(frame.module) == Party::library) frames.push_back(frame);
    }
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace oomcast::diagnose
