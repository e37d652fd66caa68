#include "diagnose/frames.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/text.hpp"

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

/// Who wrote a Python file. The later in this list, the more a line of it tells the user.
enum class Author : std::uint8_t { plumbing, generator, package, command_line, user };

/// oomcast's own package, by a part of the path: beside the program, or in an environment.
constexpr std::array oomcast_folders{"/oomcast/python/oomcast/"sv, "-packages/oomcast/"sv, "/oomcast/_hook/"sv};

/// Code that was installed or downloaded, by a part of the path. Hugging Face's caches can be moved, but they keep the
/// names of their `_modules` packages.
constexpr std::array package_folders{"/site-packages/"sv,    "/dist-packages/"sv,     "/transformers_modules/"sv,
                                     "/datasets_modules/"sv, "/diffusers_modules/"sv, "/evaluate_modules/"sv,
                                     "/huggingface/hub/"sv,  "/torch/hub/"sv};

/// What Triton and vLLM generate, by a part of the path.
constexpr std::array generated_folders{"/.triton/"sv, "/torch_compile_cache/"sv};

/// What AutoGraph, torch.distributed and torch.fx generate, by the start of the file's name.
constexpr std::array generated_names{"__autograph_generated_file"sv, "_remote_module_"sv, "fx_generated_"sv};

/// What the user typed at a prompt or into a cell, by the start of its name. A cell of ipykernel has a path instead.
constexpr std::array typed_names{"<stdin>"sv, "<console>"sv, "<python-input-"sv, "<ipython-input-"sv, "<command-"sv};

/// Inductor's cache may be anywhere, but each module in it is named `c` and 51 digits of a hash in base 32.
bool is_inductor_module(std::string_view name) {
  constexpr std::size_t stem_length = 52;
  return name.starts_with('c') && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == stem_length &&
         name.substr(stem_length) == ".py";
}

Author author_of(std::string_view file) {
  const std::string_view name = base_name(file);
  const auto is_in_path = [&](std::string_view part) { return contains(file, part); };
  const auto begins_name = [&](std::string_view start) { return name.starts_with(start); };
  if (file.starts_with("<frozen") || std::ranges::any_of(oomcast_folders, is_in_path)) return Author::plumbing;
  if (std::ranges::any_of(typed_names, begins_name)) return Author::user;
  if (file.starts_with('<') || std::ranges::any_of(generated_folders, is_in_path) ||
      std::ranges::any_of(generated_names, begins_name) || is_inductor_module(name))
    return Author::generator;
  if (std::ranges::any_of(package_folders, is_in_path)) return Author::package;
  if (is_in_path("/lib/python3") || is_in_path("/lib64/python3")) return Author::plumbing;
  // The two lines that start an installed command.
  return file.ends_with("/bin/" + std::string(name)) && !file.ends_with(".py") ? Author::plumbing : Author::user;
}

/// The index of the frame to blame, in the files of a stack that is not empty and has its outermost frame first.
std::size_t blamed_among(const std::vector<std::string_view>& files) {
  // `exec` gives its code the same name as `python -c` does, and multiprocessing starts its workers with `python -c`.
  constexpr std::string_view unnamed = "<string>";
  const bool is_worker = files.size() > 1 && contains(files[1], "/multiprocessing/");
  const bool has_command = files.front() == unnamed && !is_worker;
  std::pair<Author, std::size_t> best{};
  for (std::size_t i = 0; i < files.size(); ++i)
    best = std::max(best, {has_command && files[i] == unnamed ? Author::command_line : author_of(files[i]), i});
  return best.second;
}

}  // namespace

Location locate(const Site& site, const SiteCatalog& catalog) {
  Location location;
  const auto& python = catalog.stacks[site.python];
  std::vector<std::string_view> files;
  files.reserve(python.size());
  for (const FrameId id : python) files.emplace_back(catalog.frames[id].file);
  std::ranges::reverse(files);
  if (!files.empty()) location.place = python[python.size() - 1 - blamed_among(files)];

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
  std::vector<std::string_view> files;
  files.reserve(stack.size());
  for (const Frame& frame : stack) files.emplace_back(frame.file);
  return stack[blamed_among(files)];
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
