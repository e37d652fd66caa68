#include "present/page/finding_json.hpp"

#include <map>

#include "core/text.hpp"
#include "present/advice_text.hpp"
#include "present/finding_text.hpp"
#include "present/phrases.hpp"

namespace oomcast::present::page {
namespace {

constexpr std::size_t most_page_findings = 24;
/// The name of a C++ template can fill pages.
constexpr std::size_t longest_frame_text = 240;

class FrameTable {
 public:
  std::size_t number_of(const Frame& frame) {
    const std::string name = frame.is_native() ? symbol_of(frame) : frame.function;
    const std::string place(base_name(frame.is_native() ? frame.module : frame.file));
    // Two calls from one native function are one box, as they cannot be told apart.
    const auto [known, is_new] = numbers_.try_emplace(frame_text(frame), frames_.size());
    if (is_new) {
      frames_.push_back({{"name", shortened(name, longest_frame_text)},
                         {"place", frame.is_native() ? place : fmt::format("{}:{}", place, frame.line)},
                         {"native", frame.is_native()}});
    }
    return known->second;
  }

  [[nodiscard]] const Json& frames() const { return frames_; }

 private:
  std::map<std::string, std::size_t> numbers_;
  Json frames_ = Json::array();
};

Json source_json(const SourceLines* source) {
  if (source == nullptr) return {};
  return {{"file", source->file},
          {"line", source->line},
          {"first", source->first_line},
          {"lines", source->lines},
          {"changed", source->is_newer_than_job}};
}

Json words_of(const Finding& finding, Tongue tongue) {
  Json facts = Json::array();
  for (const auto& [label, value] : facts_of(finding, tongue)) facts.push_back(Json::array({label, value}));
  Json advice = Json::array();
  for (const Advice& each : finding.advice) advice.push_back(describe(each, tongue));
  return {{"cause", capitalised(std::string(cause_phrase(finding.cause, tongue)))},
          {"subject", subject_of(finding, tongue)},
          {"share", share_text(finding, tongue)},
          {"facts", facts},
          {"advice", advice}};
}

}  // namespace

Json findings_json(const Report& report) {
  FrameTable table;
  Json findings = Json::array();
  for (const Finding& finding :
       std::span(report.findings).first(std::min(report.findings.size(), most_page_findings))) {
    Json stacks = Json::array();
    for (const auto& [frames, growth] : finding.stacks) {
      Json numbers = Json::array();
      for (const Frame& frame : frames) numbers.push_back(table.number_of(frame));
      stacks.push_back({{"frames", numbers}, {"growth", plain(growth)}});
    }
    findings.push_back({{"resource", finding.resource},
                        {"growth", plain(finding.growth)},
                        {"words", in_both([&](Tongue tongue) { return words_of(finding, tongue); })},
                        {"source", source_json(report.source_of(finding))},
                        {"stacks", stacks}});
  }
  return {{"findings", findings}, {"frames", table.frames()}};
}

}  // namespace oomcast::present::page
