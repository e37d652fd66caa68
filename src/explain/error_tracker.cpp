#include "explain/error_tracker.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "explain/card_arithmetic.hpp"
#include "explain/patterns.hpp"

namespace oomcast::explain {
namespace {

/// Progress is counted in points. An unfinished bar earns few, because a dying job draws its bar once more.
constexpr std::int64_t bar_points = 1;
constexpr std::int64_t step_points = 3;
/// One step is enough to pass a warning or a handled error, or any error if another cause follows the step.
constexpr std::int64_t some_progress = step_points;
/// Other errors need three steps, because other ranks and wrapper scripts print a line or two after a rank has died.
constexpr std::int64_t much_progress = 3 * step_points;
/// This much passes even a raised exception. Killed ranks flush buffered steps below a traceback, but never so many.
constexpr std::int64_t plenty_of_progress = 200 * step_points;

/// A job that handles an error says so within this many lines of it.
constexpr std::int64_t lines_to_recover = 12;
/// An exception's message may begin this many lines below the exception's name.
constexpr std::int64_t lines_below_exception = 3;
/// A line may be many megabytes long, so only this much of it is used for quotes and for sizes.
constexpr std::size_t longest_text = 4096;
constexpr std::size_t most_figures_text = 16384;
/// An OOM message may span this many lines. TensorFlow's totals are the exception: they follow a dump of any length.
constexpr std::int64_t lines_of_message = 24;

/// Returns `length` bytes of `text`, starting `lead` bytes before the match of `row`.
std::string_view part_around(const Signature* row, std::string_view text, std::size_t lead, std::size_t length) {
  const std::size_t at = row != nullptr && text.size() > length ? match_position(row->match, text) : 0;
  return text.substr(at - std::min(at, lead), length);
}

/// The part of a long line that is worth quoting.
std::string_view quotable_part(const Signature* row, std::string_view text) {
  constexpr std::size_t lead = 120;
  return part_around(row, text, lead, longest_text);
}

/// A larger part is kept until it has been masked, because the masker does not recognise half a secret.
std::string kept_part(const Signature* row, std::string_view text) {
  return std::string(part_around(row, text, longest_text, 3 * longest_text));
}

void prepare_quote(LoggedError& error, const Masker& masker) {
  error.text = quotable_part(error.row, masker.text(error.text));
}

std::string_view without_rank(std::string_view text) {
  const std::size_t end = text.starts_with("[rank") ? text.find("]:") : std::string_view::npos;
  return end == std::string_view::npos ? text : text.substr(end + 2);
}

Lasts lasting(const LoggedError& error) { return error.row != nullptr ? error.row->lasts : Lasts::until_progress; }

bool is_mild(const LoggedError& error) { return error.is_handled || error.weight == Weight::warning; }

bool is_from_torch_allocator(const LoggedError& error) {
  return !error.figures.empty() && contains(error.text, "Tried to allocate");
}

}  // namespace

void ErrorTracker::mark_passed_if(const auto& is_past) {
  std::erase_if(open_, [&](const LoggedError& error) {
    if (!is_past(error)) return false;
    passed_.try_emplace(error.row, error);
    return true;
  });
}

void ErrorTracker::take(std::string_view text, std::int64_t line) {
  ++order_;
  const LineMatch match = classifier_->read(text);
  if (gathering_for_ != 0) gather_figures(text);
  std::erase_if(open_, [&](const LoggedError& each) {
    // A final summary only repeats earlier values, so it does not show that a problem is over.
    return each.row != nullptr && each.row != match.row && classifier_->ends(*each.row) && !match.is(Marker::success);
  });
  if (match.is(Marker::card) && progress_ == 0) card_line_ = text.substr(0, longest_text);

  if (match.row != nullptr || match.is(Marker::exception)) {
    add_error(match, text, line);
  } else if (match.is(Marker::failure)) {
    if (!last_failure_) last_failure_ = {.line = line, .order = order_, .text = kept_part(nullptr, text)};
    last_failure_->progress = progress_;
    last_failure_->latest = order_;
    last_error_ = order_;
  } else {
    advance(match);
  }
  // An error's own message may suggest a retry. That does not mean that the job retried.
  if (!match.is(Marker::recovery) || last_error_ == order_) return;
  for (LoggedError& each : open_) each.is_handled = each.is_handled || order_ - each.latest <= lines_to_recover;
}

void ErrorTracker::take(const GpuOom& event) {
  if (event.caught) {
    // The hook sees every error of PyTorch's allocator. If the job survived the last error, it survived them all.
    mark_passed_if(is_from_torch_allocator);
    return;
  }
  for (LoggedError& each : open_) {
    if (!each.figures.empty()) each.known_cause = event.cause;
  }
}

void ErrorTracker::add_error(const LineMatch& match, std::string_view text, std::int64_t line) {
  LoggedError fresh{.row = match.row, .line = line, .order = order_, .latest = order_, .progress = progress_};
  fresh.names_exception = match.is(Marker::exception);
  if (fresh.names_exception) last_exception_ = order_;
  fresh.is_raised = last_exception_ > 0 && order_ - last_exception_ <= lines_below_exception;
  if (match.row != nullptr) fresh.weight = match.row->weight;
  if (match.is(Marker::hedge) && lasting(fresh) == Lasts::until_progress) fresh.weight = Weight::warning;
  if (fresh.weight > Weight::warning) last_error_ = order_;
  mark_passed_if([&](const LoggedError& old) { return is_superseded(old, fresh); });

  const auto same = std::ranges::find(open_, fresh.row, &LoggedError::row);
  if (same != open_.end()) {
    same->latest = order_;
    same->is_raised = same->is_raised || fresh.is_raised;
    same->progress = progress_;
    return;
  }
  fresh.text = kept_part(fresh.row, text);
  if (fresh.row != nullptr && fresh.row->kind == full_card_kind) {
    fresh.figures = trim(quotable_part(fresh.row, fresh.text));
    if (gathering_for_ == 0 || fresh.weight == Weight::cause) gathering_for_ = order_;
  }
  open_.push_back(std::move(fresh));
}

bool ErrorTracker::is_superseded(const LoggedError& old, const LoggedError& fresh) const {
  if (old.row == fresh.row && old.weight < fresh.weight) return true;
  // A job may print errors that it catches. The sizes that matter are in the error that it raises.
  if (old.row == fresh.row && is_from_torch_allocator(old) && !old.is_raised && fresh.is_raised) return true;
  // An event from oomcast ended the previous attempt, so this error belongs to the next attempt.
  if (old.row == fresh.row && old.known_cause) return true;
  if (lasting(old) != Lasts::until_progress || fresh.weight == Weight::warning) return false;
  // An unknown error right after an attempt to recover means that the recovery failed.
  if (old.is_handled && fresh.row != nullptr) return fresh.weight > Weight::fallout;
  const bool is_another_cause = fresh.weight == Weight::cause && fresh.row != old.row;
  const bool was_earlier_attempt = last_failure_ && last_failure_->latest > old.latest;
  if (is_another_cause && fresh.row != nullptr && fresh.is_raised && was_earlier_attempt) return true;
  return progress_since(old) >= (is_another_cause ? some_progress : much_progress);
}

void ErrorTracker::advance(const LineMatch& match) {
  if (match.is(Marker::success)) last_success_ = order_;
  if (match.is(Marker::recovery) || (!match.is(Marker::bar) && !match.is(Marker::progress))) return;
  progress_ += match.is(Marker::bar) ? bar_points : step_points;
  if (last_failure_ && progress_since(*last_failure_) >= much_progress) last_failure_.reset();
  mark_passed_if([&](const LoggedError& each) {
    return lasting(each) == Lasts::until_progress &&
           progress_since(each) >= (is_mild(each) ? some_progress : plenty_of_progress);
  });
}

void ErrorTracker::gather_figures(std::string_view text) {
  const auto error = std::ranges::find(open_, gathering_for_, &LoggedError::order);
  if (error == open_.end() || error->figures.size() > most_figures_text) {
    gathering_for_ = 0;
  } else if (order_ - gathering_for_ <= lines_of_message || contains(text, "Limit:") || contains(text, "InUse:")) {
    error->figures.append(" ").append(trim(without_rank(text).substr(0, longest_text)));
  }
}

ErrorTracker::Result ErrorTracker::finish(bool has_failed) {
  has_failed = has_failed || last_failure_;
  const bool has_ended_well = last_success_ > last_error_ && !has_failed;
  mark_passed_if([&](const LoggedError& each) {
    if (lasting(each) == Lasts::always && !each.is_handled) return false;
    if (has_ended_well && last_success_ > each.order) return is_mild(each) || progress_since(each) >= much_progress;
    // Steps below a traceback prove nothing by themselves, because they may be older output that was buffered.
    return lasting(each) == Lasts::until_progress && !has_failed && !each.is_raised &&
           progress_since(each) >= much_progress;
  });
  Result end{.open = std::move(open_), .last_failure = std::move(last_failure_)};
  for (auto& [row, error] : passed_) end.passed.push_back(std::move(error));
  std::ranges::sort(end.passed, {}, &LoggedError::order);
  for (auto* const list : {&end.open, &end.passed}) {
    std::erase_if(*list,
                  [&](const LoggedError& each) { return each.row != nullptr && classifier_->rules_out(*each.row); });
    for (LoggedError& each : *list) {
      prepare_quote(each, *masker_);
      if (!each.figures.empty()) each.figures.append("\n").append(card_line_);
    }
  }
  if (end.last_failure) prepare_quote(*end.last_failure, *masker_);
  return end;
}

}  // namespace oomcast::explain
