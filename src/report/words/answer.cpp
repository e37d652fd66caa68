#include "report/words/answer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "data/outcome.hpp"
#include "report/words/advice.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

bool is_running(const Report& report) { return report.run && report.run->state == RunState::running; }

/// A backtick of the job's own would end the code early.
std::string as_code(std::string_view text) { return "`" + replaced(text, "`", "'") + "`"; }

class Answerer {
 public:
  Answerer(const Report& report, const Resource& resource, Translator translator)
      : report_(&report),
        resource_(&resource),
        tongue_(translator),
        subject_(subject_of(resource.series, translator)),
        rise_(unjudged_rise(report, resource)) {}

  Answer answer() && {
    const Verdict verdict = resource_->forecast.verdict;
    if (const auto kind = fatal_kind(*report_)) {
      tell_of_death(*kind);
    } else if (verdict == Verdict::leak) {
      tell_of_leak();
    } else if (report_->explanation.has_failure() || (report_->run && report_->run->exit.has_crashed())) {
      tell_of_failure();
    } else if (is_stable()) {
      tell_of_health();
    } else {
      tell_of_brevity();
    }
    return std::move(answer_);
  }

 private:
  [[nodiscard]] bool is_stable() const { return report_->verdict() == Verdict::stable && !rise_; }

  [[nodiscard]] std::string peak_sentence() const {
    const std::string fill = fill_text(resource_->peak, resource_->limit, tongue_);
    return capitalised(rise_ ? tongue_.say("{} reached {}, and was rising {}.", "{}已达 {}，且仍在增长（{}）。",
                                           subject_, fill, format_rate(*rise_))
                             : tongue_.say("{} peaked at {}.", "{}峰值为 {}。", subject_, fill));
  }

  [[nodiscard]] std::string death_text(Kind kind) const {
    if (kind == Kind::gpu) return tongue_.say("Ran out of GPU memory", "任务因显存耗尽而失败");
    return report_->run && report_->run->exit.oom_killed
               ? tongue_.say("Killed for lack of memory", "任务因内存不足被杀死")
               : tongue_.say("Ran out of memory", "任务因内存耗尽而失败");
  }

  [[nodiscard]] std::string growth_text() const {
    const Forecast& forecast = resource_->forecast;
    std::string text = format_rate(forecast.growth.value_or(BytesPerSecond()));
    if (forecast.steps) text += tongue_.say(" (+{} per step)", "（每步 +{}）", format_size(forecast.steps->growth));
    return text;
  }

  void tell_of_death(Kind kind) {
    answer_.tone = Tone::bad;
    answer_.verdict = {death_text(kind), peak_sentence()};
    const Seconds end = report_->run ? report_->run->duration : 0s;
    const auto warning =
        std::ranges::find_if(resource_->alerts, [](const Alert& alert) { return alert.level >= Level::warning; });
    answer_.when = {tongue_.say("After {}", "运行 {}后", tongue_.duration(end)),
                    warning == resource_->alerts.end()
                        ? tongue_.say("There was no warning.", "事先没有预警。")
                        : tongue_.say("The first warning came {} before.", "首次预警提前了 {}。",
                                      tongue_.duration(end - warning->time))};
    if (resource_->forecast.verdict == Verdict::leak) {
      answer_.verdict.detail += tongue_.say(" It was leaking {}.", "泄漏速度为 {}。", growth_text());
      tell_cause();
    } else if (rise_) {
      answer_.why = {tongue_.say("A fast leak, or too much to load", "泄漏很快，或加载的数据太多"),
                     tongue_.say("It ended too soon to tell which.", "任务结束得太早，无法区分。")};
      answer_.actions.push_back(tongue_.say("Sample faster with `--interval 100ms`, or give it more memory.",
                                            "请用 `--interval 100ms` 加快采样，或申请更多内存。"));
    } else if (!tell_problem()) {
      answer_.why = {tongue_.say("No leak was seen", "未发现泄漏"),
                     tongue_.say("The job needed more than there was.", "任务所需的内存超过了可用量。")};
      answer_.actions.push_back(tongue_.say("Ask for more memory, or use fewer workers or a smaller batch.",
                                            "请申请更多内存，或减少工作进程、减小 batch。"));
    }
  }

  void tell_of_leak() {
    const bool is_urgent = resource_->level() == Level::critical || (report_->run && report_->run->exit.has_crashed());
    answer_.tone = is_urgent ? Tone::bad : Tone::warning;
    answer_.verdict = {capitalised(is_running(*report_) ? tongue_.say("{} is leaking", "{}正在泄漏", subject_)
                                                        : tongue_.say("{} leaks", "{}存在泄漏", subject_)),
                       tongue_.say("{}, up to {}.", "{}，已达 {}。", growth_text(),
                                   fill_text(resource_->used, resource_->limit, tongue_))};
    tell_time_left();
    if (is_running(*report_) && resource_->level() >= Level::warning)
      answer_.actions.push_back(tongue_.say("Save a checkpoint.", "请保存检查点。"));
    tell_cause();
  }

