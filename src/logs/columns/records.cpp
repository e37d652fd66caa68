#include "logs/columns/records.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace oomcast::logs {

const Meaning& Records::set(const std::string& key, std::optional<double> number) {
  constexpr std::size_t longest_key = 512;
  static const Meaning nothing{.role = Role::unrelated};
  if (key.size() > longest_key) return nothing;
  // Records mostly bring their keys in the same order.
  ++last_;
  if (last_ < columns_.size() && columns_[last_].name == key) {
    values_[last_] = number;
    return columns_[last_].meaning;
  }
  const auto [place, is_new] = places_.try_emplace(key, columns_.size());
  if (is_new) add_key(key);
  last_ = place->second;
  values_[last_] = number;
  return columns_[last_].meaning;
}

void Records::add_key(const std::string& key) {
  if (columns_.size() == Panel::most_columns) {
    throw feed_->remarks().error(
        fmt::format("has more than {} keys; cut it down to those of interest", Panel::most_columns));
  }
  const Meaning& meaning = columns_.emplace_back(Column{key, meaning_of(key)}).meaning;
  values_.emplace_back();
  const LogOptions& options = feed_->options();
  const bool may_count = meaning.role == Role::unknown ? options.unit || meaning.unit : meaning.role != Role::unrelated;
  if (may_count || !options.usage.empty()) panel_.reset();
}

const Panel& Records::panel() {
  constexpr int most_plans = 128;
  if (panel_) return *panel_;
  if (++plans_ > most_plans) {
    throw feed_->remarks().error(
        fmt::format("has more than {} records that bring new keys; cut it down to those of interest", most_plans));
  }
  dials_.clear();
  return panel_.emplace(columns_, feed_->options());
}

bool Records::has_usage() {
  const Panel& plan = panel();
  return std::ranges::any_of(plan.needed(), [&](std::size_t column) {
    return values_[column] && plan.columns()[column].meaning.role == Role::usage;
  });
}

bool Records::feed(Seconds stamp, std::int64_t line, const RowSubject& subject) {
  const Panel& plan = panel();
  for (const std::size_t column : plan.needed()) {
    const auto& unit = plan.columns()[column].meaning.unit;
    if (auto& value = values_[column]; value && unit && !unit->is_percent()) *value *= unit->size.count();
  }
  const auto [place, is_new] = dials_.try_emplace({subject.gpu, subject.qualifier});
  if (dials_.size() > Feed::most_series) throw feed_->too_many_series();
  if (is_new) place->second.subject = subject;
  if (is_new && subject.gpu && !plan.has_gpu()) place->second.subject.qualifier += fmt::format("gpu {}", *subject.gpu);
  const bool has_sample = plan.feed_row(values_, place->second, {.stamp = stamp, .line = line}, *feed_);
  if (has_sample) feed_->remarks().count_row();
  discard();
  return has_sample;
}

void Records::discard() { std::ranges::fill(values_, std::nullopt); }

void Records::finish() {
  if (columns_.empty()) return;
  if (panel().is_empty()) throw feed_->remarks().error(Panel(columns_, feed_->options()).complaint());
  for (std::string& notice : panel().notices()) feed_->remarks().note(std::move(notice));
}

}  // namespace oomcast::logs
