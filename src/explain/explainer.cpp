#include "explain/explainer.hpp"

#include "base/text.hpp"
#include "explain/plain_text.hpp"
#include "explain/verdict.hpp"
#include "logs/text_file.hpp"

namespace oomcast::explain {
namespace {

/// A job may print a whole tensor or dataset on one line.
constexpr std::size_t longest_line_in_mib = 64;

/// The log of a job under `oomcast run` also has oomcast's own lines, which speak of the same troubles.
class OwnLines {
 public:
  bool include(std::string_view line) {
    constexpr std::string_view name = "oomcast";
    const std::string_view rest = line.substr(line.starts_with(name) ? name.size() : line.size());
    const bool begins =
        rest.starts_with(": ") || (rest.size() > 3 && rest[0] == ' ' && is_digit(rest[1]) && rest[3] == ':');
    is_within_ = begins || (is_within_ && line.starts_with("  "));
    return is_within_;
  }

 private:
  bool is_within_ = false;
};

}  // namespace

Explanation Explainer::explain(logs::Input log, bool has_failed, std::optional<GpuOom> event) {
  logs::require_text(log);
  logs::LineReader lines(std::move(log), longest_line_in_mib);
  Trail trail(classifier_, masker_);
  OwnLines own_lines;
  std::string room;
  while (const auto line = lines.next()) {
    const std::string_view text = plain_text(line->text, room);
    if (text.empty()) continue;
    if (own_lines.include(text)) {
      if (const auto remarked = gpu_oom_remarked_in(text)) trail.take(*remarked);
      continue;
    }
    if (!is_folded(text)) {
      trail.take(text, line->lf_number);
      continue;
    }
    for (const std::string& part : unfolded(text)) trail.take(part, line->lf_number);
  }
  if (event) trail.take(*event);
  return verdict_on(trail.finish(has_failed), signatures_);
}

}  // namespace oomcast::explain
