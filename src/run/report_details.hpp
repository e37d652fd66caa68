#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/masker/masker.hpp"
#include "collect/proc/procfs.hpp"
#include "data/report.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

/// Adds two things to a live job's report: the job's environment, and the source code that the findings name. Both are
/// read while the job runs, because the code has often been edited by the time someone reads the report.
class ReportDetails {
 public:
  ReportDetails(const Settings& settings, const collect::Environment& environment, Seconds job_age,
                const Masker& masker);

  /// Call this with each sample. It notes which libraries the largest process has loaded.
  void observe(Seconds now, const std::vector<collect::Process>& processes);
  void note(const std::string& name, const std::string& value);

  /// `report` must have its findings already.
  void add_to(Report& report);

 private:
  const Masker* masker_;
  Labels facts_;
  bool keeps_source_;
  std::chrono::system_clock::time_point job_start_;
  Seconds next_look_;
  std::map<std::pair<std::string, int>, std::optional<SourceLines>> sources_;
};

}  // namespace oomcast::run
