#include "present/bulletin_lines.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "core/unit_text.hpp"
#include "present/advice_text.hpp"
#include "present/finding_text.hpp"
#include "present/phrases.hpp"

namespace oomcast::present {
namespace {

constexpr std::size_t most_suspects = 3;
constexpr std::size_t longest_line = 600;
/// How far ahead the forecast use is given, beside the time at which memory is full.
constexpr Seconds outlook = 15min;

std::string wall_time(Moment time, const char* pattern) {
  return local_time(std::chrono::system_clock::from_time_t(unix_seconds(time)), pattern);
}

std::string use_of(const Alert& alert, Tongue tongue) {
  const std::string text = fill_text(alert.used, alert.limit, tongue);
  return alert.forecast.growth ? tongue.say("{}, {}", "{}，{}", text, format_rate(*alert.forecast.growth)) : text;
}

}  // namespace

std::span<const Finding> main_findings(const Situation& situation) {
  const std::vector<Finding>& all = situation.findings;
  std::size_t count = std::min<std::size_t>(all.size(), 1);
  while (count < std::min(all.size(), most_suspects) && all[count].share >= notable_share) ++count;
  return std::span(all).first(count);
}

void BulletinLines::add(const std::string& line) { lines_.push_back(shortened(printable(line), longest_line)); }

void BulletinLines::add_job(Moment time) {
  add(tongue_.say("Job: {}", "任务：{}", situation_->job));
  const Run& run = situation_->run;
  add(tongue_.say("Host: {}", "主机：{}", run.host) +
      (run.pid > 0 ? tongue_.say(", pid {}", "，pid {}", run.pid) : ""));
  add(tongue_.say("Time: {}", "时间：{}", wall_time(time, "%F %T %z")));
}

void BulletinLines::add_figures() {
  const auto& alerts = situation_->alerts;
  if (alerts.empty()) return;
  const Alert& alert = alerts.front().alert;
  add(tongue_.say("Use: {}", "用量：{}", use_of(alert, tongue_)));
  add_forecast(alert);
  if (alert.forecast.steps) add_steps(*alert.forecast.steps);
  if (const Company& company = alert.forecast.company; company.says_anything())
    add(tongue_.say("Compared: {}", "对比：{}", company_text(company, tongue_)));
  std::string others;
  for (const auto& [series, other] : std::span(alerts).subspan(1)) {
    if (other.level >= Level::warning)
      others += (others.empty() ? "" : tongue_.say(", ", "、")) + subject_of(series, tongue_);
  }
  if (!others.empty()) add(tongue_.say("Also in danger: {}", "同样告急：{}", others));
}

void BulletinLines::add_forecast(const Alert& alert) {
  const Forecast& forecast = alert.forecast;
  if (!forecast.growth) return;
  std::string text;
  if (!forecast.time_left || forecast.time_left->expected > outlook) {
    const Bytes later = std::min(alert.used + (*forecast.growth * outlook), alert.limit.value_or(largest_size));
    text = tongue_.say("{0} in {1}", "{1}后达到 {0}", format_size(later), tongue_.duration(outlook));
  }
  if (forecast.time_left) {
    text += (text.empty() ? "" : tongue_.say(", ", "，")) +
            tongue_.say("full at about {}", "约 {} 耗尽", time_after(alert, forecast.time_left->expected));
  }
  if (alert.job_ends_first) text += tongue_.say(", after the job is due to end", "，届时任务应已结束");
  add(tongue_.say("Forecast: {} {}", "预测：{} {}", text, engine_of(forecast, tongue_)));
}

void BulletinLines::add_steps(const StepForecast& steps) {
  add(tongue_.say("Steps: +{0} per step since step {1}; now at step {2}",
                  "训练进度：自第 {1} 步起每步 +{0}；当前第 {2} 步", format_size(steps.growth), steps.began,
                  steps.now) +
      (steps.runs_out ? tongue_.say(", full at step {}", "，第 {} 步耗尽", *steps.runs_out) : ""));
}

void BulletinLines::add_last_forecast() {
  if (situation_->alerts.empty()) return;
  const auto& [series, alert] = situation_->alerts.front();
  if (alert.level == Level::resolved) return;
  const auto& left = alert.forecast.time_left;
  add(tongue_.say("Last forecast, at {}: {} at {}", "最后一次预测（{}）：{} {}", time_after(alert, 0s),
                  subject_of(series, tongue_), use_of(alert, tongue_)) +
      (left ? tongue_.say(", full at about {}", "，约 {} 耗尽", time_after(alert, left->expected)) : ""));
}

void BulletinLines::add_suspects() {
  for (const Finding& finding : main_findings(*situation_)) {
    std::string text = tongue_.say("Cause: {}, {:.0f}% of the growth", "原因：{}，占增长的 {:.0f}%",
                                   cause_phrase(finding.cause, tongue_), 100 * finding.share);
    if (finding.rank) text += tongue_.say(", most in rank {}", "，rank {} 最多", *finding.rank);
    if (!finding.phase.empty()) text += tongue_.say(", during {}", "，发生在 {} 阶段", finding.phase);
    add(text);
    if (const std::string steps = trail_of(finding); !steps.empty()) add(tongue_.say("  at {}", "  位置：{}", steps));
    if (finding.holder) add(tongue_.say("  held by {}", "  持有者：{}", finding.holder->path));
  }
}

void BulletinLines::add_action(const std::string& action) {
  if (actions_ == 0) add(tongue_.say("What to do:", "下一步："));
  add(fmt::format("{}. {}", ++actions_, action));
}

void BulletinLines::add_advice() {
  if (situation_->findings.empty()) return;
  for (const Advice& advice : situation_->findings.front().advice) add_action(describe(advice, tongue_));
}

Wording BulletinLines::finish(const std::string& headline) {
  const Run& run = situation_->run;
  if (situation_->is_by_agent) {
    add(tongue_.say("Report: none; this is from the cluster's agent. For the line to blame, use oomcast run",
                    "报告：无，本消息来自集群的监视代理。如需定位到代码行，请使用 oomcast run"));
  } else if (situation_->is_recorded) {
    add(tongue_.say("Report: on {}, run: oomcast report {}", "报告：在 {} 上运行 oomcast report {}", run.host, run.id));
  } else {
    add(tongue_.say("Report: this run is not recorded; see the job's standard error",
                    "报告：本次运行没有记录，请查看任务的标准错误输出"));
  }
  return {shortened(printable(headline), longest_line), std::move(lines_)};
}

std::string BulletinLines::time_after(const Alert& alert, Seconds later) const {
  return wall_time(situation_->origin + alert.time + std::min<Seconds>(later, 10 * 365 * 24h),
                   later < 12h ? "%R" : "%F %R");
}

}  // namespace oomcast::present
