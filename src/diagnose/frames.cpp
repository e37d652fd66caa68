#include "diagnose/frames.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace oomcast::diagnose {
namespace {

using namespace std::string_view_literals;

/// The libraries that every allocation passes through, by the start of the file name.
constexpr std::array runtime_libraries{"libc.so"sv,     "libc-"sv,       "ld-linux"sv,        "libpthread"sv,
                                       "libstdc++"sv,   "libc++"sv,      "libgcc_s"sv,        "libjemalloc"sv,
                                       "libtcmalloc"sv, "libmimalloc"sv, "liboomcast_probe"sv};

/// The libraries that only forward a call from Python.
constexpr std::array foreign_call_libraries{"libffi"sv, "_ctypes"sv, "_cffi_backend"sv};

enum class LibraryKind : std::uint8_t { runtime, foreign_call, interpreter, library };

LibraryKind kind_of_library(std::string_view module) {
  const std::string_view name = base_name(module);
  const auto begins_name = [&](std::string_view start) { return name.starts_with(start); };
  if (std::ranges::any_of(runtime_libraries, begins_name)) return LibraryKind::runtime;
  if (std::ranges::any_of(foreign_call_libraries, begins_name)) return LibraryKind::foreign_call;
  const bool is_python = (begins_name("python") && !contains(name, ".so")) || begins_name("libpython3");
  return is_python || contains(module, "/lib-dynload/") ? LibraryKind::interpreter : LibraryKind::library;
}

/// Where a Python file comes from. The later in this list, the more useful its lines are to the user.
enum class CodeKind : std::uint8_t { runtime, generated, package, command_line, user };

/// oomcast's own package, by a part of the path: beside the program, or in an environment.
constexpr std::array oomcast_folders{"/oomcast/python/oomcast/"sv, "-packages/oomcast/"sv, "/oomcast/_hook/"sv};

/// Code that was installed or downloaded, by a part of the path. Hugging Face's caches can be moved, but they keep the
/// names of their `_modules` packages.
constexpr std::array package_folders{"/site-packages/"sv,    "/dist-packages/"sv,     "/transformers_modules/"sv,
                                     "/datasets_modules/"sv, "/diffusers_modules/"sv, "/evaluate_modules/"sv,
                                     "/huggingface/hub/"sv,  "/torch/hub/"sv};

/// Code that Triton and vLLM generate, by a part of the path.
constexpr std::array generated_folders{"/.triton/"sv, "/torch_compile_cache/"sv};

/// Code that AutoGraph, torch.distributed and torch.fx generate, by the start of the file name.
constexpr std::array generated_names{"__autograph_generated_file"sv, "_remote_module_"sv, "fx_generated_"sv};

/// Code that was typed at a prompt or into a cell, by the start of its name. An ipykernel cell has a path instead.
constexpr std::array typed_names{"<stdin>"sv, "<console>"sv, "<python-input-"sv, "<ipython-input-"sv, "<command-"sv};

/// Inductor's cache may be anywhere, but each module in it is named `c` and 51 digits of a hash in base 32.
bool is_inductor_module(std::string_view name) {
  constexpr std::size_t stem_length = 52;
  return name.starts_with('c') && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == stem_length &&
         name.substr(stem_length) == ".py";
}

CodeKind kind_of_code(std::string_view file) {
  const std::string_view name = base_name(file);
  const auto is_in_path = [&](std::string_view part) { return contains(file, part); };
  const auto begins_name = [&](std::string_view start) { return name.starts_with(start); };
  if (file.starts_with("<frozen") || std::ranges::any_of(oomcast_folders, is_in_path)) return CodeKind::runtime;
  if (std::ranges::any_of(typed_names, begins_name)) return CodeKind::user;
  if (file.starts_with('<') || std::ranges::any_of(generated_folders, is_in_path) ||
      std::ranges::any_of(generated_names, begins_name) || is_inductor_module(name))
    return CodeKind::generated;
  if (std::ranges::any_of(package_folders, is_in_path)) return CodeKind::package;
  if (is_in_path("/lib/python3") || is_in_path("/lib64/python3")) return CodeKind::runtime;
  // A file in `bin` without `.py` is the short script that starts an installed command.
  return file.ends_with("/bin/" + std::string(name)) && !file.ends_with(".py") ? CodeKind::runtime : CodeKind::user;
}

/// The index of the frame to report, given the files of a stack that is not empty, outermost frame first.
std::size_t most_relevant_among(const std::vector<std::string_view>& files) {
  // `exec` gives its code the same name as `python -c` does, and multiprocessing starts its workers with `python -c`.
  constexpr std::string_view unnamed = "<string>";
  const bool is_worker = files.size() > 1 && contains(files[1], "/multiprocessing/");
  const bool has_command = files.front() == unnamed && !is_worker;
  std::pair<CodeKind, std::size_t> best{};
  for (std::size_t i = 0; i < files.size(); ++i)
    best = std::max(best, {has_command && files[i] == unnamed ? CodeKind::command_line : kind_of_code(files[i]), i});
  return best.second;
}

}  // namespace

SiteLocation locate(const Site& site, const SiteCatalog& catalog) {
  SiteLocation location;
  const auto& python = catalog.stacks[site.python];
  std::vector<std::string_view> files;
  files.reserve(python.size());
  for (const FrameId id : python) files.emplace_back(catalog.frames[id].file);
  std::ranges::reverse(files);
  if (!files.empty()) location.place = python[python.size() - 1 - most_relevant_among(files)];

  std::optional<LibraryKind> caller;
  for (const FrameId id : catalog.stacks[site.native]) {
    const std::string& module = catalog.frames[id].module;
    const LibraryKind kind = kind_of_library(module);
    if (!caller && kind != LibraryKind::runtime) caller = kind;
    if (kind != LibraryKind::library) continue;
    location.library = base_name(module);
    if (location.allocator.empty()) location.allocator = location.library;
  }
  location.by_interpreter = caller ? caller == LibraryKind::interpreter : !python.empty();
  return location;
}

bool is_import(const Site& site, const SiteCatalog& catalog) {
  for (const FrameId id : catalog.stacks[site.python]) {
    const std::string& file = catalog.frames[id].file;
    if (file.starts_with("<frozen importlib")) return true;
    if (kind_of_code(file) == CodeKind::user) break;
  }
  return false;
}

const Frame& user_frame(const std::vector<Frame>& stack) {
  std::vector<std::string_view> files;
  files.reserve(stack.size());
  for (const Frame& frame : stack) files.emplace_back(frame.file);
  return stack[most_relevant_among(files)];
}

std::vector<Frame> relevant_frames(const Site& site, const SiteCatalog& catalog) {
  std::vector<Frame> frames;
  for (const StackId stack : {site.native, site.python}) {
    for (const FrameId id : catalog.stacks[stack]) {
      const Frame& frame = catalog.frames[id];
      if (!frame.is_native() || kind_of_library(frame.module) == LibraryKind::library) frames.push_back(frame);
    }
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace oomcast::diagnose
