#include "alerts/compose/alert_text.hpp"

#include <algorithm>
#include <functional>
#include <span>

#include "base/text.hpp"
#include "base/units.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::alerts {
namespace {

// A message must stay readable on a phone.
constexpr std::size_t most_findings = 3;
constexpr std::size_t longest_line = 600;
/// A forecast also gives the use this far ahead, unless memory is full before then.
constexpr Seconds lookahead = 15min;

std::string wall_time(Moment time, const char* pattern) {
  return report::local_time(std::chrono::system_clock::from_time_t(unix_seconds(time)), pattern);
}

/// The findings that a message has room for.
std::span<const Finding> main_findings(const AlertContext& context) {
  const std::vector<Finding>& all = context.findings;
  std::size_t count = std::min<std::size_t>(all.size(), 1);
  while (count < std::min(all.size(), most_findings) && all[count].share >= report::notable_share) ++count;
  return std::span(all).first(count);
}

/// Builds a message's lines in one language. A part about which nothing is known adds no line.
class MessageLines {
 public:
  MessageLines(const AlertContext& context, Translator translator) : context_(&context), translator_(translator) {}

  void add(const std::string& line) { lines_.push_back(shortened(printable(line), longest_line)); }

  void add_job(Moment time) {
    add(translator_.say("Job: {}", "任务：{}", context_->job));
    const Run& run = context_->run;
    add(translator_.say("Host: {}", "主机：{}", run.host) +
        (run.pid > 0 ? translator_.say(", pid {}", "，pid {}", run.pid) : ""));
    add(translator_.say("Time: {}", "时间：{}", wall_time(time, "%F %T %z")));
  }

  /// Adds the use, the forecast and the steps.
  void add_figures() {
    const auto& alerts = context_->alerts;
    if (alerts.empty()) return;
    const Alert& alert = alerts.front().alert;
    add(translator_.say("Use: {}", "用量：{}", use_of(alert)));
    add_forecast(alert);
    if (alert.forecast.steps) add_steps(*alert.forecast.steps);
    if (const PeerEvidence& peer_evidence = alert.forecast.peer_evidence; peer_evidence.is_informative())
      add(translator_.say("Compared: {}", "对比：{}", report::peer_evidence_text(peer_evidence, translator_)));
    std::string others;
    for (const auto& [series, other] : std::span(alerts).subspan(1)) {
      if (other.level >= Level::warning)
        others += (others.empty() ? "" : translator_.say(", ", "、")) + series.id.title(translator_);
    }
    if (!others.empty()) add(translator_.say("Also in danger: {}", "同样告急：{}", others));
  }

  /// Adds the figures in one line, for when they are out of date.
  void add_last_forecast() {
    if (context_->alerts.empty()) return;
    const auto& [series, alert] = context_->alerts.front();
    if (alert.level == Level::resolved) return;
    const auto& left = alert.forecast.time_left;
    add(translator_.say("Last forecast, at {}: {} at {}", "最后一次预测（{}）：{} {}", time_after(alert, 0s),
                        series.id.title(translator_), use_of(alert)) +
        (left ? translator_.say(", full at about {}", "，约 {} 耗尽", time_after(alert, left->expected)) : ""));
  }

  void add_findings() {
    if (context_->warns_of_neighbours()) {
      const Alert& alert = context_->alerts.front().alert;
      add(translator_.say("Cause: {}, {}", "原因：{}，{}", report::neighbour_phrase(alert, translator_),
                          format_rate(alert.forecast.growth.value_or(BytesPerSecond()))));
    }
    for (const Finding& finding : main_findings(*context_)) {
      std::string text = translator_.say("Cause: {}, {:.0f}% of the growth", "原因：{}，占增长的 {:.0f}%",
                                         report::cause_phrase(finding.cause, translator_), 100 * finding.share);
      if (finding.rank) text += translator_.say(", most in rank {}", "，rank {} 最多", *finding.rank);
      if (!finding.phase.empty()) text += translator_.say(", during {}", "，发生在 {} 阶段", finding.phase);
      add(text);
      if (const std::string steps = report::call_path_of(finding); !steps.empty())
        add(translator_.say("  at {}", "  位置：{}", steps));
      if (finding.holder) add(translator_.say("  held by {}", "  持有者：{}", finding.holder->path));
    }
  }

