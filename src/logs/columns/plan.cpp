#include "logs/columns/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

bool is_same_memory(const Meaning& one, const Meaning& other) {
  return one.kind == other.kind && one.gpu == other.gpu && one.group == other.group;
}

/// Of several columns for the same memory, only those of the highest rank are read.
auto usage_rank(const Meaning& meaning) {
  return std::tuple(meaning.unit.has_value(), !meaning.is_fallback, meaning.is_size());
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

void require_readable_name(const Column& column, SampleSink& sink) {
  const Role role = column.meaning.role;
  if (role == Role::unrelated || role == Role::utilization || role == Role::temperature) return;
  // A single lost byte is an accent or a stray byte, and cannot have been a word.
  const auto beyond_ascii = std::ranges::count_if(column.name, [](unsigned char c) { return c >= 0x80; });
  if (!sink.is_garbled(column.name) || beyond_ascii == std::ssize(replacement_character)) return;
  throw sink.remarks().error(fmt::format("has a name that cannot be read, {}", excerpt(column.name)));
}

void require_readable_subjects(std::string_view column, const std::vector<std::string_view>& cells, SampleSink& sink) {
  // A few stray bytes only split off a few rows.
  const auto garbled = std::ranges::count_if(cells, [&](std::string_view cell) { return sink.is_garbled(cell); });
  if (garbled > 1 && garbled * 10 > std::ssize(cells))
    throw sink.remarks().error(fmt::format("has names in {} that cannot be read", excerpt(column)));
}

ColumnPlan::ColumnPlan(std::vector<Column> columns, const LogOptions& options) : columns_(std::move(columns)) {
  choose_usage(options);
  const std::vector<Column> as_named = columns_;
  choose_kinds(options);
  if (options.unit) apply_unit(*options.unit);
  for (std::size_t i = 0; i < columns_.size() && usage_columns_.size() <= SampleSink::most_series; ++i) {
    const Meaning& meaning = columns_[i].meaning;
    const auto is_better = [&](const Column& other) {
      return other.meaning.role == Role::usage && is_same_memory(other.meaning, meaning) &&
             other.meaning.scope == meaning.scope && usage_rank(other.meaning) > usage_rank(meaning);
    };
    if (meaning.role == Role::usage && meaning.unit &&
        (!options.usage.empty() || std::ranges::none_of(columns_, is_better)))
      add_usage_column(i);
  }
  if (!options.kind) note_assumed_kind(as_named);
  std::ranges::sort(needed_);
  needed_.erase(std::ranges::unique(needed_).begin(), needed_.end());
}

void ColumnPlan::choose_usage(const LogOptions& options) {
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
      if (!is_any_named && meaning.role == Role::unknown && (options.unit || meaning.is_size()))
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

void ColumnPlan::apply_unit(Unit unit) {
  const bool is_any_bare = std::ranges::any_of(
      columns_, [](const Column& each) { return each.meaning.role == Role::usage && !each.meaning.unit; });
  for (auto& [name, meaning] : columns_) {
    const bool is_size = meaning.role == Role::usage || meaning.role == Role::total || meaning.role == Role::free;
    // --unit may change MB from 1024 KiB to 1000 kB, but not to another magnitude. TB and TiB are 10% apart.
    const bool is_near = meaning.is_loose && meaning.unit && std::abs(unit.size / meaning.unit->size - 1) < 0.15;
    const bool can_change = !meaning.unit || (!is_any_bare && (is_near || meaning.is_implied));
    if (!is_size || !can_change || (unit.is_percent() && meaning.role != Role::usage)) continue;
    meaning.unit = unit;
    meaning.is_loose = false;
  }
}

/// nvidia-smi may have been asked for the total and what is free, but not for what is used.
void ColumnPlan::derive_usage() {
  const auto find = [&](Role role) {
    return std::ranges::find_if(columns_,
                                [&](const Column& each) { return each.meaning.role == role && each.meaning.is_exact; });
  };
  const auto free = find(Role::free);
  if (free == columns_.end() || find(Role::total) == columns_.end()) return;
  free->meaning.role = Role::usage;
  free->meaning.is_inverted = true;
}

void ColumnPlan::choose_kinds(const LogOptions& options) {
  const auto any = [&](auto test) { return std::ranges::any_of(columns_, test, &Column::meaning); };
  const auto has_usage_of = [&](Kind kind) {
    return any([&](const Meaning& each) { return each.role == Role::usage && each.kind == kind; });
  };
  const bool mentions_gpus =
      any([](const Meaning& each) { return each.kind == Kind::gpu || (each.role == Role::gpu && each.is_exact); });
  const bool is_all_named = !any([](const Meaning& each) { return each.role == Role::usage && !each.kind; });
  Kind usual = options.kind.value_or(mentions_gpus && !has_usage_of(Kind::gpu) ? Kind::gpu : Kind::host);
  // A bare `total` goes with the only memory that is logged.
  if (is_all_named && has_usage_of(Kind::gpu) != has_usage_of(Kind::host))
    usual = has_usage_of(Kind::gpu) ? Kind::gpu : Kind::host;
  for (auto& [name, meaning] : columns_) {
    if (!meaning.kind) meaning.kind = usual;
  }
}

void ColumnPlan::note_assumed_kind(const std::vector<Column>& as_named) {
  const auto assumed = std::ranges::find_if(usage_columns_, [&](const UsageColumn& usage) {
    const Meaning& meaning = as_named[usage.used].meaning;
    return !meaning.kind && !meaning.is_exact;
  });
  if (assumed == usage_columns_.end()) return;
  const auto& [name, meaning] = columns_[assumed->used];
  assumption_ = fmt::format("{} was read as {} memory; pass --kind to override", excerpt(name),
                            meaning.kind == Kind::gpu ? "GPU" : "host");
}

void ColumnPlan::add_usage_column(std::size_t column) {
  const Meaning& used = columns_[column].meaning;
  const auto find = [&](auto test) -> std::optional<std::size_t> {
    const auto found = std::ranges::find_if(columns_, test, &Column::meaning);
    if (found == columns_.end()) return std::nullopt;
    return needed_.emplace_back(found - columns_.begin());
  };
  const auto size_of = [&](Role role, bool may_be_fallback) {
    return find([&](const Meaning& each) {
      return each.role == role && each.is_size() && is_same_memory(each, used) &&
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
    return used.is_exact && used.kind == Kind::gpu && each.role == Role::usage && each.is_percentage() &&
           is_same_memory(each, used);
  });
  const auto earlier = std::ranges::count_if(usage_columns_, [&](const UsageColumn& other) {
    const Meaning& meaning = columns_[other.used].meaning;
    return is_same_memory(meaning, used) && meaning.scope == used.scope;
  });
  std::string qualifier = earlier > 0 ? columns_[column].name : std::string(used.scope);
  if (earlier > 0 && std::ranges::count(columns_, qualifier, &Column::name) > 1)
    qualifier = fmt::format("column {}", column + 1);
  needed_.push_back(column);
  usage_columns_.push_back(
      {column, qualifier, total, free, percent, activity(Role::utilization), activity(Role::temperature)});
}

bool ColumnPlan::has_gpu() const {
  return std::ranges::any_of(usage_columns_,
                             [&](const UsageColumn& usage) { return columns_[usage.used].meaning.kind == Kind::gpu; });
}

std::string ColumnPlan::why_empty() const {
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
      "has no column whose name means memory usage, only {}; choose one with --usage, and its unit "
      "with --unit",
      names_of(columns_));
}

void ColumnPlan::add_notices(Remarks& remarks) const {
  if (assumption_) remarks.note(*assumption_);
  if (const auto loose = std::ranges::find_if(
          usage_columns_, [&](const UsageColumn& each) { return columns_[each.used].meaning.is_loose; });
      loose != usage_columns_.end()) {
    remarks.note(fmt::format("{} was read in powers of 1024, as most loggers mean it; pass --unit MB or GB to override",
                             excerpt(columns_[loose->used].name)));
  }
  for (const auto& [name, meaning] : columns_) {
    if (meaning.role == Role::usage && !meaning.unit)
      remarks.note(fmt::format("{} was left out, as it has no unit; state it with --unit", excerpt(name)));
  }
}

void ColumnPlan::convert_to_bytes(Values& values) const {
  for (const std::size_t column : needed_) {
    const auto& unit = columns_[column].meaning.unit;
    if (auto& value = values[column]; value && unit && !unit->is_percent()) *value *= unit->size.count();
  }
}

Series ColumnPlan::series_of(const UsageColumn& usage, const RowSubject& subject) const {
  if (subject.named && is_used_bytes(columns_[usage.used])) return qualified(*subject.named, usage.qualifier);
  const auto& [column_name, meaning] = columns_[usage.used];
  Series series{.labels = subject.labels};
  if (meaning.kind == Kind::gpu)
    series.id = SeriesId::of({static_cast<unsigned>(meaning.gpu.value_or(subject.gpu.value_or(0)))});
  if (series.id.kind() == Kind::host) series.labels.erase("model");
  const bool has_groups = std::ranges::any_of(usage_columns_, [&, group = meaning.group](const UsageColumn& other) {
    return columns_[other.used].meaning.group != group;
  });
  series = qualified(qualified(qualified(series, has_groups ? meaning.group : ""), subject.qualifier), usage.qualifier);
  if (!meaning.is_exact) series.labels["column"] = as_label(column_name);
  return series;
}

bool ColumnPlan::read_usage(const UsageColumn& usage, const Values& values, SeriesState& state, RawSample& raw) const {
  const Meaning& meaning = columns_[usage.used].meaning;
  const auto used = values[usage.used];
  const auto free = value_in(values, usage.free);
  auto limit = value_in(values, usage.total);
  if (!used || (meaning.is_inverted && !limit)) return false;
  raw.used = meaning.is_inverted ? limit.value_or(0) - *used : *used;
  raw.is_percent = meaning.is_percentage();
  if (raw.is_percent) {
    if (!limit && free && *used < 100 && !usage.qualifier.empty()) limit = *free / (1 - *used / 100);
    if (limit) raw.used = *limit * *used / 100;
    raw.is_percent = !limit;
  } else if (free) {
    // Free memory gives the better limit: the total includes what the driver reserves and what other jobs hold.
    limit = *used + *free;
  } else if (const auto percent = value_in(values, usage.percent); percent > state.highest_percent) {
    // Percentages are rounded, so the largest one gives the most exact size.
    state.highest_percent = percent.value_or(0);
    state.size = Bytes(std::round(*used / state.highest_percent * 100));
  }
  raw.limit = limit ? Bytes(*limit) : state.size;
  return true;
}

bool ColumnPlan::add_row(const Values& values, SubjectSeries& subject, RawSample pattern, SampleSink& sink) const {
  // No utilisation or temperature reaches 1000, so a larger number is something else.
  const auto activity_in = [&](std::optional<std::size_t> column) {
    const auto value = value_in(values, column);
    return value && std::abs(*value) < 1000 ? std::optional(static_cast<float>(*value)) : std::nullopt;
  };
  if (usage_columns_.size() > SampleSink::most_series) throw sink.too_many_series();
  subject.series.resize(usage_columns_.size());
  bool has_value = false;
  for (std::size_t i = 0; i < usage_columns_.size(); ++i) {
    const UsageColumn& usage = usage_columns_[i];
    SeriesState& state = subject.series[i];
    const Meaning& meaning = columns_[usage.used].meaning;
    if (subject.subject.is_gpu_unknown && meaning.kind == Kind::gpu && !meaning.gpu) continue;
    if (!read_usage(usage, values, state, pattern)) continue;
    pattern.activity = {activity_in(usage.utilization), activity_in(usage.temperature)};
    if (!state.number) state.number = sink.declare(series_of(usage, subject.subject));
    pattern.series = state.number.value_or(0);
    sink.add(pattern);
    has_value = true;
  }
  return has_value;
}

const Meaning& RecordReader::set(const std::string& key, std::optional<double> number) {
  constexpr std::size_t longest_key = 512;
  static const Meaning nothing{.role = Role::unrelated};
  if (key.size() > longest_key) return nothing;
  // Records usually have their keys in the same order.
  ++last_;
  if (last_ < columns_.size() && columns_[last_].name == key) {
    values_[last_] = number;
    return columns_[last_].meaning;
  }
  const auto [place, is_new] = places_.try_emplace(key, columns_.size());
  if (is_new) add_key(key);
  if (is_new && number) require_readable_name(columns_.back(), *sink_);
  last_ = place->second;
  values_[last_] = number;
  return columns_[last_].meaning;
}

void RecordReader::add_key(const std::string& key) {
  if (columns_.size() == ColumnPlan::most_columns) {
    throw sink_->remarks().error(
        fmt::format("has more than {} keys; cut it down to those of interest", ColumnPlan::most_columns));
  }
  const Meaning& meaning = columns_.emplace_back(Column{key, meaning_of(key)}).meaning;
  values_.emplace_back();
  const LogOptions& options = sink_->options();
  const bool may_count = meaning.role == Role::unknown ? options.unit || meaning.unit : meaning.role != Role::unrelated;
  if (may_count || !options.usage.empty()) plan_.reset();
}

const ColumnPlan& RecordReader::plan() {
  // Making a plan takes time that grows with the square of the number of keys.
  constexpr int most_plans = 128;
  if (plan_) return *plan_;
  if (++plans_ > most_plans) {
    throw sink_->remarks().error(
        fmt::format("has more than {} records that bring new keys; cut it down to those of interest", most_plans));
  }
  subjects_.clear();
  return plan_.emplace(columns_, sink_->options());
}

bool RecordReader::has_usage() {
  const ColumnPlan& current = plan();
  return std::ranges::any_of(current.needed(), [&](std::size_t column) {
    return values_[column] && current.columns()[column].meaning.role == Role::usage;
  });
}

void RecordReader::end_record(Seconds stamp, std::int64_t line, const RowSubject& subject) {
  const ColumnPlan& current = plan();
  current.convert_to_bytes(values_);
  const auto [place, is_new] = subjects_.try_emplace({subject.gpu, subject.qualifier});
  if (subjects_.size() > SampleSink::most_series) throw sink_->too_many_series();
  if (is_new) place->second.subject = subject;
  if (is_new && subject.gpu && !current.has_gpu())
    place->second.subject.qualifier += fmt::format("gpu {}", *subject.gpu);
  place->second.subject.is_gpu_unknown = subject.is_gpu_unknown;
  const bool has_sample = current.add_row(values_, place->second, {.stamp = stamp, .line = line}, *sink_);
  if (has_sample) sink_->remarks().count_row();
  if (!has_sample && subject.is_gpu_unknown) sink_->remarks().skip_row(line);
  discard();
}

void RecordReader::discard() { std::ranges::fill(values_, std::nullopt); }

void RecordReader::finish() {
  if (columns_.empty()) return;
  if (plan().is_empty()) throw sink_->remarks().error(plan().why_empty());
  plan().add_notices(sink_->remarks());
}

}  // namespace oomcast::logs
