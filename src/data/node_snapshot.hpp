// What a watcher shows to the rest of a cluster.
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

/// What is not known is empty.
struct JobIdentity {
  std::string id;  ///< Unique on its node.
  std::string node;
  std::string user;
  std::string slurm_job;
  std::string name_space;
  std::string pod;
  std::string container;
  std::string group;    ///< The same for the parts of a distributed job.
  std::string process;  ///< The name of the largest.
  std::string program;  ///< A digest, which is the same whenever its owner runs the same code.
  Moment started;       ///< Or when the watching did.
};

enum class GrowthShape : std::uint8_t { steady, accelerating, slowing };
template <>
inline constexpr auto names<GrowthShape> = name_list("steady", "accelerating", "slowing");

/// A leak, in terms that mean the same on any host. Only a job with the probe has the last three.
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
  BytesPerSecond rate;  ///< Zero once it has turned out to be no leak.
};

struct JobView {
  JobIdentity identity;
  Report report;
  std::map<EventKind, int> events;
  std::vector<LeakRecord> signatures;
  bool is_left_to_run = false;  ///< An `oomcast run` watches it too, and does the alerting.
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
  Seconds good_for{};  ///< If no newer one has come by then, the watcher has hung.
};

}  // namespace oomcast
