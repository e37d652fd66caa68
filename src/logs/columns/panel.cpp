#include "logs/columns/panel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

bool is_percentage(const Meaning& meaning) { return meaning.unit && meaning.unit->is_percent(); }
bool is_in_bytes(const Meaning& meaning) { return meaning.unit && !meaning.unit->is_percent(); }

bool is_same_memory(const Meaning& one, const Meaning& other) {
  return one.kind == other.kind && one.gpu == other.gpu && one.group == other.group;
}

/// Of several columns for the same memory, only those of the best standing are read.
auto standing(const Meaning& meaning) {
  return std::tuple(meaning.unit.has_value(), !meaning.is_fallback, is_in_bytes(meaning));
}

std::optional<double> value_in(const Values& values, std::optional<std::size_t> column) {
  return column ? values[*column] : std::nullopt;
}

std::string names_of(const std::vector<Column>& columns) {
  constexpr std::size_t most_shown = 8;
  std::string names;
  for (const Column& column : std::span(columns).first(std::min(most_shown, columns.size())))
    names += (names.empty() ? "" : ", ") + excerpt(column.name);
  return columns.size() > most_shown ? names + ", ..." : names;
}

}  // namespace

bool is_named(const Column& column, std::string_view choice) {
  const std::string name = lowercase(column.name);
  const std::string wanted = lowercase(choice);
  return name == wanted || trim(name.substr(0, name.find_first_of("[("))) == wanted;
}

bool is_used_bytes(const Column& column) {
  std::string letters = lowercase(column.name);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters == "usedbytes";
}

Panel::Panel(std::vector<Column> columns, const LogOptions& options) : columns_(std::move(columns)) {
  choose_usage(options);
  const std::vector<Column> as_named = columns_;
  settle_kinds(options);
  if (options.unit) apply_unit(*options.unit);
  for (std::size_t i = 0; i < columns_.size() && gauges_.size() <= Feed::most_series; ++i) {
    const Meaning& meaning = columns_[i].meaning;
    const auto is_better = [&](const Column& other) {
      return other.meaning.role == Role::usage && is_same_memory(other.meaning, meaning) &&
             other.meaning.scope == meaning.scope && standing(other.meaning) > standing(meaning);
    };
    if (meaning.role == Role::usage && meaning.unit &&
        (!options.usage.empty() || std::ranges::none_of(columns_, is_better)))
      add_gauge(i);
  }
  if (!options.kind) note_assumed_kind(as_named);
  std::ranges::sort(needed_);
  needed_.erase(std::ranges::unique(needed_).begin(), needed_.end());
}

void Panel::choose_usage(const LogOptions& options) {
  for (const std::string& choice : options.usage) {
    if (std::ranges::none_of(columns_, [&](const Column& column) { return is_named(column, choice); }))
      missing_choice_ = choice;
  }
  const bool is_any_named =
      std::ranges::any_of(columns_, [](const Column& each) { return each.meaning.role == Role::usage; });
  if (!is_any_named) derive_usage();
  for (Column& column : columns_) {
    Meaning& meaning = column.meaning;
    if (options.usage.empty()) {
      if (!is_any_named && meaning.role == Role::unknown && (options.unit || is_in_bytes(meaning)))
        meaning.role = Role::usage;
      continue;
    }
    const bool is_chosen =
        std::ranges::any_of(options.usage, [&](const auto& choice) { return is_named(column, choice); });
    if (is_chosen && missing_choice_.empty() && (meaning.role != Role::bandwidth || !meaning.is_exact)) {
      meaning.role = Role::usage;
    } else if (meaning.role == Role::usage) {
      meaning.role = Role::unrelated;
    }
  }
}

void Panel::apply_unit(Unit unit) {
  const bool is_any_bare = std::ranges::any_of(
      columns_, [](const Column& each) { return each.meaning.role == Role::usage && !each.meaning.unit; });
  for (auto& [name, meaning] : columns_) {
    const bool is_size = meaning.role == Role::usage || meaning.role == Role::total || meaning.role == Role::free;
    // MB may be made to mean 1000 kB, but not bytes.
    const bool is_near = meaning.is_loose && meaning.unit && std::abs(unit.size / meaning.unit->size - 1) < 0.15;
    const bool yields = !meaning.unit || (!is_any_bare && (is_near || meaning.is_implied));
    if (!is_size || !yields || (unit.is_percent() && meaning.role != Role::usage)) continue;
    meaning.unit = unit;
    meaning.is_loose = false;
  }
}

