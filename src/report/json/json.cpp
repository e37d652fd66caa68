#include "report/json/json.hpp"

#include "explain/printer.hpp"
#include "report/json/values.hpp"
#include "report/overview.hpp"
#include "report/text/comparison_text.hpp"
#include "report/words/findings.hpp"

namespace oomcast::report {
namespace {

constexpr int schema_version = 1;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// One overload for each type. As members, they can call each other in any order.
struct Converter {
  template <typename Value>
  static Json from(const Value& value) {
    return json_of(value);
  }

  template <typename Value>
  static Json from(const std::optional<Value>& value) {
    return value ? from(*value) : Json();
  }

  template <typename Value>
  static Json from(const std::vector<Value>& values) {
    Json array = Json::array();
    for (const Value& value : values) array.push_back(from(value));
    return array;
  }

  static Json from(const SeriesId& series) { return series.name(); }

  static Json from(const Neighbour& neighbour) {
    return {{"pid", neighbour.pid}, {"name", neighbour.name}, {"growth_bytes_per_s", neighbour.growth.count()}};
  }

  static Json from(const Alert& alert) {
    Json object{{"t_s", alert.time.count()},
                {"level", name_of(alert.level)},
                {"reason", name_of(alert.reason)},
                {"used_bytes", from(alert.used)},
                {"limit_bytes", from(alert.limit)}};
    object.update(from(alert.forecast));
    object["job_ends_first"] = alert.job_ends_first;
    object["suspects"] = from(alert.suspects);
    object["neighbour"] = from(alert.neighbour);
    return object;
  }

  static Json from(const Resource& resource) {
    const Series& series = resource.series;
    Json object{{"kind", name_of(series.id.kind())},
                {"name", series.id.name()},
                {"part_of", text_or_null(series.id.whole_name())},
                {"labels", series.labels},
                {"points", resource.points},
                {"peak_bytes", from(resource.peak)},
                {"used_bytes", from(resource.used)},
                {"limit_bytes", from(resource.limit)},
                {"verdict", name_of(resource.forecast.verdict)}};
    object.update(from(resource.forecast));
    object["alerts"] = from(resource.alerts);
    return object;
  }

  static Json from(const Frame& frame) {
    return {{"function", text_or_null(frame.function)},
            {"file", text_or_null(frame.file)},
            {"line", frame.line > 0 ? Json(frame.line) : Json()},
            {"library", text_or_null(frame.module)},
            {"offset", frame.is_native() ? Json(frame.offset) : Json()}};
  }

  static Json from(const StackGrowth& stack) {
    return {{"bytes_per_s", from(stack.growth)}, {"frames", from(stack.frames)}};
  }

  static Json from(const Holder& holder) {
    return {{"path", holder.path},
            {"type", holder.type},
            {"items", holder.items},
            {"items_per_s", from(holder.items_per_s)}};
  }

  static Json from(const Finding& finding) {
    const Json place = from(finding.place.value_or(Frame()));
    Json advice_ids = Json::array();
    for (const Advice& advice : finding.advice) advice_ids.push_back(name_of(advice.id));
    return {{"cause", name_of(finding.cause)},
            {"bytes_per_s", from(finding.growth)},
            {"share", from(finding.share)},
            {"file", place["file"]},
            {"line", place["line"]},
            {"function", place["function"]},
            {"library", text_or_null(finding.library)},
            {"symbol", finding.allocator ? Json(symbol_of(*finding.allocator)) : Json()},
            {"holder", finding.holder ? Json(holder_text(*finding.holder)) : Json()},
            {"container", from(finding.holder)},
            {"resource", from(finding.resource)},
            {"framework", from(finding.framework)},
            {"phase", text_or_null(finding.phase)},
            {"generator", from(finding.generator)},
            {"pid", from(finding.pid)},
            {"process", text_or_null(finding.process_name)},
            {"rank", from(finding.rank)},
            {"processes", from(finding.processes)},
            {"threads", from(finding.threads)},
            {"mapping", from(finding.mapping)},
            {"advice", advice_of(finding)},
            {"advice_ids", advice_ids},
            {"stacks", from(finding.stacks)},
            {"memory_summary", text_or_null(finding.memory_summary)}};
  }

