#include "ingest/columns/records.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace oomcast::ingest {

const Meaning& Records::set(const std::string& key, std::optional<double> number) {
  constexpr std::size_t longest_key = 512;
  static const Meaning nothing{.role = Role::unrelated};
  if (key.size() > longest_key) return nothing;
  // Records mostly bring their keys in the same order.
  if (++last_ < columns_.size() && columns_[last_].name == key) {
    values_[last_] = number;
    return columns_[last_].meaning;
  }
  const auto [place, is_new] = places_.try_emplace(key, columns_.size());
  if (is_new) {
    if (columns_.size() == Panel::most_columns)
      throw feed_->remarks().error(
          fmt::format("has more than {} keys; cut it down to those of interest", Panel::most_columns));
    columns_.push_back({key, meaning_of(key)});
    values_.emplace_back();
    const Role role = columns_.back().meaning.role;
    if (role != Role::unrelated || !feed_->options().usage.empty()) panel_.reset();
  }
  last_ = place->second;
  values_[last_] = number;
  return columns_[last_].meaning;
}

const Panel& Records::panel() {
  if (panel_) return *panel_;
  dials_ = {};
  return panel_.emplace(columns_, feed_->options());
}

bool Records::has_usage() {
  const Panel& plan = panel();
  return std::ranges::any_of(plan.needed(), [&](std::size_t column) {
    return values_[column] && plan.columns()[column].meaning.role == Role::usage;
  });
}

bool Records::feed(Seconds stamp, std::int64_t line) {
  const Panel& plan = panel();
  for (const std::size_t column : plan.needed()) {
    const auto& unit = plan.columns()[column].meaning.unit;
    if (auto& value = values_[column]; value && unit && !unit->is_percent()) *value *= unit->size.count();
  }
  const bool has_sample = plan.feed_row(values_, dials_, {.stamp = stamp, .line = line}, *feed_);
  if (has_sample) feed_->remarks().count_row();
  discard();
  return has_sample;
}

void Records::discard() { std::ranges::fill(values_, std::nullopt); }

void Records::finish() {
  if (columns_.empty()) return;
  if (panel().is_empty()) throw feed_->remarks().error(panel().complaint());
  for (std::string& notice : panel().notices()) feed_->remarks().note(std::move(notice));
}

}  // namespace oomcast::ingest