/// nvidia-smi may have been asked for the total and what is free, but not for what is used.
void Panel::derive_usage() {
  const auto find = [&](Role role) {
    return std::ranges::find_if(columns_,
                                [&](const Column& each) { return each.meaning.role == role && each.meaning.is_exact; });
  };
  const auto free = find(Role::free);
  if (free == columns_.end() || find(Role::total) == columns_.end()) return;
  free->meaning.role = Role::usage;
  free->meaning.is_inverted = true;
}

void Panel::settle_kinds(const LogOptions& options) {
  const auto any = [&](auto test) { return std::ranges::any_of(columns_, test, &Column::meaning); };
  const auto has_usage_of = [&](Kind kind) {
    return any([&](const Meaning& each) { return each.role == Role::usage && each.kind == kind; });
  };
  const bool speaks_of_gpus =
      any([](const Meaning& each) { return each.kind == Kind::gpu || (each.role == Role::gpu && each.is_exact); });
  const bool is_all_named = !any([](const Meaning& each) { return each.role == Role::usage && !each.kind; });
  Kind usual = options.kind.value_or(speaks_of_gpus && !has_usage_of(Kind::gpu) ? Kind::gpu : Kind::host);
  // A bare `total` goes with the only memory that is logged.
  if (is_all_named && has_usage_of(Kind::gpu) != has_usage_of(Kind::host))
    usual = has_usage_of(Kind::gpu) ? Kind::gpu : Kind::host;
  for (auto& [name, meaning] : columns_) {
    if (!meaning.kind) meaning.kind = usual;
  }
}

void Panel::note_assumed_kind(const std::vector<Column>& as_named) {
  const auto assumed = std::ranges::find_if(gauges_, [&](const Gauge& gauge) {
    const Meaning& meaning = as_named[gauge.used].meaning;
    return !meaning.kind && !meaning.is_exact;
  });
  if (assumed == gauges_.end()) return;
  const auto& [name, meaning] = columns_[assumed->used];
  assumption_ = fmt::format("{} was taken for {} memory; --kind says otherwise", excerpt(name),
                            meaning.kind == Kind::gpu ? "GPU" : "host");
}

void Panel::add_gauge(std::size_t column) {
  const Meaning& used = columns_[column].meaning;
  const auto find = [&](auto test) -> std::optional<std::size_t> {
    const auto found = std::ranges::find_if(columns_, test, &Column::meaning);
    if (found == columns_.end()) return std::nullopt;
    return needed_.emplace_back(found - columns_.begin());
  };
  const auto size_of = [&](Role role, bool may_be_fallback) {
    return find([&](const Meaning& each) {
      return each.role == role && is_in_bytes(each) && is_same_memory(each, used) &&
             (may_be_fallback || !each.is_fallback);
    });
  };
  const auto total = size_of(Role::total, true);
  auto free = size_of(Role::free, used.kind == Kind::gpu);
  if (!free && !total) free = size_of(Role::free, true);
  const auto activity = [&](Role role) {
    return find([&](const Meaning& each) {
      return each.role == role && used.kind == Kind::gpu && each.gpu == used.gpu && each.group == used.group;
    });
  };
  const auto percent = find([&](const Meaning& each) {
    return used.is_exact && used.kind == Kind::gpu && each.role == Role::usage && is_percentage(each) &&
           is_same_memory(each, used);
  });
  const auto earlier = std::ranges::count_if(gauges_, [&](const Gauge& other) {
    const Meaning& meaning = columns_[other.used].meaning;
    return is_same_memory(meaning, used) && meaning.scope == used.scope;
  });
  std::string qualifier = earlier > 0 ? columns_[column].name : std::string(used.scope);
  if (earlier > 0 && std::ranges::count(columns_, qualifier, &Column::name) > 1)
    qualifier = fmt::format("column {}", column + 1);
  needed_.push_back(column);
  gauges_.push_back(
      {column, qualifier, total, free, percent, activity(Role::utilization), activity(Role::temperature)});
}

bool Panel::has_gpu() const {
  return std::ranges::any_of(gauges_,
                             [&](const Gauge& gauge) { return columns_[gauge.used].meaning.kind == Kind::gpu; });
}

