// Runs the inspected Python in child processes, so that a crash or a hang there cannot stop `doctor`.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "doctor/facts.hpp"

namespace oomcast::doctor {

using Deadline = std::chrono::steady_clock::time_point;

inline bool has_passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

struct ProgramResult {
  bool timed_out = false;
  std::optional<std::string> failure;  ///< `killed by SIGSEGV`, `exited with status 1`.
  std::string output;                  ///< Standard output and error together. Only the end is kept if they are long.
};

/// Runs `program` until it exits or the deadline passes, then kills its process group. This is thread-safe.
ProgramResult run_until(Spawn program, Deadline deadline);

/// While a `Reaper` exists, orphaned descendants become children of oomcast. Its destructor kills every child that did
/// not exist at the start, so not even a daemon started by an import is left behind.
class Reaper {
 public:
  Reaper();
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
  ~Reaper();

 private:
  std::set<int> inherited_;  ///< Children of a shell that started oomcast with exec.
};

/// Where a Python finds things.
struct PythonPaths {
  std::string executable;  ///< The real program, not a shim that starts it.
  std::vector<std::filesystem::path> prefixes;
  std::vector<std::filesystem::path> path;
  std::map<std::string, std::filesystem::path> locations;  ///< For each requested module that is installed.
  MarkerValues markers;
  collect::Environment loader_variables;  ///< As the real program received them.
};

/// The numbers that a library's version functions returned, by function name.
struct LibraryVersions {
  Attempt attempt;
  std::map<std::string, int> numbers;
};

/// The program that `--python` names, or else the first Python on the PATH, if there is one. Throws `UserError` if the
/// named program does not exist.
std::optional<std::string> find_python(const std::optional<std::string>& named);

/// The text of inspector.py, which is compiled into the program.
std::string_view inspector_script();

class Interpreter {
 public:
  Interpreter(std::string command, collect::Environment variables, Deadline deadline);

  [[nodiscard]] Deadline deadline() const { return deadline_; }

  /// Fills in the version of `python` and whether it starts. The result is empty if it does not start.
  std::optional<PythonPaths> describe(const std::vector<std::string>& modules, Python& python) const;

  [[nodiscard]] Attempt try_import(const std::string& module) const;

  [[nodiscard]] LibraryVersions query_library(const std::string& path, const std::vector<std::string>& functions,
                                              const collect::Environment& changes) const;

  /// Runs any program with the same environment as the inspected Python, plus `changes`.
  [[nodiscard]] ProgramResult run(const std::vector<std::string>& command, const collect::Environment& changes,
                                  int input = -1) const;

 private:
  [[nodiscard]] ProgramResult inspect(const std::vector<std::string>& task,
                                      const collect::Environment& changes = {}) const;

  std::string command_;
  collect::Environment variables_;
  Deadline deadline_;
};

/// Whether a program succeeded. For a failure, the reason says how it ended and quotes its last line.
Attempt attempt_of(const ProgramResult& result);

}  // namespace oomcast::doctor
