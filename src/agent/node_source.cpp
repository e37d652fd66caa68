#include "agent/node_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/command_line.hpp"
#include "base/digest.hpp"
#include "base/text.hpp"
#include "cluster/peers/job_identity.hpp"
#include "collect/slurm/slurm.hpp"

namespace oomcast::agent {
namespace {

constexpr std::size_t short_id_size = 12;

constexpr std::size_t usual_max_jobs = 500;
/// The share of one core for the page-table walks of all jobs together.
constexpr double walk_share = 0.004;
/// A job's command is read again after this many samples, because only root can notice every exec.
constexpr double samples_between_descriptions = 24;
constexpr std::size_t longest_command = 2000;
/// `oomcast run` does the alerting if it watches this share of a job's memory.
constexpr double left_to_run_share = 0.8;
/// When a whole job is killed, its watcher exits before its large processes do. The agent therefore waits this long
/// before it takes over the alerting, or this many samples if that is shorter.
constexpr Seconds longest_takeover = 15s;
constexpr double samples_before_takeover = 15;

/// A history is saved when it has grown by this share, within the bounds below, and at each alert.
constexpr double unsaved_share = 0.1;
constexpr double samples_between_saves = 6;
constexpr Seconds longest_unsaved = 10min;
constexpr Seconds last_save_timeout = 10s;

}  // namespace

void NodeGpus::configure(const run::Settings& settings, Seconds interval) {
  const Seconds period = settings.gpu_interval.value_or(std::max<Seconds>(interval, 1s));
  const bool is_same =
      driver_ && driver_->descriptor() >= 0 && period == options_.period && settings.gpu_timeout == options_.timeout;
  if (is_same && settings.watch_gpus) return;
  driver_.reset();
  pids_.clear();
  // On a new node, the agent often starts before the driver has been installed or loaded.
  options_ = {.period = period,
              .timeout = settings.gpu_timeout,
              .origin = std::chrono::steady_clock::now(),
              .awaits_driver = true};
  if (settings.watch_gpus) driver_.emplace(options_);
}

std::vector<std::string> NodeGpus::receive() {
  if (!driver_) return {};
  Tick failures;
  for (auto& poll : driver_->collect(std::chrono::steady_clock::now() - options_.origin, failures)) {
    pids_.clear();
    for (const collect::GpuState& state : poll.states) {
      for (const collect::GpuProcess& process : state.processes()) pids_.insert(process.pid);
    }
    if (poll_) poll.faults.insert(poll.faults.begin(), poll_->faults.begin(), poll_->faults.end());
    poll_ = std::move(poll);
  }
  std::vector<std::string> notices = std::move(failures.notices);
  for (Event& event : failures.events) notices.push_back(std::move(event.detail));
  failures_ += notices.size();
  if (!poll_ && driver_->problem().empty()) return notices;
  if (std::exchange(logged_gpus_, poll_.has_value()) == poll_.has_value()) return notices;
  notices.push_back(poll_ ? fmt::format("watching {} GPU{}", poll_->states.size(), poll_->states.size() == 1 ? "" : "s")
                          : driver_->problem() + ", so watching the host only");
  return notices;
}

JobIdentity NodeNames::identity_of(const collect::ProcessGroup& group) {
  JobIdentity identity{.node = node_, .user = name_of_user(group.processes[group.largest].counters.user)};
  if (group.placement && group.placement->runtime != collect::Placement::Runtime::slurm) {
    name_container(*group.placement, identity);
  } else if (group.placement || !group.slurm_job.empty()) {
    identity.slurm_job =
        group.placement && group.slurm_job.empty() ? printable(group.placement->name) : group.slurm_job;
    identity.id = "slurm-" + identity.slurm_job;
  } else {
    identity.id = fmt::format("pid-{}-{}", group.root.pid, group.root.start_ticks);
  }
  identity.group = cluster::group_of(identity, {});
  return identity;
}

void NodeNames::name_container(const collect::Placement& placement, JobIdentity& identity) {
  identity.container = placement.name.substr(0, short_id_size);
  identity.id = "container-" + identity.container;
  // A user could name a group after someone else's container.
  if (placement.is_user_made) identity.id += "-" + Digest().add(placement.path).text();
  if (placement.runtime != collect::Placement::Runtime::kubernetes) return;

  if (!pods_) {
    pods_.emplace();
    for (const auto& entry : files_.list("/var/log/containers")) {
      if (auto name = collect::pod_in_log_name(entry.name)) pods_->emplace(name->container_id, *name);
    }
  }
  const auto found = pods_->find(placement.name);
  identity.pod = printable(placement.pod_uid);
  if (found == pods_->end()) return;
  identity.name_space = found->second.name_space;
  identity.pod = found->second.pod;
  identity.container = found->second.container;
  identity.id = fmt::format("{}/{}/{}", identity.name_space, identity.pod, identity.container);
}

std::string NodeNames::name_of_user(unsigned user) {
  return (*guard_)({"the directory"}, [user] { return cluster::user_name(user); }).value_or(std::to_string(user));
}

NodeSource::NodeSource(Options options, const run::Settings& settings)
    : clock_(std::move(options.clock)),
      wall_clock_(std::move(options.wall_clock)),
      files_(options.files.guarded_by(guard_)),
      round_files_(files_.with_cache()),
      cgroups_(round_files_),
      table_(files_, cgroups_, options.under, ::getpid()),
      boot_id_(trim(files_.read("/proc/sys/kernel/random/boot_id").value_or(""))),
      names_(files_, guard_, settings.cluster.node_name()) {
  configure(settings);
  try {
    state_writer_.emplace(settings.home, settings.cluster.node_name());
  } catch (const std::runtime_error& error) {
    notice(fmt::format("histories will be lost at a restart: {}; check OOMCAST_HOME", error.what()));
  }
  if (collect::in_pid_namespace(files_) && !options.under)
    notice("this is a PID namespace, so only its own processes are seen; for the node's, use --pid=host or hostPID");
}

void NodeSource::configure(const run::Settings& settings) {
  settings_ = settings.agent;
  channels_ = settings.channels;
  gpus_.configure(settings, interval());
}

void NodeSource::receive() {
  for (std::string& text : gpus_.receive()) notice(std::move(text));
}

JobSource::RoundResult NodeSource::round(JobTable& job_table) {
  RoundResult result{.is_complete = true};
  const Seconds now = clock_();
  round_files_.clear_cache();
  names_.forget_pods();
  guard_->begin_round();
  walk_budget_.earn(interval(), walk_share);
  const Groups groups = table_.refresh();
  kill_claims_.update(now, round_files_);
  remove_ended(groups, now, job_table, result);
  add_new(groups, now, job_table);

  const auto gpu_poll = gpus_.take_poll();
  // The first jobs in a round use up the budget for walks, so each round starts with another job.
  auto entry = std::next(jobs_.begin(), static_cast<std::ptrdiff_t>(rounds_ % std::max<std::size_t>(jobs_.size(), 1)));
  for (std::size_t done = 0; done < jobs_.size(); ++done, ++entry) {
    if (entry == jobs_.end()) entry = jobs_.begin();
    Job& job = entry->second;
    TrackedJob& tracked = *job_table.find(job.id);
    if (sample(groups.at(entry->first), gpu_poll, now, job, tracked)) {
      result.has_alerts = true;
      job.next_save = now;
    }
    if (now < job.next_save || !state_writer_ || state_writer_->is_behind()) continue;
    save(job, tracked);
    job.next_save = now + std::max(std::min(unsaved_share * (now - job.origin), longest_unsaved),
                                   samples_between_saves * interval());
  }
  // By now every job that was running at the start has been found, also through the driver. Other histories are stale.
  if (++rounds_ == static_cast<std::size_t>(std::ceil(1min / interval())) + 2 && state_writer_) {
    std::set<std::string> ids;
    for (const auto& [key, job] : jobs_) ids.insert(job.id);
    state_writer_->keep_only(std::move(ids));
  }
  return result;
}

void NodeSource::remove_ended(const Groups& groups, Seconds now, JobTable& job_table, RoundResult& result) {
  std::vector<decltype(jobs_)::node_type> ended;
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    const auto each = entry++;
    if (!groups.contains(each->first)) ended.push_back(jobs_.extract(each));
  }
  // The OOM killer picks the largest process, so a kill is attributed to the largest job first.
  std::ranges::sort(ended, std::greater(), [](const auto& each) { return each.mapped().sampler.evidence().used; });
  for (const auto& each : ended) {
    Job& job = each.mapped();
    if (auto kill = job.sampler.look_for_oom_kill(now - job.origin))
      result.has_alerts = job_table.find(job.id)->take({.time = now - job.origin, .events = {std::move(*kill)}});
    job_table.remove(job.id, wall_clock_());
    if (state_writer_) state_writer_->remove(job.id);
  }
}