  void tell_time_left() {
    const Forecast& forecast = resource_->forecast;
    if (!forecast.time_left) {
      answer_.when = resource_->limit ? Reply{tongue_.say("Not in sight", "暂时不会耗尽"),
                                              tongue_.say("Use is not heading for the limit.", "用量没有逼近上限。")}
                                      : Reply{tongue_.say("No limit is known", "上限未知"),
                                              tongue_.say("Give one with `--limit`.", "可用 `--limit` 指定。")};
      return;
    }
    const auto& [expected, low, high] = *forecast.time_left;
    const std::string left = tongue_.duration(expected);
    auto& [brief, detail] = answer_.when;
    if (expected < 1s) {
      brief = is_running(*report_) ? tongue_.say("At any moment", "随时可能耗尽")
                                   : tongue_.say("It reached the limit", "已达上限");
    } else {
      brief = is_running(*report_) ? tongue_.say("In about {}", "约 {}后", left)
                                   : tongue_.say("It had about {} left", "当时还剩约 {}", left);
      detail = tongue_.say("Likely {}", "大致范围 {}", tongue_.range(low, high));
      if (forecast.steps && forecast.steps->runs_out)
        detail += tongue_.say(", at step {}", "，第 {} 步", *forecast.steps->runs_out);
      detail += tongue_.say(".", "。");
    }
    if (is_running(*report_) && !resource_->alerts.empty() && resource_->alerts.back().job_ends_first)
      detail += tongue_.say(" The job is due to end before that.", "届时任务应已结束。");
  }

  void tell_cause() {
    if (report_->hides_findings) {
      answer_.why = {tongue_.say("Hidden", "已隐藏"),
                     tongue_.say("It takes the server's token.", "需要服务器的令牌。")};
      return;
    }
    const Finding* const finding = main_finding(*report_, *resource_);
    if (finding == nullptr) {
      const bool is_log = !report_->run;
      answer_.why = {
          is_running(*report_) ? tongue_.say("Not known yet", "尚未查明") : tongue_.say("Not known", "未能查明"),
          is_log ? tongue_.say("A log shows how much, but not where.", "日志只记录了用量，无法定位来源。") : ""};
      answer_.actions.push_back(tongue_.say("For the line to blame, start the job with `oomcast run` and let it grow.",
                                            "如需定位到代码行，请用 `oomcast run` 启动任务并让它运行一段时间。"));
      return;
    }
    const std::string trail = trail_of(*finding);
    answer_.why = {capitalised(std::string(cause_phrase(finding->cause, tongue_))),
                   (trail.empty() ? "" : as_code(trail) + " ") +
                       tongue_.say("({:.0f}% of the growth)", "（占增长的 {:.0f}%）", 100 * finding->share)};
    for (const Advice& advice : finding->advice) answer_.actions.push_back(describe(advice, tongue_));
  }

  /// Returns whether the job's own words tell why it failed. They are explained in English only.
  bool tell_problem() {
    const auto& problems = report_->explanation.problems;
    const std::optional<Problem> found = problems.empty() ? report_->explanation.unexplained : problems.front();
    if (!found) return false;
    const Problem& root = *found;
    answer_.why = {problems.empty() ? tongue_.say("An unknown error", "未知错误") : root.summary,
                   root.arithmetic.empty() ? as_code(root.evidence) : root.arithmetic};
    if (!root.advice.empty()) answer_.actions.push_back(root.advice);
    return true;
  }

  void tell_of_failure() {
    answer_.tone = Tone::warning;
    answer_.verdict = {is_stable() ? tongue_.say("The job failed, but not from a leak", "任务失败了，但不是因为泄漏")
                                   : tongue_.say("The job failed too soon to judge", "任务过早失败，无法判断"),
                       peak_sentence()};
    tell_problem();
  }

  void tell_of_health() {
    answer_.tone = Tone::good;
    const auto has_alerts = [](const Resource& resource) { return !resource.alerts.empty(); };
    answer_.verdict = {
        tongue_.say("No leak", "没有泄漏"),
        (std::ranges::any_of(report_->resources, has_alerts)
             ? tongue_.say("Memory grew for a while, and has stopped. ", "内存曾增长过一段时间，现已停止。")
             : tongue_.say("Memory does not keep growing. ", "内存没有持续增长。")) +
            peak_sentence()};
    if (report_->run && report_->run->duration < brief_run) {
      answer_.verdict.detail += tongue_.say(" A slow leak would not show in {}.", "不过，缓慢的泄漏在 {}内还看不出来。",
                                            tongue_.duration(report_->run->duration));
    }
  }

  void tell_of_brevity() {
    answer_.verdict = {is_running(*report_) ? tongue_.say("Too early to judge", "为时尚早，无法判断")
                                            : tongue_.say("Too short to judge", "运行时间太短，无法判断"),
                       peak_sentence()};
    if (report_->run && !is_running(*report_)) {
      answer_.actions.push_back(tongue_.say("Run for longer, or sample faster with `--interval 100ms`.",
                                            "请运行更长时间，或用 `--interval 100ms` 加快采样。"));
    }
  }

  const Report* report_;
  const Resource* resource_;
  Translator tongue_;
  std::string subject_;
  std::optional<BytesPerSecond> rise_;
  Answer answer_;
};

}  // namespace

std::string sentence_of(const Reply& reply, Translator translator) {
  if (reply.brief.empty()) return {};
  const std::string stop = reply.brief.ends_with('.') ? " " : translator.say(". ", "。");
  return std::string(trim(reply.brief + stop + reply.detail));
}

const Resource* resource_in_question(const Report& report) {
  const auto kind = fatal_kind(report);
  const auto rank = [&](const Resource& resource) {
    const bool is_in_question = !resource.series.id.is_part() && resource.is_notable();
    return std::tuple(is_in_question, resource.series.id.kind() == kind, resource.forecast.verdict == Verdict::leak,
                      unjudged_rise(report, resource).has_value(), urgency_of(resource));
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

Answer answer_for(const Report& report, Translator translator) {
  if (const Resource* const resource = resource_in_question(report))
    return Answerer(report, *resource, translator).answer();
  return {.verdict = {is_running(report) ? translator.say("Starting", "正在启动")
                                         : translator.say("No sample was taken", "没有采到任何样本")}};
}

}  // namespace oomcast::report
