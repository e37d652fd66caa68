#pragma once

#include <string>

#include "cli/output.hpp"
#include "core/report.hpp"

namespace oomcast::cli {

/// Where `--json` and `--html` send a report.
struct ReportFiles {
  /// Throws `UserError` if either cannot be written, or both go to one place.
  explicit ReportFiles(const Arguments& arguments, OutputFile::Earlier earlier = OutputFile::Earlier::keep);

  void protect(const std::string& input) const;
  [[nodiscard]] bool take_standard_output() const;

  /// Tries both before it throws. `name` is the page's title for a report without a run.
  void write(const Report& report, const std::string& name = {}) const;

  OutputFile json;
  OutputFile html;
  Language language = Language::en;
};

}  // namespace oomcast::cli
