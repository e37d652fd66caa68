// The inspected Python, which is only ever asked through a child process.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "doctor/facts.hpp"
#include "doctor/gather/subprocess.hpp"

namespace oomcast::doctor {

/// Where a Python finds things.
struct Layout {
  std::string executable;  ///< The program itself, behind any shim.
  std::vector<std::filesystem::path> prefixes;
  std::vector<std::filesystem::path> path;
  std::map<std::string, std::filesystem::path> locations;  ///< Of the modules asked for that are installed.
  MarkerValues markers;
  collect::Environment loader_variables;  ///< As the program got them.
};

/// What a library's functions answered, by their names.
struct LibraryAnswer {
  Attempt attempt;
  std::map<std::string, int> numbers;
};

/// The program that `--python` names, or else the first Python on the PATH, if there is one.
/// Throws `UserError` if what is named is not there.
std::optional<std::string> find_python(const std::optional<std::string>& named);

class Interpreter {
 public:
  Interpreter(std::string command, collect::Environment variables, Deadline deadline);

  [[nodiscard]] Deadline deadline() const { return deadline_; }

  /// Fills in how `python` starts and which it is. Empty if it does not start.
  std::optional<Layout> describe(const std::vector<std::string>& modules, Python& python) const;

  [[nodiscard]] Attempt try_import(const std::string& module) const;

  [[nodiscard]] LibraryAnswer ask_library(const std::string& path, const std::vector<std::string>& functions,
                                          const collect::Environment& changes) const;

  /// Runs any program in the environment of the inspection, with `changes`.
  [[nodiscard]] Ending run(const std::vector<std::string>& command, const collect::Environment& changes,
                           int input = -1) const;

 private:
  [[nodiscard]] Ending inspect(const std::vector<std::string>& task, const collect::Environment& changes = {}) const;

  std::string command_;
  collect::Environment variables_;
  Deadline deadline_;
};

/// Whether a program ended well, and if not, how it ended and what it last said.
Attempt attempt_of(const Ending& ending);

}  // namespace oomcast::doctor