  static Json from(const Event& event) {
    const auto& oom = event.gpu_oom;
    const GpuOomFigures figures = oom ? oom->figures : GpuOomFigures();
    return {{"t_s", event.time.count()},
            {"kind", name_of(event.kind)},
            {"detail", event.detail},
            {"advice", event.advice ? Json(describe(Advice{*event.advice})) : Json()},
            {"memory_summary", text_or_null(event.memory_summary)},
            {"cause", oom ? Json(name_of(oom->cause)) : Json()},
            {"caught", oom ? Json(oom->caught) : Json()},
            {"requested_bytes", from(figures.requested)},
            {"allocated_bytes", from(figures.allocated)},
            {"reserved_bytes", from(figures.reserved)},
            {"free_bytes", from(figures.free)}};
  }

  static Json from(const GaugeSummary& gauge) {
    return {{"resource", from(gauge.last.subject)},
            {"name", gauge.last.name},
            {"last", std::llround(gauge.last.value)},
            {"peak", std::llround(gauge.peak)}};
  }

  static Json from(const ProcessSummary& process) {
    return {{"pid", process.last.pid},
            {"name", process.last.name},
            {"used_bytes", from(process.last.used)},
            {"peak_bytes", from(process.peak)}};
  }

  static Json from(const Run& run) {
    return {{"id", run.id},
            {"command", run.command},
            {"host", run.host},
            {"pid", run.pid},
            {"started_unix_s", run.started.time_since_epoch().count()},
            {"duration_s", from(run.duration)},
            {"state", name_of(run.state)},
            {"exit_code", from(run.exit.code)},
            {"signal", from(run.exit.signal)},
            {"oom_killed", run.state == RunState::finished ? Json(run.exit.oom_killed) : Json()}};
  }

  static Json from(const Shadow::CandidateAlert& alert) {
    Json object{{"resource", from(alert.resource)}, {"t_s", alert.time.count()}, {"level", name_of(alert.level)}};
    object.update(from(alert.forecast));
    return object;
  }

  static Json from(const Shadow& shadow) {
    return {{"active", shadow.active}, {"candidate", shadow.candidate}, {"alerts", from(shadow.alerts)}};
  }

  static Json from(const Score& score) {
    return {{"name", score.name},
            {"accuracy", from(score.accuracy())},
            {"leaks", score.leaks},
            {"caught", score.caught},
            {"healthy", score.healthy},
            {"false_alerts", score.false_alerts},
            {"lead_s", from(score.lead)},
            {"eta_error", from(score.time_error)},
            {"coverage", from(score.coverage)}};
  }

  static Json from(const PathScore& paths) {
    return {{"error", paths.error}, {"rise", from(paths.rise)}, {"coverage", from(paths.coverage)}};
  }

  static Json from(const ModelInventory::ModelEntry& model) {
    return {{"id", model.id},
            {"role", name_of(model.role)},
            {"file", text_or_null(model.file)},
            {"origin", text_or_null(model.origin)},
            {"problem", text_or_null(model.problem)}};
  }

  static Json from(const RunPattern& run) {
    Json memory = Json::object();
    for (const auto& [name, pattern] : run.memory) {
      memory[name] = {{"warm_up_s", from(pattern.warm_up)},
                      {"plateau_bytes", from(pattern.plateau)},
                      {"peak_bytes", from(pattern.peak)},
                      {"period_s", from(pattern.period)}};
    }
    return {{"gpu_model", text_or_null(run.gpu_model)}, {"memory", memory}};
  }

  static Json from(const ModelInventory::ProfileEntry& entry) {
    return {{"job", entry.profile.job},
            {"project", text_or_null(entry.profile.project)},
            {"file", entry.file},
            {"runs", from(entry.profile.runs)}};
  }

