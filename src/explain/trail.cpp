#include "explain/trail.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "explain/card_arithmetic.hpp"
#include "explain/patterns.hpp"

namespace oomcast::explain {
namespace {

/// Progress is counted in points. A bar that is not finished earns little, since it is drawn once more as its job dies.
constexpr std::int64_t bar_points = 1;
constexpr std::int64_t step_points = 3;
constexpr std::int64_t some_progress = step_points;
/// Other ranks and a wrapper script may print a line or two after one has died.
constexpr std::int64_t much_progress = 3 * step_points;
/// Ranks that are killed flush their buffers, but not this much.
constexpr std::int64_t plenty_of_progress = 200 * step_points;

/// A job that handles an error says so within this many lines of it.
constexpr std::int64_t lines_to_recover = 12;
/// An exception's message may begin so many lines below its name.
constexpr std::int64_t lines_below_exception = 3;
constexpr std::size_t longest_text = 4096;
constexpr std::size_t most_figures_text = 16384;
/// A message may be wrapped over so many lines. TensorFlow's totals come after a dump of any length.
constexpr std::int64_t lines_of_message = 24;

/// `length` bytes of `text`, from `lead` before what `row` matches.
std::string_view part_around(const Signature* row, std::string_view text, std::size_t lead, std::size_t length) {
  const std::size_t at = row != nullptr && text.size() > length ? place_of_match(row->match, text) : 0;
  return text.substr(at - std::min(at, lead), length);
}

/// As much of a long line as is worth quoting.
std::string_view telling_part(const Signature* row, std::string_view text) {
  constexpr std::size_t lead = 120;
  return part_around(row, text, lead, longest_text);
}

/// More than that is kept until it has been masked, since half a secret is not recognised.
std::string kept_part(const Signature* row, std::string_view text) {
  return std::string(part_around(row, text, longest_text, 3 * longest_text));
}

void prepare_quote(Sighting& sighting, const Masker& masker) {
  const std::string masked = masker.text(sighting.text);
  sighting.text = telling_part(sighting.row, masked);
}

std::string_view without_rank(std::string_view text) {
  const std::size_t end = text.starts_with("[rank") ? text.find("]:") : std::string_view::npos;
  return end == std::string_view::npos ? text : text.substr(end + 2);
}

Lasts lasting(const Sighting& sighting) {
  return sighting.row != nullptr ? sighting.row->lasts : Lasts::until_progress;
}

bool is_mild(const Sighting& sighting) { return sighting.is_handled || sighting.weight == Weight::warning; }

bool is_of_allocator(const Sighting& sighting) {
  return !sighting.figures.empty() && contains(sighting.text, "Tried to allocate");
}

}  // namespace

void Trail::pass_if(const auto& is_past) {
  std::erase_if(open_, [&](const Sighting& sighting) {
    if (!is_past(sighting)) return false;
    passed_.try_emplace(sighting.row, sighting);
    return true;
  });
}

void Trail::take(std::string_view text, std::int64_t line) {
  ++order_;
  const LineSense sense = classifier_->read(text);
  if (gathering_for_ != 0) gather_figures(text);
  std::erase_if(open_, [&](const Sighting& each) {
    // A closing summary repeats what was, and ends nothing.
    return each.row != nullptr && each.row != sense.row && classifier_->ends(*each.row) && !sense.is(Marker::success);
  });
  if (sense.is(Marker::card) && progress_ == 0) card_ = text.substr(0, longest_text);

  if (sense.row != nullptr || sense.is(Marker::exception)) {
    sight(sense, text, line);
  } else if (sense.is(Marker::failure)) {
    if (!last_failure_) last_failure_ = {.line = line, .order = order_, .text = kept_part(nullptr, text)};
    last_failure_->progress = progress_;
    last_failure_->latest = order_;
    last_trouble_ = order_;
  } else {
    advance(sense);
  }
  // An error's own message may advise to try again.
  if (!sense.is(Marker::recovery) || last_trouble_ == order_) return;
  for (Sighting& each : open_) each.is_handled = each.is_handled || order_ - each.latest <= lines_to_recover;
}

void Trail::take(const GpuOom& event) {
  if (event.caught) {
    // The hook hears of every error of PyTorch's allocator, so a job that went on after the last got past them all.
    pass_if(is_of_allocator);
    return;
  }
  for (Sighting& each : open_) {
    if (!each.figures.empty()) each.known_cause = event.cause;
  }
}

void Trail::sight(const LineSense& sense, std::string_view text, std::int64_t line) {
  Sighting fresh{.row = sense.row, .line = line, .order = order_, .latest = order_, .progress = progress_};
  fresh.names_exception = sense.is(Marker::exception);
  if (fresh.names_exception) last_exception_ = order_;
  fresh.is_raised = last_exception_ > 0 && order_ - last_exception_ <= lines_below_exception;
  if (sense.row != nullptr) fresh.weight = sense.row->weight;
  if (sense.is(Marker::hedge) && lasting(fresh) == Lasts::until_progress) fresh.weight = Weight::warning;
  if (fresh.weight > Weight::warning) last_trouble_ = order_;
  pass_if([&](const Sighting& old) { return is_superseded(old, fresh); });

  const auto same = std::ranges::find(open_, fresh.row, &Sighting::row);
  if (same != open_.end()) {
    same->latest = order_;
    same->is_raised = same->is_raised || fresh.is_raised;
    same->progress = progress_;
    return;
  }
  fresh.text = kept_part(fresh.row, text);
  if (fresh.row != nullptr && fresh.row->kind == full_card_kind) {
    fresh.figures = trim(telling_part(fresh.row, fresh.text));
    if (gathering_for_ == 0 || fresh.weight == Weight::cause) gathering_for_ = order_;
  }
  open_.push_back(std::move(fresh));
}

bool Trail::is_superseded(const Sighting& old, const Sighting& fresh) const {
  if (old.row == fresh.row && old.weight < fresh.weight) return true;
  // A job prints the errors that it catches. The one that it raises has the figures that count.
  if (old.row == fresh.row && is_of_allocator(old) && !old.is_raised && fresh.is_raised) return true;
  // oomcast's event has ended an attempt, and this error is the next one's.
  if (old.row == fresh.row && old.known_cause) return true;
  if (lasting(old) != Lasts::until_progress || fresh.weight == Weight::warning) return false;
  // An unknown error straight after an attempt to recover is that attempt failing.
  if (old.is_handled && fresh.row != nullptr) return fresh.weight > Weight::fallout;
  const bool is_another_cause = fresh.weight == Weight::cause && fresh.row != old.row;
  const bool was_earlier_attempt = last_failure_ && last_failure_->latest > old.latest;
  if (is_another_cause && fresh.row != nullptr && fresh.is_raised && was_earlier_attempt) return true;
  return progress_since(old) >= (is_another_cause ? some_progress : much_progress);
}

void Trail::advance(const LineSense& sense) {
  if (sense.is(Marker::success)) last_success_ = order_;
  if (sense.is(Marker::recovery) || (!sense.is(Marker::bar) && !sense.is(Marker::progress))) return;
  progress_ += sense.is(Marker::bar) ? bar_points : step_points;
  if (last_failure_ && progress_since(*last_failure_) >= much_progress) last_failure_.reset();
  pass_if([&](const Sighting& each) {
    return lasting(each) == Lasts::until_progress &&
           progress_since(each) >= (is_mild(each) ? some_progress : plenty_of_progress);
  });
}

void Trail::gather_figures(std::string_view text) {
  const auto sighting = std::ranges::find(open_, gathering_for_, &Sighting::order);
  if (sighting == open_.end() || sighting->figures.size() > most_figures_text) {
    gathering_for_ = 0;
  } else if (order_ - gathering_for_ <= lines_of_message || contains(text, "Limit:") || contains(text, "InUse:")) {
    sighting->figures.append(" ").append(trim(without_rank(text).substr(0, longest_text)));
  }
}

Trail::End Trail::finish(bool has_failed) {
  has_failed = has_failed || last_failure_;
  const bool has_ended_well = last_success_ > last_trouble_ && !has_failed;
  pass_if([&](const Sighting& each) {
    if (lasting(each) == Lasts::always && !each.is_handled) return false;
    if (has_ended_well && last_success_ > each.order) return is_mild(each) || progress_since(each) >= much_progress;
    // Steps below a traceback prove nothing by themselves: they may have waited in a buffer since before it.
    return lasting(each) == Lasts::until_progress && !has_failed && !each.is_raised &&
           progress_since(each) >= much_progress;
  });
  End end{.open = std::move(open_), .last_failure = std::move(last_failure_)};
  for (auto& [row, sighting] : passed_) end.passed.push_back(std::move(sighting));
  std::ranges::sort(end.passed, {}, &Sighting::order);
  for (auto* const list : {&end.open, &end.passed}) {
    std::erase_if(*list,
                  [&](const Sighting& each) { return each.row != nullptr && classifier_->rules_out(*each.row); });
    for (Sighting& each : *list) {
      prepare_quote(each, *masker_);
      if (!each.figures.empty()) each.figures.append("\n").append(card_);
    }
  }
  if (end.last_failure) prepare_quote(*end.last_failure, *masker_);
  return end;
}

}  // namespace oomcast::explain
