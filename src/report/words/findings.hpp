// The text for findings and their advice.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/translator.hpp"
#include "data/finding.hpp"
#include "diagnose/advice_rules.hpp"

namespace oomcast::report {

/// An alert lists a finding other than the first only if it has this share of the growth, so that the alert stays
/// short.
inline constexpr double notable_share = 0.2;

// The words for causes and advice come from diagnose/advice.toml.
using diagnose::cause_phrase;
using diagnose::describe;

/// `dataset.py:56 __getitem__ > libdecord.so > av_samples_alloc`
std::string call_path_of(const Finding& finding);

/// A native frame's function, or its library and offset if the library is stripped.
std::string symbol_of(const Frame& frame);

/// `load (dataset.py:56)` or `av_malloc (libavutil.so)`.
std::string frame_text(const Frame& frame);

/// `+7.7 MiB/s, 94% of the growth of host memory`
std::string share_text(const Finding& finding, Translator translator);

/// A label and a value for each known detail of a finding: its line, its holder, its process and so on.
std::vector<std::pair<std::string, std::string>> facts_of(const Finding& finding, Translator translator);

/// `Scores.rows: list, 1.2 M items, +32 k/s`
std::string holder_text(const Holder& holder);

/// The lines of advice to print under an event. Empty if the event has no advice.
std::string advice_lines(const Event& event);

/// All of a finding's advice, as one paragraph.
std::string advice_of(const Finding& finding);

/// The lines under an alert or a summary: the main findings, and the advice for the first.
std::string brief_findings(std::span<const Finding> findings);

/// Every finding with its fastest growing stack and its advice.
std::string full_findings(std::span<const Finding> findings);

}  // namespace oomcast::report
