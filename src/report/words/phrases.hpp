// The phrases for series, forecasts, alerts, events and runs. Every output takes its wording from here.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "base/translator.hpp"
#include "data/report.hpp"

namespace oomcast::report {

/// For the start of a sentence. A name such as `/dev/shm` stays as it is.
std::string capitalised(std::string text);

/// `python (pid 4242) outside the job`, or `processes outside the job`.
std::string neighbour_phrase(const Alert& alert, Translator translator = {});
std::string neighbour_advice(Translator translator);

/// `host memory runs out in about 31 min (26-38 min)`
std::string alert_headline(const Series& series, const Alert& alert, Translator translator);
std::string event_headline(const Event& event, Translator translator);

/// `leak`, `stable` or `too few samples`.
std::string verdict_text(Verdict verdict, Translator translator);

/// `WARNING  host memory runs out in about 31 min (26-38 min), 78% of 64 GiB, +7.7 MiB/s [rules]`
std::string describe(const Series& series, const Alert& alert, const Style& style);

/// `GPU-XID  GPU 0 reported Xid 79: ...`
std::string describe(const Event& event, const Style& style);

/// The heading for findings that are printed without an alert.
std::string cause_heading(const Finding& finding, const Style& style);

/// `leak, +7.7 MiB/s, runs out in about 31 min (26-38 min)`, `stable`, or `too few samples to judge`.
std::string describe(const Forecast& forecast, const Style& style);

/// The resource's forecast, with a caveat if memory was still rising at the end of a short run.
std::string describe(const Resource& resource, const Report& report, const Style& style);

/// `exited with status 1`, `was OOM-killed` or `is running`.
std::string ending_phrase(const Run& run, Translator translator = {});

/// `The job exited with status 1 after 12 min.`
std::string ending_sentence(const Run& run, Translator translator);

/// `50 GiB of 64 GiB (78%)`, or only the size if there is no limit.
std::string fill_text(Bytes used, std::optional<Bytes> limit, Translator translator);

/// `78% of 64 GiB`, or only the size if there is no limit.
std::string usage_of(Bytes used, std::optional<Bytes> limit);

/// `seen in 2 other jobs; rank 3 grows while 7 peers do not`. Empty if there is no such evidence.
std::string peer_evidence_text(const PeerEvidence& peer_evidence, Translator translator = {});

/// `the loop at load.py:7 has 300 items of 80 MiB, so the job needs 23.4 GiB`
std::string ceiling_text(const Ceiling& ceiling, Translator translator = {});

/// `[rules]`, or `[model, 97% sure]`.
std::string engine_of(const Forecast& forecast, Translator translator = {});

/// `1:05:09`
std::string clock_text(Seconds time);

/// Formats a time in the local time zone, with a pattern for `strftime`.
std::string local_time(std::chrono::system_clock::time_point time, const char* pattern);

/// An alert or an event, in one language.
struct TimelineEntry {
  Seconds time{};
  Tone tone = Tone::plain;
  std::string resource;  ///< Empty for an event.
  std::string label;
  std::string text;
  std::optional<Kind> kind;  ///< The kind of memory that an event is about, if any.
};

/// The report's alerts and events in order of time. If there are more than `most`, entries in the middle are dropped:
/// a quarter of the result is the earliest entries, and the rest is the latest.
std::vector<TimelineEntry> timeline_of(const Report& report, std::size_t most, Translator translator);

}  // namespace oomcast::report
