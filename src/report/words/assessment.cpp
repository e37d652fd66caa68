#include "report/words/assessment.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "data/outcome.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

bool is_running(const Report& report) { return report.run && report.run->state == RunState::running; }

/// Replaces the backticks in `text`, which would end the code span early.
std::string as_code(std::string_view text) { return "`" + replaced(text, "`", "'") + "`"; }

/// Writes the assessment of one resource, which is the main resource of its report.
class Assessor {
 public:
  Assessor(const Report& report, const Resource& resource, Translator translator)
      : report_(&report),
        resource_(&resource),
        translator_(translator),
        subject_(resource.series.id.title(translator)),
        rise_(early_rise(report, resource)) {}

  Assessment finish() && {
    const Verdict verdict = resource_->forecast.verdict;
    if (const auto kind = fatal_kind(*report_)) {
      assess_oom(*kind);
    } else if (const Alert* const alert = resource_->neighbour_alert()) {
      assess_neighbours(*alert);
    } else if (verdict == Verdict::leak) {
      assess_leak();
    } else if (report_->explanation.has_failure() || (report_->run && report_->run->exit.has_crashed())) {
      assess_failure();
    } else if (is_stable()) {
      assess_healthy();
    } else {
      assess_too_short();
    }
    return std::move(assessment_);
  }

 private:
  [[nodiscard]] bool is_stable() const { return report_->verdict() == Verdict::stable; }

  [[nodiscard]] std::string peak_sentence() const {
    const std::string fill = fill_text(resource_->peak, resource_->limit, translator_);
    return capitalised(rise_ ? translator_.say("{} reached {}, and was rising {}.", "{}已达 {}，且仍在增长（{}）。",
                                               subject_, fill, format_rate(*rise_))
                             : translator_.say("{} peaked at {}.", "{}峰值为 {}。", subject_, fill));
  }

  [[nodiscard]] std::string oom_text(Kind kind) const {
    if (kind == Kind::gpu) return translator_.say("Ran out of GPU memory", "任务因显存耗尽而失败");
    return report_->run && report_->run->exit.oom_killed
               ? translator_.say("Killed for lack of memory", "任务因内存不足被杀死")
               : translator_.say("Ran out of memory", "任务因内存耗尽而失败");
  }

  [[nodiscard]] std::string growth_text() const {
    const Forecast& forecast = resource_->forecast;
    std::string text = format_rate(forecast.growth.value_or(BytesPerSecond()));
    if (forecast.steps) text += translator_.say(" (+{} per step)", "（每步 +{}）", format_size(forecast.steps->growth));
    return text;
  }

  void assess_oom(Kind kind) {
    assessment_.tone = Tone::bad;
    assessment_.verdict = {oom_text(kind), peak_sentence()};
    const Seconds end = report_->run ? report_->run->duration : 0s;
    const auto warning =
        std::ranges::find_if(resource_->alerts, [](const Alert& alert) { return alert.level >= Level::warning; });
    assessment_.when = {translator_.say("After {}", "运行 {}后", translator_.duration(end)),
                        warning == resource_->alerts.end()
                            ? translator_.say("There was no warning.", "事先没有预警。")
                            : translator_.say("The first warning came {} earlier.", "首次预警提前了 {}。",
                                              translator_.duration(end - warning->time))};
    if (const Alert* const alert = resource_->neighbour_alert()) {
      blame_neighbours(*alert);
    } else if (resource_->forecast.verdict == Verdict::leak) {
      assessment_.verdict.detail += translator_.say(" It was growing {}.", "增长速度为 {}。", growth_text());
      add_ceiling();
      add_cause();
    } else if (rise_) {
      assessment_.why = {translator_.say("A fast leak, or too much data to load", "泄漏很快，或加载的数据太多"),
                         translator_.say("The job ended too soon to tell which.", "任务结束得太早，无法区分。")};
      assessment_.actions.push_back(
          translator_.say("Sample faster with `--interval 100ms`, or give the job more memory.",
                          "请用 `--interval 100ms` 加快采样，或申请更多内存。"));
    } else if (!add_logged_problem()) {
      assessment_.why = {
          translator_.say("No leak was seen", "未发现泄漏"),
          translator_.say("The job needed more memory than was available.", "任务所需的内存超过了可用量。")};
      assessment_.actions.push_back(translator_.say("Ask for more memory, or use fewer workers or a smaller batch.",
                                                    "请申请更多内存，或减少工作进程、减小 batch。"));
    }
  }

