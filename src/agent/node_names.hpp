#pragma once

#include <map>
#include <memory>
#include <string>

#include "collect/guarded_reader.hpp"
#include "collect/node/process_table.hpp"
#include "core/board.hpp"

namespace oomcast::agent {

/// Names a node's jobs, by the word of the kernel, the kubelet and slurmstepd alone.
class NodeNames {
 public:
  NodeNames(collect::SystemFiles files, std::shared_ptr<collect::GuardedReader> guard, std::string node)
      : files_(std::move(files)), guard_(std::move(guard)), node_(std::move(node)) {}

  /// Has the kubelet's names listed anew, when they are next needed.
  void forget_pods() { pods_.reset(); }

  /// Without what the job's own command and environment say.
  JobIdentity identity_of(const collect::ProcessGroup& group);

 private:
  void name_container(const collect::Placement& placement, JobIdentity& identity);
  std::string name_of_user(unsigned user);

  collect::SystemFiles files_;
  std::shared_ptr<collect::GuardedReader> guard_;
  std::string node_;
  std::optional<std::map<std::string, collect::PodName>> pods_;  ///< By the container's id.
};

}  // namespace oomcast::agent