void NodeSource::add_new(const Groups& groups, Seconds now, JobTable& job_table) {
  // A group becomes a job only in its second round. That skips brief programs, and lets a new container get its name.
  const auto seen_before = std::exchange(candidates_, {});
  std::vector<const Groups::value_type*> waiting;
  for (const auto& entry : groups) {
    if (jobs_.contains(entry.first) || !is_job(entry.second)) continue;
    candidates_.insert(entry.first);
    if (rounds_ == 0 || seen_before.contains(entry.first)) waiting.push_back(&entry);
  }
  std::ranges::sort(waiting, std::greater(), [&](const Groups::value_type* entry) {
    return std::pair(uses_gpu(entry->second), entry->second.anonymous);
  });
  skipped_ = 0;
  for (const auto* const entry : waiting) {
    if (jobs_.size() < settings_.max_jobs.value_or(usual_max_jobs)) {
      add(entry->first, entry->second, now, job_table);
    } else {
      ++skipped_;
    }
  }
}

bool NodeSource::is_job(const collect::ProcessGroup& group) const {
  // Every pod has a container that only holds its namespaces.
  const bool is_sandbox = group.processes.size() == 1 && group.processes.front().stat.name == "pause";
  const bool is_scheduled = (group.placement && !group.placement->is_user_made) || !group.slurm_job.empty();
  return (is_scheduled && !is_sandbox) || group.anonymous >= settings_.min_size || uses_gpu(group);
}

