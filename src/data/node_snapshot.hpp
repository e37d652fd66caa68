// The state of a watcher and its jobs, from which its metrics and web pages are made.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/translator.hpp"
#include "data/report.hpp"

namespace oomcast {

enum class Watcher : std::uint8_t { agent, run, prometheus };
template <>
inline constexpr auto names<Watcher> = name_list("agent", "run", "prometheus");

/// Which job this is, and where it runs. Unknown fields are empty.
struct JobIdentity {
  std::string id;  ///< Unique on its node.
  std::string node;
  std::string user;
  std::string slurm_job;
  std::string name_space;
  std::string pod;
  std::string container;
  std::string group;    ///< Shared by all the parts of a distributed job.
  std::string process;  ///< The name of the job's largest process.
  std::string program;  ///< A digest that is the same whenever the same user runs the same code.
  Moment started;       ///< When the job started, or else when oomcast began to watch it.
};

enum class GrowthShape : std::uint8_t { steady, accelerating, slowing };
template <>
inline constexpr auto names<GrowthShape> = name_list("steady", "accelerating", "slowing");

/// A leak, in terms that mean the same on any host. The last three fields need the probe.
struct LeakSignature {
  Kind kind = Kind::host;
  Cause cause = Cause::unattributed;
  GrowthShape shape = GrowthShape::steady;
  std::string program;
  std::string library;
  std::string build_id;
  std::string stack;

  friend bool operator==(const LeakSignature&, const LeakSignature&) = default;
};

struct LeakRecord {
  SeriesId resource;
  LeakSignature signature;
  BytesPerSecond rate;  ///< Zero if the growth has turned out to be no leak.
};

struct JobView {
  JobIdentity identity;
  Report report;
  std::map<EventKind, int> events;
  std::vector<LeakRecord> signatures;
  bool is_left_to_run = false;  ///< An `oomcast run` watches the job too, and does the alerting.
  bool has_ended = false;
};

enum class ErrorSource : std::uint8_t { query, push, state, gpu, read };
template <>
inline constexpr auto names<ErrorSource> = name_list("query", "push", "state", "gpu", "read");

struct AgentHealth {
  std::size_t processes = 0;
  std::size_t skipped_jobs = 0;
  std::optional<Moment> last_round;
  Seconds round_time{};
  Seconds interval{};
  bool is_config_ok = true;
  Bytes state;
  Seconds cpu_time{};
  Bytes resident;
};

struct NodeSnapshot {
  std::string node;
  Watcher watcher = Watcher::run;
  std::vector<JobView> jobs;
  std::map<ErrorSource, std::size_t> errors;
  std::optional<AgentHealth> agent;
  Seconds valid_for{};  ///< If no newer snapshot comes within this time, the watcher has hung.
};

}  // namespace oomcast
