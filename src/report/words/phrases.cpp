#include "report/words/phrases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <ctime>

#include "base/text.hpp"
#include "base/units.hpp"
#include "data/outcome.hpp"

namespace oomcast::report {
namespace {

std::string heading(std::string_view name, Tone tone, const Style& style) {
  constexpr std::size_t width = 8;
  std::string upper(name);
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return style.paint(tone, upper) + std::string(width - std::min(width, upper.size()) + 1, ' ');
}

std::string runs_out(const TimeLeft& left, Translator translator = {}) {
  if (left.expected < 1s) return translator.say("runs out at any moment", "随时可能耗尽");
  return translator.say("runs out in about {} ({})", "约 {}后耗尽（{}）", translator.duration(left.expected),
                        translator.range(left.low, left.high));
}

std::string growing_processes(const Alert& alert) {
  std::string pids;
  for (const SeriesId& part : alert.suspects)
    pids.append(pids.empty() ? "" : ", ").append(std::to_string(part.pid.value_or(0)));
  return pids.empty() ? "" : fmt::format(", in pid{} {}", alert.suspects.size() > 1 ? "s" : "", pids);
}

/// `; +200 MiB per step since step 3, full at step 410`
std::string in_steps(const Forecast& forecast) {
  if (!forecast.steps) return {};
  const StepForecast& steps = *forecast.steps;
  return fmt::format("; +{} per step since step {}{}", format_size(steps.growth), steps.began,
                     steps.runs_out ? fmt::format(", full at step {}", *steps.runs_out) : "");
}

/// The growth per step, its ceiling, and the comparison with other jobs.
std::string details_of(const Forecast& forecast) {
  return in_steps(forecast) + (forecast.ceiling ? "; " + ceiling_text(*forecast.ceiling) : "") +
         (forecast.peer_evidence.is_informative() ? "; " + peer_evidence_text(forecast.peer_evidence) : "");
}

Tone tone_of(Level level) {
  static constexpr std::array tones{Tone::good, Tone::plain, Tone::warning, Tone::bad};
  return tones.at(static_cast<std::size_t>(level));
}

Tone tone_of(const Event& event) { return event.is_intervention() || event.was_caught() ? Tone::warning : Tone::bad; }

std::string level_text(Level level, Translator translator) {
  static constexpr std::array chinese = name_list("已解除", "提示", "警告", "严重");
  return std::string(translator.language == Language::zh ? chinese.at(static_cast<std::size_t>(level))
                                                         : name_of(level));
}

TimelineEntry timeline_entry(const Series& series, const Alert& alert, Translator translator) {
  std::string text = translator.say("{}, at {}", "{}，用量 {}", alert_headline(series, alert, translator),
                                    fill_text(alert.used, alert.limit, translator));
  if (alert.reason == Reason::neighbour) text = alert_headline(series, alert, translator);
  if (const auto& growth = alert.forecast.growth; growth && alert.level != Level::resolved)
    text += translator.say(", {}", "，{}", format_rate(*growth));
  return {alert.time, tone_of(alert.level), series.id.name(), level_text(alert.level, translator), capitalised(text)};
}

TimelineEntry timeline_entry(const Event& event, Translator translator) {
  // The detail exists only in English. It includes everything that the headline says.
  const bool needs_headline =
      event.detail.empty() || (translator.language != Language::en && event.kind != EventKind::rescue);
  std::string text = needs_headline ? event_headline(event, translator) : "";
  if (!event.detail.empty()) text += (text.empty() ? "" : translator.say(": ", "：")) + event.detail;
  TimelineEntry entry{event.time, tone_of(event), "", std::string(name_of(event.kind)), text};
  if (!event.is_intervention()) entry.kind = event.kind == EventKind::oom_kill ? Kind::host : Kind::gpu;
  return entry;
}

}  // namespace

std::string capitalised(std::string text) {
  if (!text.empty() && is_letter(text.front()))
    text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

std::string neighbour_phrase(const Alert& alert, Translator translator) {
  if (!alert.neighbour) return translator.say("processes outside the job", "任务之外的进程");
  return translator.say("{} (pid {}) outside the job", "任务之外的进程 {}（pid {}）", printable(alert.neighbour->name),
                        alert.neighbour->pid);
}

std::string neighbour_advice(Translator translator) {
  return translator.say(
      "Stop or limit what grows outside the job, or move the job to where it has the memory to itself.",
      "请停止或限制任务之外正在增长的进程，或把任务迁移到不与其他进程争用内存的地方。");
}

std::string alert_headline(const Series& series, const Alert& alert, Translator translator) {
  const std::string subject = series.id.title(translator);
  const auto& left = alert.forecast.time_left;
  if (alert.reason == Reason::neighbour) {
    const std::string neighbour = neighbour_phrase(alert, translator);
    if (alert.level == Level::resolved || !left)
      return translator.say("{0} is no longer being used up by {1}", "{1}不再继续占用{0}", subject, neighbour);
    return translator.say("{} {}, because of {}", "{}{}，原因是{}", subject, runs_out(*left, translator), neighbour);
  }
  if (alert.level == Level::resolved) return translator.say("{} has stopped growing", "{}已停止增长", subject);
  if (!left || alert.job_ends_first)
    return translator.say("{} grows, but is not about to run out", "{}在增长，但暂时不会耗尽", subject);
  return translator.say("{} {}", "{}{}", subject, runs_out(*left, translator));
}

std::string event_headline(const Event& event, Translator translator) {
  switch (event.kind) {
    case EventKind::oom_kill:
      return translator.say("a process was killed for lack of memory", "有进程因内存不足被杀死");
    case EventKind::gpu_xid: return translator.say("a GPU reported an Xid error", "GPU 报告了 Xid 错误");
    case EventKind::gpu_ecc:
      return translator.say("a GPU had an uncorrected ECC error", "GPU 发生了无法纠正的 ECC 错误");
    case EventKind::gpu_lost: return translator.say("a GPU is lost", "GPU 掉卡");
    case EventKind::gpu_unresponsive: return translator.say("the GPU driver does not answer", "GPU 驱动没有响应");
    case EventKind::gpu_oom:
      if (event.was_caught())
        return translator.say("the job caught an out-of-memory error", "任务捕获了一次显存不足错误");
      return translator.say("the job ran out of GPU memory", "任务的显存已耗尽");
    case EventKind::gpu_stray_context:
      return translator.say("a process holds memory on a GPU that it does not use", "有进程占用了它并不使用的 GPU");
    case EventKind::gpu_left_behind:
      return translator.say("a process that was left behind holds GPU memory", "有残留进程仍占用显存");
    case EventKind::rescue: return translator.say("asking for a checkpoint: {}", "请求保存检查点：{}", event.detail);
    case EventKind::stopped:
      return translator.say("oomcast stopped the training, because memory was about to run out",
                            "内存即将耗尽，oomcast 已停止训练");
  }
  return {};
}

std::string verdict_text(Verdict verdict, Translator translator) {
  if (verdict == Verdict::unknown) return translator.say("too short to judge", "时间太短，无法判断");
  return verdict == Verdict::leak ? translator.say("leak", "泄漏") : translator.say("stable", "稳定");
}

std::string fill_text(Bytes used, std::optional<Bytes> limit, Translator translator) {
  if (!limit || *limit <= Bytes()) return format_size(used);
  const double percent = 100 * (used / *limit);
  return translator.say("{} of {} ({:.{}f}%)", "{} / {}（{:.{}f}%）", format_size(used), format_size(*limit), percent,
                        percent < 0.95 ? 1 : 0);
}

std::string usage_of(Bytes used, std::optional<Bytes> limit) {
  if (!limit || *limit <= Bytes()) return format_size(used);
  return fmt::format("{:.0f}% of {}", 100 * (used / *limit), format_size(*limit));
}

std::string peer_evidence_text(const PeerEvidence& peer_evidence, Translator translator) {
  std::string text;
  if (peer_evidence.seen_in > 0) {
    text = translator.say("seen in {0} other job{1}", "另有 {0} 个任务出现过同样的泄漏{1:.0}", peer_evidence.seen_in,
                          peer_evidence.seen_in > 1 ? "s" : "");
  }
  if (peer_evidence.steady_peers == 0) return text;
  if (!text.empty()) text += translator.say("; ", "；");
  if (peer_evidence.odd_rank) text += translator.say("rank {} ", "rank {} ", *peer_evidence.odd_rank);
  return text + translator.say("grows while {} peers do not", "在增长，而其余 {} 个没有", peer_evidence.steady_peers);
}

std::string ceiling_text(const Ceiling& ceiling, Translator translator) {
  const std::string item = format_size(ceiling.item_size);
  const std::string all = format_size(Bytes(static_cast<double>(ceiling.items)));
  std::string subject;
  switch (ceiling.kind) {
    case BoundKind::loop:
      subject = translator.say("the loop at {} has {} items of {}", "{} 处的循环共 {} 项，每项 {}", ceiling.name,
                               ceiling.items, item);
      break;
    case BoundKind::file:
      subject = translator.say("the loop at {} reads a file of {}", "{} 处的循环读取一个 {} 的文件", ceiling.name, all);
      break;
    case BoundKind::steps:
      subject = translator.say("training ends at step {}", "训练在第 {} 步结束", ceiling.items);
      break;
    case BoundKind::container:
      subject = translator.say("the container {} holds up to {} items of {}", "{} 最多容纳 {} 项，每项 {}",
                               ceiling.name, ceiling.items, item);
      break;
    case BoundKind::block: subject = translator.say("an array of {} is being filled", "正在填充一个 {} 的数组", all);
  }
  const std::string usage = format_size(ceiling.usage);
  return ceiling.fits ? translator.say("{}, so the growth ends at {}", "{}，因此增长到 {} 为止", subject, usage)
                      : translator.say("{}, so the job needs {}", "{}，因此任务需要 {}", subject, usage);
}

std::string engine_of(const Forecast& forecast, Translator translator) {
  if (forecast.engine == Engine::rules) return translator.say("[rules]", "[规则]");
  if (!forecast.confidence) return translator.say("[model]", "[模型]");
  return translator.say("[model, {:.0f}% sure]", "[模型，置信度 {:.0f}%]",
                        std::min(99.0, std::floor(100 * *forecast.confidence)));
}

std::string clock_text(Seconds time) {
  const auto seconds = std::llround(std::abs(time.count()));
  return fmt::format("{}{}:{:02}:{:02}", time < 0s ? "-" : "", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string describe(const Series& series, const Alert& alert, const Style& style) {
  const std::string start = heading(name_of(alert.level), tone_of(alert.level), style) + series.id.title();
  const std::string usage = usage_of(alert.used, alert.limit);
  const Forecast& forecast = alert.forecast;
  if (alert.reason == Reason::neighbour) {
    std::string text = heading(name_of(alert.level), tone_of(alert.level), style) + alert_headline(series, alert, {});
    if (alert.level == Level::resolved || !forecast.growth) return text;
    return fmt::format("{}, {}; the job uses {} {}", text, format_rate(*forecast.growth), usage, engine_of(forecast));
  }
  if (alert.level == Level::resolved || !forecast.growth)
    return fmt::format("{} has stopped growing, at {}", start, usage);

  const std::string figures = fmt::format("{}, {}{}", usage, format_rate(*forecast.growth), growing_processes(alert));
  if (alert.level > Level::info && forecast.time_left) {
    return fmt::format("{} {}, {}{} {}", start, runs_out(*forecast.time_left), figures, details_of(forecast),
                       engine_of(forecast));
  }
  std::string text = fmt::format("{} has grown for {}: {}", start, format_duration(forecast.lasted), figures);
  if (forecast.time_left && !(forecast.ceiling && forecast.ceiling->fits))
    text += fmt::format("; at this rate it is full in {}", format_duration(forecast.time_left->expected));
  return text + (alert.job_ends_first && !forecast.ceiling ? ", after the job is due to end" : "") +
         details_of(forecast) + " " + engine_of(forecast);
}

std::string describe(const Event& event, const Style& style) {
  return heading(name_of(event.kind), tone_of(event), style) + event.detail;
}

std::string cause_heading(const Finding& finding, const Style& style) {
  return heading("cause", Tone::plain, style) + fmt::format("why {} grows:", finding.resource.title());
}

std::string describe(const Forecast& forecast, const Style& style) {
  if (forecast.is_withheld()) return "too short to judge";
  if (forecast.verdict == Verdict::unknown) return "too few samples to judge";
  if (forecast.verdict == Verdict::stable || !forecast.growth)
    return style.paint(Tone::good, "stable") + (forecast.ceiling ? "; " + ceiling_text(*forecast.ceiling) : "");
  const std::string text =
      fmt::format("{}{}, {}", style.paint(Tone::bad, "leak"), forecast.may_be_results() ? " or collected results" : "",
                  format_rate(*forecast.growth));
  const bool ends_first = forecast.ceiling && forecast.ceiling->fits;
  return text + (ends_first ? ", which ends before memory does" : "") +
         (forecast.time_left && !ends_first ? ", " + runs_out(*forecast.time_left) : "") + details_of(forecast);
}

std::string describe(const Resource& resource, const Report& report, const Style& style) {
  const auto rise = early_rise(report, resource);
  return rise ? fmt::format("too short to judge, and rising {}", format_rate(*rise))
              : describe(resource.forecast, style);
}

std::string ending_phrase(const Run& run, Translator translator) {
  if (run.state == RunState::running) return translator.say("is running", "仍在运行");
  if (run.state == RunState::detached)
    return translator.say("was still running when watching stopped", "在监视停止时仍在运行");
  if (run.state == RunState::interrupted)
    return translator.say("was still running when its watcher was killed", "在监视进程被杀死时仍在运行");
  if (run.exit.oom_killed) return translator.say("was OOM-killed", "因内存不足被杀死");
  if (const auto signal = run.exit.signal)
    return translator.say("was ended by signal {} ({})", "被信号 {}（{}）终止", *signal, ::strsignal(*signal));
  if (run.exit.code) return translator.say("exited with status {}", "退出，退出码 {}", *run.exit.code);
  return translator.say("ended", "结束");
}

std::string ending_sentence(const Run& run, Translator translator) {
  const std::string lasted = translator.duration(run.duration);
  if (run.state == RunState::running) return translator.say("The job has run for {}.", "任务已运行 {}。", lasted);
  return translator.say("The job {0} after {1}.", "任务运行 {1}后{0}。", ending_phrase(run, translator), lasted);
}

std::string local_time(std::chrono::system_clock::time_point time, const char* pattern) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  ::localtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

std::vector<TimelineEntry> timeline_of(const Report& report, std::size_t most, Translator translator) {
  std::vector<TimelineEntry> all;
  for (const Resource& resource : report.resources) {
    for (const Alert& alert : resource.alerts) all.push_back(timeline_entry(resource.series, alert, translator));
  }
  for (const Event& event : report.events) all.push_back(timeline_entry(event, translator));
  std::ranges::stable_sort(all, {}, &TimelineEntry::time);
  if (all.size() > most) {
    const auto first_dropped = all.begin() + static_cast<std::ptrdiff_t>(most / 4);
    all.erase(first_dropped, first_dropped + static_cast<std::ptrdiff_t>(all.size() - most));
  }
  return all;
}

}  // namespace oomcast::report