bool NodeSource::uses_gpu(const collect::ProcessGroup& group) const {
  return std::ranges::any_of(group.processes,
                             [&](const collect::Process& each) { return gpus_.pids().contains(each.stat.key.pid); });
}

void NodeSource::add(const std::string& key, const collect::ProcessGroup& group, Seconds now, JobTable& job_table) {
  const JobIdentity identity = names_.identity_of(group);
  // The previous run of the same container may still be exiting.
  if (job_table.find(identity.id) != nullptr) return;
  const collect::ProcessKey oldest = group.processes.front().stat.key;
  auto saved = state_writer_ ? state_writer_->load(identity.id) : std::nullopt;
  if (saved && (saved->launch_id != launch_id_of(oldest) || saved->origin > now)) saved.reset();
  const Seconds origin = saved ? saved->origin : now;

  Job job{.id = identity.id,
          .origin = origin,
          .sampler = collect::GroupSampler(round_files_, cgroups_, walk_budget_, kill_claims_),
          .ranks = cluster::RankSums(files_),
          .next_save = now + samples_between_saves * interval()};
  TrackedJob& tracked = job_table.add(identity, wall_clock_() - (now - origin));
  if (saved) tracked.restore(saved->series);
  jobs_.emplace(key, std::move(job));
}

bool NodeSource::describe(const collect::ProcessGroup& group, Job& job, TrackedJob& tracked) {
  const auto& [stat, counters] = group.processes[group.largest];
  JobIdentity& identity = tracked.identity();
  // A Slurm job begins as root's slurmstepd.
  if (identity.user == "root" && counters.user != 0) identity.user = names_.identity_of(group).user;
  const auto command = cluster::command_behind(files_, stat);
  if (identity.process.empty()) identity.process = Masker().text(stat.name);
  if (command.empty()) return false;
  job.slurm = collect::read_environment(files_, stat.key.pid);
  Masker masker = alerts::masker_for(channels_);
  masker.add_environment(job.slurm);
  masker.add_command(command);
  cluster::identify_by(stat, command, job.slurm, masker, identity);
  if (const auto end = collect::slurm_end_time(job.slurm); end && !identity.slurm_job.empty())
    tracked.take({.planned_end = *end - identity.started});
  std::erase_if(job.slurm, [&](const auto& variable) {
    const auto& [name, value] = variable;
    const bool is_of_memory = name.starts_with("SLURM_MEM_PER_") || name.ends_with("PUS_ON_NODE");
    return identity.slurm_job.empty() || !is_of_memory;
  });
  tracked.describe(shortened(display_command(command, masker), longest_command), stat.key.pid, masker);
  return true;
}