  void assess_neighbours(const Alert& alert) {
    assessment_.tone = alert.level == Level::critical ? Tone::bad : Tone::warning;
    assessment_.verdict = {translator_.say("Other processes take the {}", "其他进程在占用{}", subject_),
                           peak_sentence()};
    if (resource_->forecast.verdict == Verdict::leak) {
      assessment_.verdict.detail +=
          translator_.say(" The job itself leaks {}.", "任务自身也在泄漏（{}）。", growth_text());
    }
    // The time left is that of the alert, so it is counted down to the present.
    Forecast forecast = alert.forecast;
    if (auto& left = forecast.time_left; left && report_->run) {
      for (Seconds* const part : {&left->expected, &left->low, &left->high})
        *part = std::max(*part - (report_->run->duration - alert.time), Seconds());
    }
    add_time_left(forecast);
    if (is_running(*report_)) assessment_.actions.push_back(translator_.say("Save a checkpoint.", "请保存检查点。"));
    blame_neighbours(alert);
  }

  void blame_neighbours(const Alert& alert) {
    assessment_.why = {translator_.say("A neighbour", "其他进程"),
                       translator_.say("Memory grew by {} in {}.", "{1}的内存在增长（{0}）。",
                                       format_rate(alert.forecast.growth.value_or(BytesPerSecond())),
                                       neighbour_phrase(alert, translator_))};
    assessment_.actions.push_back(neighbour_advice(translator_));
  }

  [[nodiscard]] std::string leak_headline() const {
    if (resource_->forecast.may_be_results())
      return translator_.say("{} leaks, or holds the job's results", "{}存在泄漏，或是在保存任务的结果", subject_);
    return is_running(*report_) ? translator_.say("{} is leaking", "{}正在泄漏", subject_)
                                : translator_.say("{} leaks", "{}存在泄漏", subject_);
  }

  void assess_leak() {
    const bool is_urgent = resource_->level() == Level::critical || (report_->run && report_->run->exit.has_crashed());
    assessment_.tone = is_urgent ? Tone::bad : Tone::warning;
    assessment_.verdict = {capitalised(leak_headline()),
                           translator_.say("{}, with {} in use.", "{}，已达 {}。", growth_text(),
                                           fill_text(resource_->used, resource_->limit, translator_))};
    add_ceiling();
    add_time_left(resource_->forecast);
    if (is_running(*report_) && resource_->level() >= Level::warning)
      assessment_.actions.push_back(translator_.say("Save a checkpoint.", "请保存检查点。"));
    add_cause();
  }

  void add_ceiling() {
    if (const auto& ceiling = resource_->forecast.ceiling)
      assessment_.verdict.detail += translator_.say(" {}.", "{}。", capitalised(ceiling_text(*ceiling, translator_)));
  }

  void add_time_left(const Forecast& forecast) {
    if (!forecast.time_left) {
      assessment_.when =
          resource_->limit
              ? AssessmentItem{translator_.say("Not soon", "暂时不会耗尽"),
                               translator_.say("Memory use is not approaching the limit.", "用量没有逼近上限。")}
              : AssessmentItem{translator_.say("No limit is known", "上限未知"),
                               translator_.say("Set a limit with `--limit`.", "可用 `--limit` 指定。")};
      return;
    }
    const auto& [expected, low, high] = *forecast.time_left;
    const std::string left = translator_.duration(expected);
    auto& [brief, detail] = assessment_.when;
    if (expected < 1s) {
      brief = is_running(*report_) ? translator_.say("At any moment", "随时可能耗尽")
                                   : translator_.say("It reached the limit", "已达上限");
    } else {
      brief = is_running(*report_) ? translator_.say("In about {}", "约 {}后", left)
                                   : translator_.say("It had about {} left", "当时还剩约 {}", left);
      detail = translator_.say("Likely {}", "大致范围 {}", translator_.range(low, high));
      if (forecast.steps && forecast.steps->runs_out)
        detail += translator_.say(", at step {}", "，第 {} 步", *forecast.steps->runs_out);
      detail += translator_.say(".", "。");
    }
    if (is_running(*report_) && !resource_->alerts.empty() && resource_->alerts.back().job_ends_first)
      detail += translator_.say(" The job is due to end before that.", "届时任务应已结束。");
  }

  void add_cause() {
    if (report_->hides_findings) {
      assessment_.why = {translator_.say("Hidden", "已隐藏"),
                         translator_.say("You need the server's token to see the cause.", "需要服务器的令牌。")};
      return;
    }
    const Finding* const finding = main_finding(*report_, *resource_);
    if (finding == nullptr) {
      const bool is_log = !report_->run;
      assessment_.why = {is_running(*report_) ? translator_.say("Not known yet", "尚未查明")
                                              : translator_.say("Not known", "未能查明"),
                         is_log ? translator_.say("A log shows how much memory is used, but not by which code.",
                                                  "日志只记录了用量，无法定位来源。")
                                : ""};
      assessment_.actions.push_back(
          translator_.say("To find the leaking line, start the job with `oomcast run` and let it run for a while.",
                          "如需定位到代码行，请用 `oomcast run` 启动任务并让它运行一段时间。"));
      return;
    }
    const std::string path = call_path_of(*finding);
    assessment_.why = {capitalised(cause_phrase(finding->cause, translator_)),
                       (path.empty() ? "" : as_code(path) + " ") +
                           translator_.say("({:.0f}% of the growth)", "（占增长的 {:.0f}%）", 100 * finding->share)};
    for (const Advice& advice : finding->advice) assessment_.actions.push_back(describe(advice, translator_));
  }

