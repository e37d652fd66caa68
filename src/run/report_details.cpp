#include "run/report_details.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "collect/proc/machine.hpp"
#include "collect/symbols/symbols.hpp"

namespace oomcast::run {
namespace {

/// A process loads most libraries at its start, so each look at it comes three times as late as the one before.
constexpr Seconds first_look = 500ms;
constexpr double look_backoff = 3;

constexpr std::size_t longest_fact = 200;
constexpr std::size_t most_sources = 256;

}  // namespace

ReportDetails::ReportDetails(const Settings& settings, const collect::Environment& environment, Seconds job_age,
                             const Masker& masker)
    : masker_(&masker),
      keeps_source_(settings.keep_source),
      job_start_(std::chrono::system_clock::now() - std::chrono::round<std::chrono::milliseconds>(job_age)),
      next_look_(job_age > 0s ? 0s : first_look) {
  for (const auto& [name, value] : collect::describe_machine(collect::SystemFiles(), environment)) note(name, value);
  note("oomcast", OOMCAST_VERSION);
  note("interval", format_duration(settings.interval));
}

void ReportDetails::observe(Seconds now, const std::vector<collect::Process>& processes) {
  if (now < next_look_ || processes.empty()) return;
  next_look_ = look_backoff * std::max(now, first_look);
  const auto largest =
      std::ranges::max_element(processes, {}, [](const collect::Process& each) { return each.counters.anonymous; });
  for (const auto& [name, value] : collect::describe_process(collect::SystemFiles(), largest->stat.key.pid))
    note(name, value);
}

void ReportDetails::note(const std::string& name, const std::string& value) {
  if (!value.empty()) facts_[name] = shortened(masker_->text(value), longest_fact);
}

void ReportDetails::add_to(Report& report) {
  report.environment = facts_;
  for (const Finding& finding : report.findings) {
    if (!keeps_source_ || !finding.place) continue;
    if (sources_.size() > most_sources) sources_.clear();
    const auto [known, is_new] = sources_.try_emplace({finding.place->file, finding.place->line});
    auto& source = known->second;
    if (is_new) source = collect::read_source_lines(*finding.place, job_start_, *masker_);
    if (source && std::ranges::count(report.sources, *source) == 0) report.sources.push_back(*source);
  }
}

}  // namespace oomcast::run