bool NodeSource::sample(const collect::ProcessGroup& group, const std::optional<collect::GpuDriver::Poll>& gpu_poll,
                        Seconds now, Job& job, TrackedJob& tracked) {
  const collect::ProcessStat& largest = group.processes[group.largest].stat;
  // `stack_start` changes at an exec, but not at a fork. Only root can read it for other users' processes.
  const std::pair image(largest.stack_start, largest.stack_start == 0 ? largest.name : "");
  if ((image != job.described || now >= job.next_description) && describe(group, job, tracked)) {
    job.described = image;
    job.next_description = now + samples_between_descriptions * interval();
  }
  job.oldest = group.processes.front().stat.key;
  Tick tick = job.sampler.sample(now - job.origin, group, job.slurm);
  apply_limit(tick.readings.front(), settings_.limit);
  if (!job.gpus && uses_gpu(group)) job.gpus.emplace(collect::GpuAttribution::Options{.job_is_new = false});
  if (job.gpus && gpu_poll) {
    auto input = collect::attribution_input(*gpu_poll, group.processes, round_files_);
    input.time = tick.time;
    job.gpus->observe(input, tick);
  }
  tick.is_sample = true;
  if (tracked.is_growing()) {
    tick.evidence = job.sampler.evidence();
    tracked.take_ranks(tick.time, job.ranks.of(tick.processes));
  }
  if (group.under_oomcast > left_to_run_share * group.anonymous)
    job.left_until = now + std::clamp(longest_takeover, 2.5 * interval(), samples_before_takeover * interval());
  const bool is_left = now < job.left_until;
  tracked.leave_to_run(is_left);
  if (is_left) tracked.set_muted(true);
  const bool has_alerts = tracked.take(tick);
  tracked.set_muted(false);
  return has_alerts;
}

void NodeSource::save(const Job& job, const TrackedJob& tracked) {
  if (state_writer_ && settings_.disk > Bytes())
    state_writer_->save(job.id, {launch_id_of(job.oldest), job.origin, tracked.save()}, settings_.disk);
}

std::string NodeSource::launch_id_of(collect::ProcessKey oldest) const {
  return fmt::format("{} {} {}", boot_id_, oldest.pid, oldest.start_ticks);
}

void NodeSource::report(std::map<ErrorSource, std::size_t>& errors, AgentHealth& health) {
  const auto problem = state_writer_ ? state_writer_->worker().take_problem() : std::nullopt;
  if (problem && !std::exchange(has_logged_disk_problem_, true))
    notice("some histories will be lost at a restart: " + *problem);
  errors[ErrorSource::state] = state_writer_ ? state_writer_->worker().failures() : 0;
  errors[ErrorSource::gpu] = gpus_.failures();
  errors[ErrorSource::read] = guard_->timeouts();
  health.state = state_writer_ ? state_writer_->size() : Bytes();
  health.processes = table_.size();
  health.skipped_jobs = skipped_;
}

void NodeSource::finish(JobTable& job_table) {
  if (!state_writer_) return;
  store::StateWriter& state_writer = *state_writer_;
  const auto deadline = std::chrono::steady_clock::now() + last_save_timeout;
  const auto catch_up = [&] { return state_writer.worker().wait(deadline - std::chrono::steady_clock::now()); };
  for (const auto& [key, job] : jobs_) {
    if (state_writer.is_behind() && !catch_up()) break;
    save(job, *job_table.find(job.id));
  }
  if (!catch_up()) notice("the disk is too slow to save every history");
}

}  // namespace oomcast::agent
