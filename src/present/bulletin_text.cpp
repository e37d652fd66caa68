#include "present/bulletin_text.hpp"

#include <functional>

#include "core/text.hpp"
#include "present/advice_text.hpp"
#include "present/bulletin_lines.hpp"
#include "present/phrases.hpp"

namespace oomcast::present {
namespace {

void note_figures(const Alert& alert, std::map<std::string, double>& figures) {
  const Forecast& forecast = alert.forecast;
  figures["used_bytes"] = alert.used.count();
  if (alert.limit) figures["limit_bytes"] = alert.limit->count();
  if (forecast.growth) figures["growth_bytes_per_s"] = (*forecast.growth * 1s).count();
  if (forecast.confidence) figures["confidence"] = *forecast.confidence;
  if (const auto& left = forecast.time_left) {
    figures["eta_s"] = left->expected.count();
    figures["eta_low_s"] = left->low.count();
    figures["eta_high_s"] = left->high.count();
  }
  if (const auto& steps = forecast.steps) {
    figures["step"] = static_cast<double>(steps->now);
    if (steps->runs_out) figures["full_at_step"] = static_cast<double>(*steps->runs_out);
  }
  std::erase_if(figures, [](const auto& figure) { return !std::isfinite(figure.second); });
}

/// `write` adds the lines that follow the job's, and returns the headline.
Bulletin compose(const Situation& situation, Level level, Seconds time,
                 const std::function<std::string(BulletinLines&, Tongue)>& write) {
  Bulletin bulletin{.level = level,
                    .time = situation.origin + time,
                    .job = situation.job,
                    .host = printable(situation.run.host),
                    .run = situation.run.id,
                    .kind = situation.kind};
  if (!situation.alerts.empty()) bulletin.resource = printable(situation.alerts.front().series.name);
  for (const Finding& finding : main_findings(situation)) {
    const Frame place = finding.place.value_or(Frame());
    bulletin.suspects.push_back(
        {finding.cause, printable(place.file), std::max(place.line, 0), printable(finding.library)});
  }
  const auto in = [&](Language language) {
    BulletinLines lines(situation, {language});
    lines.add_job(bulletin.time);
    return lines.finish(write(lines, {language}));
  };
  bulletin.english = in(Language::en);
  bulletin.chinese = in(Language::zh);
  return bulletin;
}

void add_checkpoint(const Situation& situation, BulletinLines& lines, Tongue tongue) {
  const Alert& alert = situation.alerts.front().alert;
  if (alert.level < Level::warning) return;
  if (alert.level == Level::warning && alert.forecast.time_left) {
    lines.add_action(tongue.say("Save a checkpoint before {}.", "请在 {} 之前保存检查点。",
                                lines.time_after(alert, alert.forecast.time_left->low)));
  } else if (situation.rescue.empty()) {
    lines.add_action(tongue.say("Save a checkpoint now.", "请立即保存检查点。"));
  } else {
    lines.add_action(tongue.say("Make sure that a checkpoint is saved (oomcast: {}).",
                                "请确认检查点已保存（oomcast：{}）。", situation.rescue));
  }
}

Level level_of(EventKind kind) {
  const bool can_wait =
      kind == EventKind::gpu_unresponsive || kind == EventKind::gpu_stray_context || kind == EventKind::gpu_left_behind;
  return can_wait ? Level::warning : Level::critical;
}

std::string action_for(const Event& event, Tongue tongue) {
  if (event.advice) return describe(Advice{*event.advice}, tongue);
  if (event.kind == EventKind::rescue)
    return tongue.say("Make sure that a checkpoint is saved.", "请确认检查点已保存。");
  if (event.kind == EventKind::stopped)
    return tongue.say("Fix the leak, and resume from the checkpoint.", "请修复泄漏，然后从检查点恢复训练。");
  if (event.kind == EventKind::oom_kill) {
    return tongue.say("Check that the job still makes progress; it may be waiting for that process.",
                      "请检查任务是否仍在推进，它可能正在等待该进程。");
  }
  return tongue.say("Check that the job still makes progress, and look at nvidia-smi and dmesg on the host.",
                    "请检查任务是否仍在推进，并在主机上查看 nvidia-smi 和 dmesg。");
}

std::string outcome_headline(const Run& run, Tongue tongue) {
  return tongue.say("the job {0} after {1}", "任务运行 {1}后{0}", outcome_of(run, tongue),
                    tongue.duration(run.duration));
}

}  // namespace

Bulletin forecast_bulletin(const Situation& situation) {
  const Standing& lead = situation.alerts.front();
  Bulletin bulletin = compose(situation, lead.alert.level, lead.alert.time, [&](BulletinLines& lines, Tongue tongue) {
    lines.add_figures();
    lines.add_suspects();
    add_checkpoint(situation, lines, tongue);
    lines.add_advice();
    if (situation.findings.empty() && lead.alert.level >= Level::warning && !situation.is_by_agent) {
      lines.add_action(tongue.say("The cause is not known yet. Look for it in the report in a few minutes.",
                                  "原因尚未查明，请过几分钟查看报告。"));
    }
    return alert_headline(lead.series, lead.alert, tongue);
  });
  note_figures(lead.alert, bulletin.figures);
  return bulletin;
}

Bulletin lost_bulletin(const Situation& situation) {
  const Alert& alert = situation.alerts.front().alert;
  return compose(situation, alert.level, alert.time, [](BulletinLines& lines, Tongue tongue) {
    lines.add_last_forecast();
    lines.add_suspects();
    lines.add_action(tongue.say("Check whether the job still runs. A container that is out of memory is killed whole.",
                                "请检查任务是否仍在运行。容器内存耗尽时，其中所有进程会一起被杀死。"));
    lines.add_advice();
    return tongue.say("oomcast was stopped or killed, and the job's fate is unknown",
                      "oomcast 已被停止或杀死，任务状态不明");
  });
}

Bulletin event_bulletin(const Situation& situation, const Event& event) {
  Bulletin bulletin = compose(situation, level_of(event.kind), event.time, [&](BulletinLines& lines, Tongue tongue) {
    lines.add(tongue.say("Detail: {}", "详情：{}", event.detail));
    if (event.is_fatal_oom()) lines.add_suspects();
    lines.add_action(action_for(event, tongue));
    if (event.is_fatal_oom()) lines.add_advice();
    return event_headline(event, tongue);
  });
  bulletin.event = name_of(event.kind);
  return bulletin;
}

Bulletin end_bulletin(const Situation& situation, Level level) {
  return compose(situation, level, situation.run.duration, [&](BulletinLines& lines, Tongue tongue) {
    lines.add_last_forecast();
    lines.add_suspects();
    lines.add_advice();
    return outcome_headline(situation.run, tongue);
  });
}

Bulletin death_bulletin(const Situation& situation, const std::optional<Event>& blow) {
  const Run& run = situation.run;
  Bulletin bulletin = compose(situation, Level::critical, run.duration, [&](BulletinLines& lines, Tongue tongue) {
    if (blow) lines.add(tongue.say("Detail: {}", "详情：{}", blow->detail));
    lines.add_last_forecast();
    lines.add_suspects();
    lines.add_advice();
    if (blow && blow->advice) {
      lines.add_action(action_for(*blow, tongue));
    } else if (situation.findings.empty()) {
      lines.add_action(tongue.say("No leak was traced. Ask for more memory, or use fewer workers or a smaller batch.",
                                  "没有追踪到泄漏。请申请更多内存，或减少工作进程、减小 batch。"));
    }
    lines.add_action(tongue.say("Restart from the last checkpoint.", "请从最近的检查点重启任务。"));

    std::string headline = outcome_headline(run, tongue);
    if (run.exit.oom_killed) return headline;
    if (blow || situation.alerts.empty()) return headline + tongue.say(", out of GPU memory", "，显存已耗尽");
    return headline + tongue.say(", as {} was running out", "，当时{}即将耗尽",
                                 subject_of(situation.alerts.front().series, tongue));
  });
  if (blow) bulletin.event = name_of(blow->kind);
  return bulletin;
}

Bulletin test_bulletin(const std::string& host, Moment now) {
  const auto in = [](Tongue tongue) {
    return Wording{tongue.say("this channel works", "此通道工作正常"),
                   {tongue.say("Someone ran oomcast alert test. Nothing needs doing.",
                               "有人运行了 oomcast alert test，无需处理。")}};
  };
  return {.stage = Stage::test,
          .time = now,
          .since = now,
          .host = printable(host),
          .english = in({Language::en}),
          .chinese = in({Language::zh})};
}

}  // namespace oomcast::present