std::string Panel::complaint() const {
  if (!missing_choice_.empty())
    return fmt::format("has no column {} for --usage; it has {}", excerpt(missing_choice_), names_of(columns_));
  const auto first = [&](Role role) {
    return std::ranges::find(columns_, role, [](const Column& column) { return column.meaning.role; });
  };
  if (const auto bare = first(Role::usage); bare != columns_.end())
    return fmt::format("does not give the unit of {}; state it, as in --unit MiB or --unit bytes", excerpt(bare->name));
  if (const auto busy = first(Role::bandwidth); busy != columns_.end()) {
    return fmt::format(
        "has no memory usage ({} is bandwidth, not usage); {}log with: nvidia-smi "
        "--query-gpu=timestamp,index,memory.used,memory.total --format=csv -l 1",
        excerpt(busy->name), busy->meaning.is_exact ? "" : "if it is usage after all, name it with --usage, or else ");
  }
  return fmt::format(
      "has no column whose name speaks of memory usage, only {}; name one with --usage, and its unit "
      "with --unit",
      names_of(columns_));
}

std::vector<std::string> Panel::notices() const {
  std::vector<std::string> notices;
  if (assumption_) notices.push_back(*assumption_);
  if (const auto loose =
          std::ranges::find_if(gauges_, [&](const Gauge& each) { return columns_[each.used].meaning.is_loose; });
      loose != gauges_.end()) {
    notices.push_back(
        fmt::format("{} was read in powers of 1024, as loggers mostly mean it; --unit MB or GB says otherwise",
                    excerpt(columns_[loose->used].name)));
  }
  for (const auto& [name, meaning] : columns_) {
    if (meaning.role == Role::usage && !meaning.unit)
      notices.push_back(fmt::format("{} was left out, as it has no unit; state it with --unit", excerpt(name)));
  }
  return notices;
}

Series Panel::series_of(const Gauge& gauge, const RowSubject& subject) const {
  if (subject.named && is_used_bytes(columns_[gauge.used])) return qualified(*subject.named, gauge.qualifier);
  const auto& [column_name, meaning] = columns_[gauge.used];
  Series series{.labels = subject.labels};
  if (meaning.kind == Kind::gpu)
    series.id = SeriesId::of({static_cast<unsigned>(meaning.gpu.value_or(subject.gpu.value_or(0)))});
  if (series.id.kind() == Kind::host) series.labels.erase("model");
  const bool has_groups = std::ranges::any_of(
      gauges_, [&, group = meaning.group](const Gauge& other) { return columns_[other.used].meaning.group != group; });
  series = qualified(qualified(qualified(series, has_groups ? meaning.group : ""), subject.qualifier), gauge.qualifier);
  if (!meaning.is_exact) series.labels["column"] = shortened(printable(column_name), 120);
  return series;
}

bool Panel::read_gauge(const Gauge& gauge, const Values& values, Dials::Dial& dial, Point& point) const {
  const Meaning& meaning = columns_[gauge.used].meaning;
  const auto used = values[gauge.used];
  const auto free = value_in(values, gauge.free);
  auto limit = value_in(values, gauge.total);
  if (!used || (meaning.is_inverted && !limit)) return false;
  point.used = meaning.is_inverted ? limit.value_or(0) - *used : *used;
  point.is_percent = is_percentage(meaning);
  if (point.is_percent) {
    if (!limit && free && *used < 100 && !gauge.qualifier.empty()) limit = *free / (1 - *used / 100);
    if (limit) point.used = *limit * *used / 100;
    point.is_percent = !limit;
  } else if (free) {
    // What is free is the truth: the total includes what the driver reserves, and what neighbours hold.
    limit = *used + *free;
  } else if (const auto percent = value_in(values, gauge.percent); percent > dial.best_percent) {
    // Percentages are rounded, so the largest tells the size best.
    dial.best_percent = percent.value_or(0);
    dial.size = Bytes(std::round(*used / dial.best_percent * 100));
  }
  point.limit = limit ? Bytes(*limit) : dial.size;
  return true;
}

bool Panel::feed_row(const Values& values, Dials& dials, Point pattern, Feed& feed) const {
  const auto figure_in = [&](std::optional<std::size_t> column) {
    const auto value = value_in(values, column);
    return value && std::abs(*value) < 1000 ? std::optional(static_cast<float>(*value)) : std::nullopt;
  };
  dials.dials.resize(gauges_.size());
  bool has_value = false;
  for (std::size_t i = 0; i < gauges_.size(); ++i) {
    const Gauge& gauge = gauges_[i];
    Dials::Dial& dial = dials.dials[i];
    if (!read_gauge(gauge, values, dial, pattern)) continue;
    pattern.activity = {figure_in(gauge.utilization), figure_in(gauge.temperature)};
    if (!dial.series) dial.series = feed.declare(series_of(gauge, dials.subject));
    pattern.series = dial.series.value_or(0);
    feed.add(pattern);
    has_value = true;
  }
  return has_value;
}

}  // namespace oomcast::logs
