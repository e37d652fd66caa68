#pragma once

#include <optional>
#include <vector>

#include "collect/cgroup.hpp"

namespace oomcast::collect {

/// The OOM kills in the cgroups that a job has been seen in, since it was. Those groups come and go with its steps.
class KillCount {
 public:
  explicit KillCount(SystemFiles files) : files_(std::move(files)) {}

  void include(const Cgroup& cgroup);

  /// A runtime removes a cgroup within moments of a kill, and its count with it. So if one has gone while the machine's
  /// count has risen, that is taken for a kill there, provided that the job `was_nearly_full`. Where no group has a
  /// count, the machine's stands for it.
  double update(bool was_nearly_full);

 private:
  struct Counted {
    Cgroup cgroup;
    double kills = 0;
  };

  SystemFiles files_;
  std::vector<Counted> groups_;
  std::optional<double> machine_;
  double total_ = 0;
};

/// Hands each of the machine's OOM kills out once. Jobs that share a cgroup all see its count rise, and one of them may
/// happen to end just then.
class KillClaims {
 public:
  /// After the processes have been listed, so that the kill of any that has gone is counted.
  void update(Seconds now, const SystemFiles& files);

  /// False if every recent kill is spoken for.
  bool claim();

 private:
  std::optional<double> count_;
  double unclaimed_ = 0;
  Seconds risen_at_{};
};

}  // namespace oomcast::collect