  /// Adds a numbered line under the heading "What to do".
  void add_action(const std::string& action) {
    if (actions_ == 0) add(translator_.say("What to do:", "下一步："));
    add(fmt::format("{}. {}", ++actions_, action));
  }

  void add_advice() {
    if (context_->warns_of_neighbours()) add_action(report::neighbour_advice(translator_));
    if (context_->findings.empty()) return;
    for (const Advice& advice : context_->findings.front().advice) add_action(report::describe(advice, translator_));
  }

  /// Ends the message with where the report is.
  MessageText finish(const std::string& headline) {
    const Run& run = context_->run;
    if (context_->is_by_agent) {
      add(translator_.say("Report: none; this is from the cluster's agent. To find the line of code, use oomcast run",
                          "报告：无，本消息来自集群的监视代理。如需定位到代码行，请使用 oomcast run"));
    } else if (context_->is_recorded) {
      add(translator_.say("Report: on {}, run: oomcast report {}", "报告：在 {} 上运行 oomcast report {}", run.host,
                          run.id));
    } else {
      add(translator_.say("Report: this run is not recorded; see the job's standard error",
                          "报告：本次运行没有记录，请查看任务的标准错误输出"));
    }
    return {shortened(printable(headline), longest_line), std::move(lines_)};
  }

  /// The time of day, and also the date if that time is far off.
  [[nodiscard]] std::string time_after(const Alert& alert, Seconds later) const {
    return wall_time(context_->origin + alert.time + std::min<Seconds>(later, 10 * 365 * 24h),
                     later < 12h ? "%R" : "%F %R");
  }

 private:
  [[nodiscard]] std::string use_of(const Alert& alert) const {
    std::string text = report::fill_text(alert.used, alert.limit, translator_);
    if (!alert.forecast.growth || alert.reason == Reason::neighbour) return text;
    return translator_.say("{}, {}", "{}，{}", text, format_rate(*alert.forecast.growth));
  }

  void add_forecast(const Alert& alert) {
    const Forecast& forecast = alert.forecast;
    if (!forecast.growth) return;
    std::string text;
    if (alert.reason == Reason::growth && (!forecast.time_left || forecast.time_left->expected > lookahead)) {
      const Bytes later = std::min(alert.used + (*forecast.growth * lookahead), alert.limit.value_or(largest_size));
      text = translator_.say("{0} in {1}", "{1}后达到 {0}", format_size(later), translator_.duration(lookahead));
    }
    if (forecast.time_left) {
      text += (text.empty() ? "" : translator_.say(", ", "，")) +
              translator_.say("full at about {}", "约 {} 耗尽", time_after(alert, forecast.time_left->expected));
    }
    if (alert.job_ends_first) text += translator_.say(", after the job is due to end", "，届时任务应已结束");
    add(translator_.say("Forecast: {} {}", "预测：{} {}", text, report::engine_of(forecast, translator_)));
    if (forecast.ceiling)
      add(translator_.say("Ceiling: {}", "上限：{}", report::ceiling_text(*forecast.ceiling, translator_)));
  }

  void add_steps(const StepForecast& steps) {
    add(translator_.say("Steps: +{0} per step since step {1}; now at step {2}",
                        "训练进度：自第 {1} 步起每步 +{0}；当前第 {2} 步", format_size(steps.growth), steps.began,
                        steps.now) +
        (steps.runs_out ? translator_.say(", full at step {}", "，第 {} 步耗尽", *steps.runs_out) : ""));
  }

