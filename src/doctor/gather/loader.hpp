// Asks the dynamic loader itself which libraries a framework gets.
//
// The inspected Python's executable is started in the loader's trace mode, in which no code runs, with a made-up
// library preloaded that needs what the framework loads. So DT_RPATH (the executable's too), LD_PRELOAD,
// LD_LIBRARY_PATH, DT_RUNPATH and ld.so.cache all count as they will in the job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "doctor/gather/elf.hpp"
#include "doctor/gather/interpreter.hpp"
#include "doctor/parse/loader_output.hpp"

namespace oomcast::doctor {

/// How a framework comes by its libraries.
struct LoadPlan {
  /// When PyTorch loads NVIDIA's wheels by their paths.
  enum class Wheels : std::uint8_t { never, if_first_file_fails, after_first_file };

  std::vector<std::string> files;    ///< What it loads by path, in order.
  std::vector<std::string> sonames;  ///< What it opens by name.
  SearchPath search;                 ///< Of the library that opens those.
  Wheels wheels = Wheels::never;
};

class Loader {
 public:
  Loader(const Interpreter& interpreter, const Layout& layout);

  /// What `plan` comes to where LD_LIBRARY_PATH and LD_PRELOAD are `variables`. Empty if the loader does not answer.
  [[nodiscard]] std::optional<Linkage> link(const LoadPlan& plan, const collect::Environment& variables) const;

  /// The library in `file`, with the version that it gives for itself or else has in its name.
  [[nodiscard]] Library identify(const std::string& soname, const std::string& file,
                                 const collect::Environment& variables) const;

  /// From then on a library may lack its version, and so seem sound.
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
