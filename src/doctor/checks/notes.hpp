// What the files in this folder share. A check is a function that adds at least one note.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "doctor/checks/checks.hpp"

namespace oomcast::doctor {

inline constexpr std::string_view wait_longer = "To wait longer, pass --timeout 60s.";

/// Collects what one check finds about each framework, GPU or package.
class Notes {
 public:
  using Commands = std::vector<std::string>;

  void add(CheckStatus status, std::string detail, std::string advice = "", Commands commands = {});

  void ok(std::string detail, std::string advice = "") { add(CheckStatus::ok, std::move(detail), std::move(advice)); }
  void skip(std::string detail) { add(CheckStatus::skipped, std::move(detail)); }
  void warn(std::string detail, std::string advice, Commands commands = {}) {
    add(CheckStatus::warning, std::move(detail), std::move(advice), std::move(commands));
  }
  void fail(std::string detail, std::string advice, Commands commands = {}) {
    add(CheckStatus::error, std::move(detail), std::move(advice), std::move(commands));
  }

  [[nodiscard]] bool empty() const { return notes_.empty(); }

  /// Combines the notes into one result, with the most serious status. If there are warnings or errors, the other notes
  /// are left out. The text is safe to print, whatever the notes quote.
  [[nodiscard]] Check summary(std::string_view id) const;

 private:
  std::vector<Check> notes_;
};

struct CheckInput {
  const Facts& facts;
  const Rules& rules;
};

struct CheckRow {
  std::string_view id;  ///< Scripts rely on the ids, so they must not change.
  void (*run)(const CheckInput&, Notes&);
};

// Each file lists its own checks, in the order in which they are printed.
std::vector<CheckRow> python_checks();
std::vector<CheckRow> gpu_checks();
std::vector<CheckRow> library_checks();
std::vector<CheckRow> nccl_checks();
std::vector<CheckRow> package_checks();
std::vector<CheckRow> host_checks();

// These find the subjects of a check. If there are none, they add a note that the check is skipped.

/// Null if no Python could be inspected.
const Python* inspected_python(const Facts& facts, Notes& notes);
/// The GPUs that CUDA will show to a job.
std::vector<const Gpu*> visible_gpus(const Facts& facts, Notes& notes);
/// The frameworks that were built for CUDA.
std::vector<const Framework*> cuda_builds(const Facts& facts, Notes& notes);

/// The first of a framework's libraries that has `role`, or null.
const Library* library_in_role(const Framework& framework, LibraryRole role);

}  // namespace oomcast::doctor