  const AlertContext* context_;
  Translator translator_;
  std::vector<std::string> lines_;
  int actions_ = 0;
};

void add_numbers(const Alert& alert, std::map<std::string, double>& figures) {
  figures["used_bytes"] = alert.used.count();
  if (alert.limit) figures["limit_bytes"] = alert.limit->count();
  for (const ForecastFigure& figure : figures_of(alert.forecast)) {
    // Webhooks and stored outboxes know this one figure by another name.
    const std::string name(figure.name == "eta_step" ? "full_at_step" : figure.name);
    if (figure.value && std::ranges::count(figure_names, name) > 0) figures[name] = *figure.value;
  }
  std::erase_if(figures, [](const auto& figure) { return !std::isfinite(figure.second); });
}

/// `write` adds the lines that follow the job, the host and the time, and returns the headline.
AlertMessage compose(const AlertContext& context, Level level, Seconds time,
                     const std::function<std::string(MessageLines&, Translator)>& write) {
  AlertMessage message{.level = level,
                       .time = context.origin + time,
                       .job = context.job,
                       .host = printable(context.run.host),
                       .run = context.run.id,
                       .kind = context.kind};
  if (!context.alerts.empty()) {
    const auto& [series, alert] = context.alerts.front();
    message.resource = printable(series.id.name());
    message.reason = alert.reason;
    message.neighbour = alert.neighbour;
  }
  for (const Finding& finding : main_findings(context)) {
    const Frame place = finding.place.value_or(Frame());
    message.findings.push_back(
        {finding.cause, printable(place.file), std::max(place.line, 0), printable(finding.library)});
  }
  const auto in = [&](Language language) {
    MessageLines lines(context, {language});
    lines.add_job(message.time);
    return lines.finish(write(lines, {language}));
  };
  message.english = in(Language::en);
  message.chinese = in(Language::zh);
  return message;
}

void add_checkpoint(const AlertContext& context, MessageLines& lines, Translator translator) {
  const Alert& alert = context.alerts.front().alert;
  if (alert.level < Level::warning) return;
  if (alert.level == Level::warning && alert.forecast.time_left) {
    lines.add_action(translator.say("Save a checkpoint before {}.", "请在 {} 之前保存检查点。",
                                    lines.time_after(alert, alert.forecast.time_left->low)));
  } else if (context.rescue.empty()) {
    lines.add_action(translator.say("Save a checkpoint now.", "请立即保存检查点。"));
  } else {
    lines.add_action(translator.say("Make sure that a checkpoint is saved (oomcast: {}).",
                                    "请确认检查点已保存（oomcast：{}）。", context.rescue));
  }
}

Level level_of(EventKind kind) {
  const bool can_wait =
      kind == EventKind::gpu_unresponsive || kind == EventKind::gpu_stray_context || kind == EventKind::gpu_left_behind;
  return can_wait ? Level::warning : Level::critical;
}

std::string action_for(const Event& event, Translator translator) {
  if (event.advice) return report::describe(Advice{*event.advice}, translator);
  if (event.kind == EventKind::rescue)
    return translator.say("Make sure that a checkpoint is saved.", "请确认检查点已保存。");
  if (event.kind == EventKind::stopped)
    return translator.say("Fix the leak, and resume from the checkpoint.", "请修复泄漏，然后从检查点恢复训练。");
  if (event.kind == EventKind::oom_kill) {
    return translator.say("Check that the job still makes progress; it may be waiting for that process.",
                          "请检查任务是否仍在推进，它可能正在等待该进程。");
  }
  return translator.say("Check that the job still makes progress, and look at nvidia-smi and dmesg on the host.",
                        "请检查任务是否仍在推进，并在主机上查看 nvidia-smi 和 dmesg。");
}

std::string outcome_headline(const Run& run, Translator translator) {
  return translator.say("the job {0} after {1}", "任务运行 {1}后{0}", report::ending_phrase(run, translator),
                        translator.duration(run.duration));
}

}  // namespace