  static Json from(const Report& report) {
    return explain::with_explanation(report.explanation, {{"schema", schema_version},
                                                          {"run", from(report.run)},
                                                          {"verdict", name_of(report.verdict())},
                                                          {"resources", from(report.resources)},
                                                          {"findings", from(report.findings)},
                                                          {"events", from(report.events)},
                                                          {"gauges", from(report.gauges)},
                                                          {"processes", from(report.processes)},
                                                          {"shadow", from(report.shadow)},
                                                          {"environment", report.environment},
                                                          {"notices", report.notices}});
  }

  static Json from(const RunFigures& figures) {
    return {{"verdict", name_of(figures.verdict)},
            {"start_bytes", from(figures.start)},
            {"peak_bytes", from(figures.peak)},
            {"growth_bytes_per_s", from(figures.growth)},
            {"growth_bytes_per_step", from(figures.growth_per_step)}};
  }

  static Json from(const ResourceChange& change) {
    return {{"kind", name_of(change.series.id.kind())},
            {"name", change.series.id.name()},
            {"verdict", name_of(change.change)},
            {"doubt", from(change.doubt)},
            {"remaining", from(change.remaining)},
            {"before", from(change.before)},
            {"after", from(change.after)}};
  }

  static Json from(const ComparedRun& run) {
    return {{"run", from(run.report.run)},
            {"verdict", name_of(run.report.verdict())},
            {"steps_per_s", from(run.steps_per_s)},
            {"findings", from(run.report.findings)}};
  }

  static Json from(const JobView& job) {
    const JobIdentity& identity = job.identity;
    Json object{{"job_id", identity.id},
                {"node", identity.node},
                {"user", text_or_null(identity.user)},
                {"slurm_job", text_or_null(identity.slurm_job)},
                {"namespace", text_or_null(identity.name_space)},
                {"pod", text_or_null(identity.pod)},
                {"container", text_or_null(identity.container)},
                {"group", text_or_null(identity.group)},
                {"left_to_run", job.is_left_to_run}};
    object.update(from(job.report));
    object.erase("schema");
    return object;
  }
};

std::string text_of(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace

std::string report_json(const Report& report) { return text_of(Converter::from(report)); }

std::string comparison_json(const Comparison& comparison) {
  return text_of({{"schema", schema_version},
                  {"verdict", name_of(comparison.change())},
                  {"summary", sentence_of(assess(comparison).verdict)},
                  {"resources", Converter::from(comparison.resources)},
                  {"before", Converter::from(comparison.before)},
                  {"after", Converter::from(comparison.after)}});
}

std::string reports_json(std::span<const Report> reports) {
  Json runs = Json::array();
  for (const Report& report : reports) runs.push_back(Converter::from(report));
  return text_of({{"schema", schema_version}, {"runs", runs}});
}

std::string snapshot_json(const NodeSnapshot& snapshot, bool shows_code) {
  // Jobs are written one at a time, because one JSON tree of ten thousand jobs would take hundreds of megabytes.
  std::string text = text_of({{"schema", schema_version}, {"node", snapshot.node}, {"redacted", !shows_code}});
  text.replace(text.rfind("\n}"), std::string::npos, ",\n  \"jobs\": [");
  const char* separator = "\n";
  for (const JobView& job : snapshot.jobs) {
    text += std::exchange(separator, ",\n");
    text += compact(Converter::from(shows_code ? job : without_code(job)));
  }
  return text + "]\n}\n";
}

std::string evaluation_json(const Evaluation& evaluation) {
  return text_of({{"schema", schema_version},
                  {"model", evaluation.model},
                  {"traces", evaluation.traces},
                  {"scores", Converter::from(evaluation.scores)},
                  {"paths", Converter::from(evaluation.paths)}});
}

std::string inventory_json(const ModelInventory& inventory) {
  return text_of({{"schema", schema_version},
                  {"models", Converter::from(inventory.models)},
                  {"profiles", Converter::from(inventory.profiles)}});
}

}  // namespace oomcast::report
