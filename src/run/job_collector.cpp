#include "run/job_collector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iterator>
#include <set>
#include <system_error>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"
#include "collect/hook/hook_collector.hpp"
#include "collect/proc/process_tree.hpp"
#include "data/masking.hpp"
#include "explain/card_arithmetic.hpp"

namespace oomcast::run {
namespace {

/// These bound the memory and the work that a job can cause.
constexpr std::size_t most_known_variables = 16384;
constexpr std::size_t most_numbered_paths = 4096;
constexpr std::size_t largest_launch_script = 256U << 10U;

/// Empty unless `argument` names a shell script.
std::string launch_script_at(const std::string& argument) {
  const auto is_ending = [&](const char* ending) { return argument.ends_with(ending); };
  if (std::ranges::none_of(std::array{".sh", ".bash", ".sbatch", ".slurm"}, is_ending)) return {};
  std::error_code is_no_file;
  if (!std::filesystem::is_regular_file(argument, is_no_file)) return {};
  return try_read_file(argument, largest_launch_script).value_or("");
}

/// After the last request, probes keep sampling small objects for this long, or for three samples if that is longer.
constexpr Seconds object_lease = 10s;

/// A job's workers get this long to exit after their parent, before their GPU memory counts as left behind.
constexpr auto survivor_timeout = 1s;
constexpr auto survivor_poll = 50ms;

constexpr std::size_t most_hook_notices = 4;

constexpr std::string_view refusal_notice =
    "the job has more Python processes than oomcast has descriptors, so the steps and GPU counters of some are not "
    "seen; raise `ulimit -n`";

std::string describe_stop(const HookState& state) {
  return fmt::format("oomcast's callback stopped the training at step {}{}, because memory was about to run out",
                     state.step.value_or(0), state.last_step ? fmt::format(" of {}", *state.last_step) : "");
}

/// The error that ends a process need not be the last one that its allocator has seen. The figures in a message have
/// three digits or more.
bool is_same_failure(const GpuOomFigures& in_allocator, const GpuOomFigures& in_message) {
  const auto agree = [](std::optional<Bytes> exact, std::optional<Bytes> rounded) {
    return exact && rounded && std::max(*exact - *rounded, *rounded - *exact) <= 0.01 * *exact;
  };
  return agree(in_allocator.requested, in_message.requested) &&
         (!in_allocator.allocated || agree(in_allocator.allocated, in_message.allocated));
}

}  // namespace

JobSecrets::JobSecrets(std::span<const std::string> command, const collect::Environment& environment,
                       std::span<const alerts::Channel> channels)
    : masker_(alerts::masker_for(channels)) {
  masker_.add_environment(environment);
  masker_.add_command(command);
  // A program may print what its script has exported, and end before any sample has seen it.
  for (const std::string& argument : command) masker_.add_command(std::array{launch_script_at(argument)});
}

/// Processes share nearly all of their variables, so each variable is examined only once.
void JobSecrets::add_new_variables(std::string_view environment) {
  if (variables_.size() > most_known_variables) variables_.clear();
  for (const std::string_view variable : words(environment, {"\0", 1})) {
    if (variables_.insert(std::hash<std::string_view>()(variable)).second) masker_.add_entry(variable);
  }
}

void JobSecrets::observe(const std::vector<collect::Process>& processes) {
  const collect::SystemFiles files;
  std::set<std::uint64_t> running;
  for (const auto& [stat, counters] : processes) {
    // A forked process has its parent's `stack_start`, and the same variables.
    if (!running.insert(stat.stack_start).second || std::ranges::binary_search(programs_, stat.stack_start)) continue;
    add_new_variables(files.read_from_memory_of(stat.key.pid, "environ").value_or(""));
    masker_.add_command(collect::read_command(files, stat.key.pid));
  }
  programs_.assign(running.begin(), running.end());
}

void JobSecrets::hide_path_hashes(std::span<Container> census) {
  if (path_numbers_.size() > most_numbered_paths) path_numbers_.clear();
  for (Container& container : census) {
    const auto [known, is_new] = path_numbers_.try_emplace(container.path_hash, paths_numbered_);
    if (is_new) ++paths_numbered_;
    container.path_hash = known->second;
  }
}

JobCollector::JobCollector(const Settings& settings, const LiveJob& job, collect::LocalListener probes,
                           collect::LocalListener hooks, std::chrono::steady_clock::time_point origin)
    : secrets_(job.command, job.environment, settings.channels),
      host_(collect::SystemFiles(), {job.root, job.environment, settings.limit}),
      evidence_(collect::SystemFiles()) {
  if (hooks.socket) hooks_.emplace(std::move(hooks.socket), secrets_.masker());
  if (!hooks.problem.empty()) notices_.push_back(hooks.problem + "; steps and the frameworks' counters are not seen");
  if (probes.socket) evidence_.listen_for_probes(std::move(probes.socket));
  if (!probes.problem.empty()) notices_.push_back(probes.problem + "; findings will name no line or library");
  if (!settings.watch_gpus) return;
  gpus_.emplace(collect::SystemFiles(),
                collect::GpuCollector::Options{.driver = {settings.gpu_period(), settings.gpu_timeout, origin},
                                               .environment = job.environment,
                                               .job_is_new = job.root.is_launcher});
}

std::array<int, 3> JobCollector::descriptors() {
  auto* const probes = evidence_.probes();
  return {probes != nullptr ? probes->listener().descriptor() : -1, hooks_ ? hooks_->descriptor() : -1,
          gpus_ ? gpus_->descriptor() : -1};
}

void JobCollector::admit_probes() {
  if (auto* const probes = evidence_.probes()) probes->listener().accept_pending();
}

Tick JobCollector::sample(Seconds now) {
  sample_gap_ = now - std::exchange(last_sample_, now);
  Tick tick = host_.sample(now);
  tick.is_sample = true;
  std::ranges::move(std::exchange(notices_, {}), std::back_inserter(tick.notices));
  secrets_.observe(processes());
  add_hook_reports(tick);
  add_evidence(tick);
  mask_tick(tick, masker());
  return tick;
}

void JobCollector::add_evidence(Tick& tick) {
  tick.evidence = evidence_.complete(host_.evidence(), processes());
  tick.new_sites = evidence_.take_new_sites();
  for (Frame& frame : tick.new_sites.frames) {
    std::string module = frame.module;
    mask_frame(frame, masker());
    if (frame.module != module) real_modules_[frame.module] = std::move(module);
  }
  auto* const probes = evidence_.probes();
  if (probes == nullptr) return;
  std::ranges::move(probes->take_notices(), std::back_inserter(tick.notices));
  if (std::exchange(wants_blocks_, false)) tick.surveys.push_back({.time = tick.time, .bounds = probes->read_blocks()});
}

std::optional<Tick> JobCollector::collect_gpus(Seconds now, int main_pid) {
  if (!gpus_) return std::nullopt;
  Tick tick = gpus_->collect(now, host_.tree());
  if (auto cards = gpus_->take_cards()) {
    frameworks_.observe_driver(std::move(*cards), tick);
    wasted_memory_.observe(frameworks_, hook_states(), processes(), main_pid, tick);
  }
  if (tick.readings.empty() && tick.ended.empty() && tick.gauges.empty() && tick.events.empty() && tick.notices.empty())
    return std::nullopt;
  add_step_and_phase(tick);
  mask_tick(tick, masker());
  return tick;
}

Tick JobCollector::finish(Seconds now, JobEnd end) {
  Tick tick{.time = now};
  receive_hooks(now);
  add_hook_reports(tick);
  tick.readings.clear();
  tick.ended.clear();
  if (end.state == RunState::finished) {
    if (auto kill = host_.look_for_oom_kill(now)) tick.events.push_back(std::move(*kill));
    end.had_recent_oom_kill = host_.oom_killed_recently(now);
    std::ranges::move(gpu_memory_left_behind(now), std::back_inserter(tick.events));
  }
  gpus_.reset();
  tick.end = end;
  mask_tick(tick, masker());
  return tick;
}

std::vector<Event> JobCollector::gpu_memory_left_behind(Seconds now) const {
  const collect::SystemFiles files;
  auto survivors = processes();
  for (Seconds waited{};; waited += survivor_poll) {
    std::erase_if(survivors, [&](const collect::Process& each) { return !collect::is_alive(files, each.stat.key); });
    auto events = collect::WastedGpuMemory::left_at_exit(now, frameworks_.cards(), survivors);
    if (events.empty() || waited >= survivor_timeout) return events;
    std::this_thread::sleep_for(survivor_poll);
  }
}

void JobCollector::add_hook_reports(Tick& tick) {
  HookInput& input = tick.hooks.emplace();
  if (!hooks_) return;
  input.reports = hooks_->take(tick.time, processes());
  input.states = hooks_->states();
  if (hooks_->has_refused() && hook_notices_.emplace(refusal_notice).second) tick.notices.emplace_back(refusal_notice);

  if (gpus_) frameworks_.observe(input.states, tick);
  std::optional<std::int64_t> furthest_step;
  for (HookReport& report : input.reports) {
    if (report.census) secrets_.hide_path_hashes(*report.census);
    if (report.survey) tick.surveys.push_back({report.pid, report.time, std::move(*report.survey)});
    furthest_step = std::max(furthest_step, report.state.step);
    add_hook_messages(report, tick);
    if (!gpus_) continue;
    frameworks_.note_report(report.pid, report.time);
    frameworks_.add_gauges(report, tick);
    if (report.oom) input.gpu_failures.push_back(failure_in(report, *report.oom));
  }
  if (furthest_step) tick.gauges.push_back({host_memory, "steps", static_cast<double>(*furthest_step)});
  add_step_and_phase(tick);
}

void JobCollector::add_hook_messages(const HookReport& report, Tick& tick) {
  for (const std::string& notice : report.notices) {
    if (hook_notices_.size() < most_hook_notices && hook_notices_.insert(notice).second) tick.notices.push_back(notice);
  }
  // Every rank reports the stop.
  if (report.has_stopped && !std::exchange(has_stopped_, true))
    tick.events.push_back({report.time, EventKind::stopped, describe_stop(report.state)});
}

/// Ranks keep in step with each other, so the furthest one gives the job's step and phase.
void JobCollector::add_step_and_phase(Tick& tick) const {
  const HookStates& states = hook_states();
  const auto furthest = std::ranges::max_element(states, {}, [](const auto& entry) { return entry.second.step; });
  if (furthest == states.end()) return;
  const HookState& state = furthest->second;
  for (auto& [series, sample] : tick.readings) {
    if (!sample.step) sample.step = state.step;
    if (!sample.batches) sample.batches = state.batches;
    sample.last_step = state.last_step;
    sample.phase = state.phase;
  }
}

/// The allocator's figures are exact, the message's are rounded, and the driver's may be a second old.
GpuFailure JobCollector::failure_in(const HookReport& report, FrameworkOom oom) const {
  if (oom.uncaught) {
    const GpuOomFigures in_message = explain::figures_in(*oom.uncaught, explain::built_in_figures());
    if (!is_same_failure(oom.figures, in_message)) oom = {.framework = oom.framework, .uncaught = ""};
    oom.figures = oom.figures.or_else(in_message);
  }
  const auto gpu = frameworks_.gpu_of(report, oom);
  return {.time = report.time,
          .pid = report.pid,
          .gpu = gpu,
          .step = report.state.step,
          .figures = oom.figures.or_else({.others = gpu ? frameworks_.held_by_others(*gpu, report.pid) : std::nullopt}),
          .is_uncaught = oom.uncaught.has_value(),
          .memory_summary = report.memory_summary};
}

void JobCollector::forward(const analyzer::Requests& requests) {
  const auto* const probes = evidence_.probes();
  if (probes == nullptr) return;
  if (requests.small_objects) probes->ask_for_objects(std::max(object_lease, 3 * sample_gap_));
  for (const int pid : requests.censuses) probes->ask_for_census(pid);
  if (requests.survey) probes->ask_for_survey();
  wants_blocks_ = wants_blocks_ || requests.survey;
}

Tick JobCollector::answer(Seconds now, const analyzer::Requests& requests) {
  Tick tick{.time = now, .symbols = requests.symbols};
  std::vector<Frame*> frames;
  for (Frame& frame : tick.symbols) {
    if (const auto real = real_modules_.find(frame.module); real != real_modules_.end()) frame.module = real->second;
    frames.push_back(&frame);
  }
  symbols_.name(frames);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    mask_frame(*frames[i], masker());
    frames[i]->module = requests.symbols[i].module;
  }
  for (const int pid : requests.ranks) {
    if (const auto rank = collect::read_rank(collect::SystemFiles(), pid)) tick.ranks[pid] = *rank;
  }
  for (const NeighbourSearch& search : requests.neighbours) add_neighbour(search, tick);
  mask_tick(tick, masker());
  return tick;
}

void JobCollector::add_neighbour(const NeighbourSearch& search, Tick& tick) {
  std::map<int, Bytes> usage;
  if (search.series == host_memory) usage = host_.neighbours();
  for (const collect::GpuCard& card : frameworks_.cards()) {
    if (search.series == SeriesId::of(card.id)) usage = card.neighbours;
  }
  if (search.starts_over) neighbour_finders_.erase(search.series);
  if (auto neighbour = neighbour_finders_[search.series].find(collect::SystemFiles(), tick.time, usage))
    tick.neighbours[search.series] = std::move(*neighbour);
}

void JobCollector::update_hooks(const Resource* worst, std::int64_t incident, const std::set<int>& traced_pids) {
  const std::pair status(worst != nullptr ? worst->level() : Level::resolved, incident);
  const bool has_changed = std::exchange(last_status_, status) != status;
  if (hooks_) hooks_->set_status(collect::format_status(worst, incident), has_changed, traced_pids);
}

std::optional<collect::GpuCollector::Inventory> JobCollector::gpu_inventory() const {
  return gpus_ ? gpus_->inventory() : collect::GpuCollector::Inventory{.problem = "GPUs are turned off in the config"};
}

}  // namespace oomcast::run