AlertMessage forecast_message(const AlertContext& context) {
  const LastAlert& worst = context.alerts.front();
  AlertMessage message =
      compose(context, worst.alert.level, worst.alert.time, [&](MessageLines& lines, Translator translator) {
        lines.add_figures();
        lines.add_findings();
        add_checkpoint(context, lines, translator);
        lines.add_advice();
        if (context.findings.empty() && worst.alert.level >= Level::warning && !context.is_by_agent &&
            !context.warns_of_neighbours()) {
          lines.add_action(translator.say("The cause is not known yet. Look for it in the report in a few minutes.",
                                          "原因尚未查明，请过几分钟查看报告。"));
        }
        return report::alert_headline(worst.series, worst.alert, translator);
      });
  add_numbers(worst.alert, message.figures);
  return message;
}

AlertMessage lost_message(const AlertContext& context) {
  const Alert& alert = context.alerts.front().alert;
  return compose(context, alert.level, alert.time, [](MessageLines& lines, Translator translator) {
    lines.add_last_forecast();
    lines.add_findings();
    lines.add_action(translator.say(
        "Check whether the job still runs. When a container runs out of memory, all of its processes are killed.",
        "请检查任务是否仍在运行。容器内存耗尽时，其中所有进程会一起被杀死。"));
    lines.add_advice();
    return translator.say("oomcast was stopped or killed, and the job's state is unknown",
                          "oomcast 已被停止或杀死，任务状态不明");
  });
}

AlertMessage event_message(const AlertContext& context, const Event& event) {
  AlertMessage message =
      compose(context, level_of(event.kind), event.time, [&](MessageLines& lines, Translator translator) {
        lines.add(translator.say("Detail: {}", "详情：{}", event.detail));
        if (event.is_fatal_oom()) lines.add_findings();
        lines.add_action(action_for(event, translator));
        if (event.is_fatal_oom()) lines.add_advice();
        return report::event_headline(event, translator);
      });
  message.event = name_of(event.kind);
  return message;
}

AlertMessage end_message(const AlertContext& context, Level level) {
  return compose(context, level, context.run.duration, [&](MessageLines& lines, Translator translator) {
    lines.add_last_forecast();
    lines.add_findings();
    lines.add_advice();
    return outcome_headline(context.run, translator);
  });
}

AlertMessage death_message(const AlertContext& context, const std::optional<Event>& oom) {
  const Run& run = context.run;
  AlertMessage message =
      compose(context, Level::critical, run.duration, [&](MessageLines& lines, Translator translator) {
        if (oom) lines.add(translator.say("Detail: {}", "详情：{}", oom->detail));
        lines.add_last_forecast();
        lines.add_findings();
        lines.add_advice();
        if (oom && oom->advice) {
          lines.add_action(action_for(*oom, translator));
        } else if (context.findings.empty() && !context.warns_of_neighbours()) {
          lines.add_action(
              translator.say("No leak was found. Ask for more memory, or use fewer workers or a smaller batch.",
                             "没有发现泄漏。请申请更多内存，或减少工作进程、减小 batch。"));
        }
        lines.add_action(translator.say("Restart from the last checkpoint.", "请从最近的检查点重启任务。"));

        std::string headline = outcome_headline(run, translator);
        if (run.exit.oom_killed) return headline;
        if (oom || context.alerts.empty()) return headline + translator.say(", out of GPU memory", "，显存已耗尽");
        return headline + translator.say(", as {} was running out", "，当时{}即将耗尽",
                                         context.alerts.front().series.id.title(translator));
      });
  if (oom) message.event = name_of(oom->kind);
  return message;
}

AlertMessage test_message(const std::string& host, Moment now) {
  const auto in = [](Translator translator) {
    return MessageText{translator.say("this channel works", "此通道工作正常"),
                       {translator.say("Someone ran oomcast alert test. No action is needed.",
                                       "有人运行了 oomcast alert test，无需处理。")}};
  };
  return {.stage = Stage::test,
          .time = now,
          .since = now,
          .host = printable(host),
          .english = in({Language::en}),
          .chinese = in({Language::zh})};
}

}  // namespace oomcast::alerts