  /// Returns whether the job's output shows why the job failed. Such explanations exist only in English.
  bool add_logged_problem() {
    const Problem* const root = root_problem(report_->explanation);
    if (root == nullptr) return false;
    const bool is_known = !report_->explanation.problems.empty();
    assessment_.why = {is_known ? root->summary : translator_.say("An unknown error", "未知错误"),
                       root->arithmetic.empty() ? as_code(root->evidence) : root->arithmetic};
    if (!root->advice.empty()) assessment_.actions.push_back(root->advice);
    return true;
  }

  void assess_failure() {
    assessment_.tone = Tone::warning;
    assessment_.verdict = {is_stable()
                               ? translator_.say("The job failed, but not from a leak", "任务失败了，但不是因为泄漏")
                               : translator_.say("The job failed too soon to judge", "任务过早失败，无法判断"),
                           peak_sentence()};
    add_logged_problem();
  }

  void assess_healthy() {
    assessment_.tone = Tone::good;
    assessment_.verdict = {
        translator_.say("No leak", "没有泄漏"),
        (std::ranges::any_of(report_->resources, &Resource::has_growth_alert)
             ? translator_.say("Memory grew for a while, and has stopped. ", "内存曾增长过一段时间，现已停止。")
             : translator_.say("Memory does not keep growing. ", "内存没有持续增长。")) +
            peak_sentence()};
    if (report_->run && report_->run->duration < brief_run) {
      assessment_.verdict.detail +=
          translator_.say(" A slow leak would not show in {}.", "不过，缓慢的泄漏在 {}内还看不出来。",
                          translator_.duration(report_->run->duration));
    }
  }

  void assess_too_short() {
    assessment_.verdict = {is_running(*report_) ? translator_.say("Too early to judge", "为时尚早，无法判断")
                                                : translator_.say("Too short to judge", "运行时间太短，无法判断"),
                           peak_sentence()};
    if (report_->run && !is_running(*report_)) {
      assessment_.actions.push_back(translator_.say("Run for longer, or sample faster with `--interval 100ms`.",
                                                    "请运行更长时间，或用 `--interval 100ms` 加快采样。"));
    }
  }

  const Report* report_;
  const Resource* resource_;
  Translator translator_;
  std::string subject_;
  std::optional<BytesPerSecond> rise_;
  Assessment assessment_;
};

}  // namespace

std::string sentence_of(const AssessmentItem& item, Translator translator) {
  if (item.brief.empty()) return {};
  const std::string stop = item.brief.ends_with('.') ? " " : translator.say(". ", "。");
  return std::string(trim(item.brief + stop + item.detail));
}

const Resource* main_resource(const Report& report) {
  const auto kind = fatal_kind(report);
  const auto rank = [&](const Resource& resource) {
    const bool is_candidate = !resource.series.id.is_part() && resource.is_notable();
    return std::tuple(is_candidate, resource.series.id.kind() == kind,
                      resource.neighbour_alert() != nullptr || resource.forecast.verdict == Verdict::leak,
                      early_rise(report, resource).has_value(), urgency_of(resource));
  };
  const auto worst = std::ranges::max_element(report.resources, {}, rank);
  return worst != report.resources.end() ? &*worst : nullptr;
}

const Finding* main_finding(const Report& report, const Resource& resource) {
  const Series& series = resource.series;
  const auto found = std::ranges::find_if(report.findings, [&](const Finding& finding) {
    return finding.resource.kind() == series.id.kind() && finding.resource.gpu.index == series.id.gpu.index;
  });
  return found != report.findings.end() ? &*found : nullptr;
}

const Problem* root_problem(const Explanation& explanation) {
  if (!explanation.problems.empty()) return &explanation.problems.front();
  return explanation.unexplained ? &*explanation.unexplained : nullptr;
}

Assessment assess(const Report& report, Translator translator) {
  if (const Resource* const resource = main_resource(report)) return Assessor(report, *resource, translator).finish();
  return {.verdict = {is_running(report) ? translator.say("Starting", "正在启动")
                                         : translator.say("No sample was taken", "没有采到任何样本")}};
}

}  // namespace oomcast::report
