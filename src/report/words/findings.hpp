// Findings in words.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/translator.hpp"
#include "data/finding.hpp"

namespace oomcast::report {

/// With an alert, a finding other than the first needs this share of the growth.
inline constexpr double notable_share = 0.2;

std::string_view cause_phrase(Cause cause, Translator translator = {});

/// `dataset.py:56 __getitem__ > libdecord.so > av_samples_alloc`
std::string trail_of(const Finding& finding);

/// A native frame's function, or its library and offset where that is stripped.
std::string symbol_of(const Frame& frame);

/// `load (dataset.py:56)`, `av_malloc (libavutil.so)`
std::string frame_text(const Frame& frame);

/// `+7.7 MiB/s, 94% of the growth of host memory`
std::string share_text(const Finding& finding, Translator translator);

/// Where it is, what holds it, and in which process: a label and a value for each that is known.
std::vector<std::pair<std::string, std::string>> facts_of(const Finding& finding, Translator translator);

/// `Scores.rows: list, 1.2 M items, +32 k/s`
std::string holder_text(const Holder& holder);

/// The lines under an event.
std::string advice_lines(const Event& event);

/// All of a finding's advice, as one paragraph.
std::string advice_of(const Finding& finding);

/// The lines under an alert or a summary: the main findings, and the advice for the first.
std::string brief_findings(std::span<const Finding> findings);

/// Every finding with its fastest stack and its advice.
std::string full_findings(std::span<const Finding> findings);

/// One line for each stack, in the format of flame graph tools: frames between semicolons, then bytes per hour.
std::string folded_stacks(std::span<const Finding> findings);

}  // namespace oomcast::report
