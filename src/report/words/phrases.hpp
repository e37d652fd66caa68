// The pieces of sentences that live messages and reports share.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/terminal.hpp"
#include "base/translator.hpp"
#include "data/report.hpp"

namespace oomcast::report {

/// What a series measures: `host memory`, `/dev/shm`, `GPU 0 memory`.
std::string subject_of(const Series& series, Translator translator = {});
std::string subject_of(const Finding& finding, Translator translator = {});

/// For the start of a sentence. A name such as `/dev/shm` stays as it is.
std::string capitalised(std::string text);

/// `host memory runs out in about 31 min (26-38 min)`
std::string alert_headline(const Series& series, const Alert& alert, Translator translator);
std::string event_headline(const Event& event, Translator translator);

/// `leak`, `stable`, `too few samples`.
std::string verdict_text(Verdict verdict, Translator translator);

/// `WARNING  host memory runs out in about 31 min (26-38 min), 78% of 64 GiB, +7.7 MiB/s [rules]`
std::string describe(const Series& series, const Alert& alert, const Style& style);

/// `GPU-XID  GPU 0 reported Xid 79: ...`
std::string describe(const Event& event, const Style& style);

/// What stands above findings that come with no alert.
std::string cause_heading(const Finding& finding, const Style& style);

/// `leak, +7.7 MiB/s, runs out in about 31 min (26-38 min)`, `stable`, or `too few samples to judge`.
std::string describe(const Forecast& forecast, const Style& style);
/// Its forecast, with a caveat if a brief run has ended rising.
std::string describe(const Resource& resource, const Report& report, const Style& style);

/// `exited with status 1`, `was killed for lack of memory`, `is running`.
std::string outcome_of(const Run& run, Translator translator = {});

/// `The job exited with status 1 after 12 min.`
std::string ending_of(const Run& run, Translator translator);

/// `50 GiB of 64 GiB (78%)`, or just the size where there is no limit.
std::string fill_text(Bytes used, std::optional<Bytes> limit, Translator translator);

/// `78% of 64 GiB`, or just the size where there is no limit.
std::string usage_of(Bytes used, std::optional<Bytes> limit);

/// `seen in 2 other jobs; rank 3 grows unlike 7 peers`. Empty if there is nothing to say.
std::string company_text(const PeerEvidence& peer_evidence, Translator translator = {});

/// `[rules]`, or `[model, 97% sure]`.
std::string engine_of(const Forecast& forecast, Translator translator = {});

/// `1:05:09`
std::string clock_text(Seconds time);

/// In the local time zone. `pattern` is strftime's.
std::string local_time(std::chrono::system_clock::time_point time, const char* pattern);

Tone tone_of(Level level);

}  // namespace oomcast::report
