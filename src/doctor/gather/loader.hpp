// Asks the dynamic loader which libraries a framework will get. The inspected Python is started in the loader's trace
// mode, in which no code runs. A stub library is preloaded that depends on everything the framework loads. So DT_RPATH
// (including the executable's), LD_PRELOAD, LD_LIBRARY_PATH, DT_RUNPATH and ld.so.cache all apply just as they will in
// the job.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "doctor/gather/interpreter.hpp"

struct Elf;

namespace oomcast::doctor {

/// The folders in which a library tells the loader to search for its dependencies.
struct SearchPath {
  std::string folders;
  bool is_runpath = true;  ///< LD_LIBRARY_PATH overrides DT_RUNPATH, but not DT_RPATH.
};

/// A program or library, mapped for reading. A file that is missing or is not ELF reads as empty.
class ElfFile {
 public:
  explicit ElfFile(std::filesystem::path path);

  [[nodiscard]] std::uint16_t machine() const;

  /// The `.rodata` section. The view is valid while this object lives.
  [[nodiscard]] std::string_view constants() const;

  /// `$ORIGIN` in the result is already expanded.
  [[nodiscard]] SearchPath search_path() const;

 private:
  std::filesystem::path path_;
  Descriptor file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
};

/// The bytes of a 64-bit stub library, which contains only a list of dependencies and a search path.
std::string library_that_needs(const std::vector<std::string>& needed, const SearchPath& search, std::uint16_t machine);

struct LoadedObject {
  std::string soname;
  std::optional<std::string> path;  ///< Empty if the loader finds none.
};

/// A symbol, or a symbol version, that some library needs and no library provides.
struct UnresolvedSymbol {
  std::string name;
  std::string provider;  ///< The soname that should provide it, if the loader's message shows that.
};

struct LoaderOutput {
  std::vector<LoadedObject> objects;
  std::vector<UnresolvedSymbol> unresolved;
  std::optional<std::string> error;  ///< Why the loader stopped, such as a truncated file.
};

/// Reads what glibc's loader prints under `LD_TRACE_LOADED_OBJECTS`, as for `ldd -r`.
LoaderOutput parse_loader_output(std::string_view text);

/// How a framework loads its libraries.
struct LoadPlan {
  /// When PyTorch loads NVIDIA's wheels by their paths.
  enum class Wheels : std::uint8_t { never, if_first_file_fails, after_first_file };

  std::vector<std::string> files;    ///< What it loads by path, in order.
  std::vector<std::string> sonames;  ///< What it opens by name.
  SearchPath search;                 ///< The search path of the library that opens `sonames`.
  Wheels wheels = Wheels::never;
};

class Loader {
 public:
  Loader(const Interpreter& interpreter, const PythonPaths& python_paths);

  /// The libraries that `plan` loads, with LD_LIBRARY_PATH and LD_PRELOAD set as in `variables`. Empty if the loader
  /// lists nothing in time.
  [[nodiscard]] std::optional<Linkage> link(const LoadPlan& plan, const collect::Environment& variables) const;

  /// Describes the library in `file`. Its version comes from the library itself or, failing that, from the file name.
  [[nodiscard]] Library identify(const std::string& soname, const std::string& file,
                                 const collect::Environment& variables) const;

  /// After the deadline a library's version may be unknown, so a faulty library may look fine.
  [[nodiscard]] bool is_out_of_time() const { return has_passed(interpreter_->deadline()); }

  /// Where pip's nvidia-* wheels keep their libraries.
  [[nodiscard]] const std::vector<std::filesystem::path>& wheel_folders() const { return wheel_folders_; }

 private:
  [[nodiscard]] LoaderOutput trace(const std::vector<std::string>& needed, const SearchPath& search,
                                   collect::Environment variables) const;
  [[nodiscard]] LoaderOutput trace_plan(const LoadPlan& plan, const collect::Environment& variables) const;

  const Interpreter* interpreter_;
  std::string executable_;
  std::vector<std::filesystem::path> wheel_folders_;
};

}  // namespace oomcast::doctor
