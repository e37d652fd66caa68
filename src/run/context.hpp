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

/// What helps a reader with a live job's report: its environment, and the code that its findings name. Both are read
/// while the job runs, since by the time of the report the code has often been mended.
class Context {
 public:
  Context(const Settings& settings, const collect::Environment& environment, Seconds job_age, const Masker& masker);

  /// With each sample. The largest process is looked at ever more seldom, as it comes to have loaded all that it needs.
  void observe(Seconds now, const std::vector<collect::Process>& processes);
  void note(const std::string& name, const std::string& value);

  /// Its findings must be there.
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
