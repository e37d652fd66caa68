#include "logs/table/subjects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "logs/columns/meaning.hpp"

namespace oomcast::logs {
namespace {

/// nvidia-smi reads the GPUs one after another, so their timestamps differ a little. Rows that are closer than both
/// of these are in one group.
constexpr double group_share_of_period = 0.4;
constexpr Seconds longest_within_group = 1.5s;

/// A loop that calls nvidia-smi has a header or a date before each group.
std::size_t gpus_by_breaks(const std::vector<bool>& follows_break) {
  const auto second = std::find(follows_break.begin() + (follows_break.empty() ? 0 : 1), follows_break.end(), true);
  const auto count = static_cast<std::size_t>(second - follows_break.begin());
  if (count > most_unlabelled_gpus || follows_break.size() < 3 * count) return 1;
  for (std::size_t i = 0; i < follows_break.size(); ++i) {
    if (follows_break[i] != (i % count == 0)) return 1;
  }
  return std::max<std::size_t>(count, 1);
}

/// The series that has this name in oomcast's own export, if any.
std::optional<Series> series_named(std::string_view name) {
  const auto id = SeriesId::parse(name);
  return id && id->qualifier.empty() ? std::optional(Series{*id}) : std::nullopt;
}

}  // namespace

RowGroups::RowGroups(const std::vector<Seconds>& times, const std::vector<bool>& follows_break,
                     std::optional<std::size_t> gpus)
    : size_(gpus_by_breaks(follows_break)), follow_breaks_(size_ > 1) {
  if (!follow_breaks_) learn_from_gaps(times);
  if (gpus && gpus != size_) {
    *this = RowGroups();
    size_ = *gpus;
  }
}

void RowGroups::learn_from_gaps(const std::vector<Seconds>& times) {
  std::vector<Seconds> gaps;
  for (std::size_t i = 1; i < times.size(); ++i) gaps.push_back(std::chrono::abs(times[i] - times[i - 1]));
  if (gaps.size() < 2) return;
  std::vector<Seconds> sorted = gaps;
  std::ranges::sort(sorted, std::greater());
  // Even with the most GPUs, this many gaps are between groups. Longer ones may be between runs.
  const Seconds period = sorted[sorted.size() / (most_unlabelled_gpus + 4)];
  // A spreadsheet that drops the seconds also makes groups, a minute apart.
  if (std::ranges::all_of(gaps, [](Seconds gap) { return gap == 0s || gap == 1min; })) return;
  const Seconds pause = std::min(group_share_of_period * period, longest_within_group);

  std::vector<std::size_t> sizes{1};
  for (const Seconds gap : gaps) {
    if (gap >= pause) sizes.push_back(0);
    ++sizes.back();
  }
  std::map<std::size_t, std::size_t> rows_by_size;
  for (const std::size_t size : sizes) rows_by_size[size] += size;
  // Rows that stand alone may be from a run on one GPU.
  const std::size_t in_groups = times.size() - std::exchange(rows_by_size[1], 0);
  const auto [size, rows] = *std::ranges::max_element(rows_by_size, {}, [](const auto& each) { return each.second; });
  // The most common size must cover 60% of the grouped rows and 25% of all rows. Less than that can be chance.
  if (size > most_unlabelled_gpus || 10 * rows < 6 * in_groups || 4 * rows < times.size()) return;
  size_ = size;
  pause_ = pause;
  if (sizes.size() > 1 && sizes[0] < size && sizes[1] == size) first_index_ = size - sizes[0];
}

std::size_t RowGroups::index_in_group(Cursor& cursor, std::optional<Seconds> time, const RowContext& context) const {
  if (size_ == 1) return 0;
  const auto last = std::exchange(cursor.last, time.value_or(0s));
  const bool has_paused = pause_ && time && last && std::chrono::abs(*time - *last) >= *pause_;
  if (!last) cursor.next = first_index_;
  if (context.lost_rows > 0) {
    cursor.next += context.lost_rows;
  } else if (has_paused || context.follows_header || (follow_breaks_ && context.follows_break)) {
    cursor.next = 0;
  }
  return cursor.next++ % size_;
}

SubjectFinder::SubjectFinder(const ColumnPlan& plan, const FirstRows& first_rows, const std::vector<Seconds>& times,
                             SampleSink& sink)
    : sink_(&sink) {
  const std::size_t moments = std::set(times.begin(), times.end()).size();
  for (std::size_t i = 0; i < plan.columns().size(); ++i)
    consider(i, plan.columns()[i], first_rows, moments, plan.has_gpu());
  find_own_names(plan, first_rows);
  if (!gpu_column_ && (!names_column_ || plan.has_gpu())) find_groups(first_rows, times, plan.has_gpu());
}

void SubjectFinder::consider(std::size_t index, Column column, const FirstRows& first_rows, std::size_t moments,
                             bool has_gpu) {
  Meaning& meaning = column.meaning;
  // A `name` is the GPU's if the table is about GPUs, and otherwise the process's.
  if (meaning.role == Role::model && has_gpu) model_column_ = index;
  if (meaning.role == Role::model && !has_gpu) meaning.role = Role::subject;
  if (meaning.role != Role::gpu && meaning.role != Role::subject) return;
  const auto cells = first_rows.cells_of(index);
  if (cells.empty() || !identifies_subjects(meaning, cells, moments)) return;
  require_readable_subjects(column.name, cells, *sink_);
  if (meaning.role == Role::gpu && has_gpu) {
    const auto numbered = std::ranges::count_if(cells, [](auto cell) { return gpu_number_in(cell).has_value(); });
    const bool has_numbers = 2 * numbered > std::ssize(cells);
    if (!gpu_column_ || has_numbers) gpu_column_ = index;
    are_gpus_numbered_ = are_gpus_numbered_ || has_numbers;
  } else {
    const bool needs_mention = count_distinct(cells) > 1 || (meaning.is_exact && has_gpu);
    keys_.push_back({index, lowercase(column.name), needs_mention ? "" : std::string(cells.front())});
  }
}

void SubjectFinder::find_own_names(const ColumnPlan& plan, const FirstRows& first_rows) {
  const auto& columns = plan.columns();
  const auto resource = std::ranges::find_if(columns, [](const Column& each) { return is_named(each, "resource"); });
  if (resource == columns.end() || std::ranges::none_of(columns, is_used_bytes)) return;
  const auto index = static_cast<std::size_t>(resource - columns.begin());
  const auto cells = first_rows.cells_of(index);
  if (cells.empty() || !std::ranges::all_of(cells, [](auto cell) { return series_named(cell).has_value(); })) return;
  // Where other columns tell rows apart too, the name alone is not enough.
  if (!gpu_column_ && std::ranges::none_of(keys_, &std::string::empty, &KeyColumn::usual)) names_column_ = index;
  keys_.push_back({index, "resource", count_distinct(cells) == 1 && cells.front() == "job" ? "job" : ""});
}

void SubjectFinder::find_groups(const FirstRows& first_rows, const std::vector<Seconds>& times, bool has_gpu) {
  // One process may be on several GPUs, so the groups are those of the first row's subject.
  std::vector<Seconds> own_times;
  for (std::size_t row = 0; row < first_rows.rows.size() && times.size() == first_rows.rows.size(); ++row) {
    const auto is_same = [&](const KeyColumn& key) {
      return first_rows.rows[row][key.column] == first_rows.rows[0][key.column];
    };
    if (std::ranges::all_of(keys_, is_same)) own_times.push_back(times[row]);
  }
  const bool has_keys = std::ranges::any_of(keys_, &std::string::empty, &KeyColumn::usual);
  const RowGroups groups(has_keys ? own_times : times, has_keys ? std::vector<bool>() : first_rows.follows_break,
                         sink_->options().gpus);
  if (has_gpu) groups_ = groups;
  if (sink_->options().gpus && has_gpu) return;
  Remarks& remarks = sink_->remarks();
  if (groups.size() > 1 && has_gpu) {
    remarks.note(fmt::format(
        "the log has no index column, and was read as {0} GPUs since its rows come in groups of {0}; pass --gpus N to "
        "override",
        groups.size()));
  } else if (groups.size() > 1 && times.size() >= 4 * groups.size()) {
    remarks.note(
        fmt::format("the rows come in groups of {}, and were read as one series; if each row is a GPU, pass --kind gpu",
                    groups.size()));
  } else if (times.empty() && has_gpu && !has_keys) {
    remarks.note(
        "the log has neither an index nor a timestamp column and was read as one GPU; pass --gpus N to override");
  }
}

SubjectFinder::Subject& SubjectFinder::of(const Cells& cells, std::optional<Seconds> time, const RowContext& context) {
  key_.clear();
  if (gpu_column_) key_ += cells[*gpu_column_];
  for (const KeyColumn& key : keys_) key_.append(1, '\n').append(cells[key.column]);
  const std::size_t index = groups_.size() > 1 ? groups_.index_in_group(cursors_[key_], time, context) : 0;
  key_ += static_cast<char>(index);
  if (const auto known = subjects_.find(key_); known != subjects_.end()) return known->second;
  if (subjects_.size() >= SampleSink::most_series) throw sink_->too_many_series();
  return subjects_.emplace(key_, describe(cells, index)).first->second;
}

/// For a GPU whose cell holds no number.
void SubjectFinder::name_gpu(RowSubject& subject, const std::string& id) {
  subject.is_gpu_unknown = are_gpus_numbered_ || is_missing(id);
  if (subject.is_gpu_unknown) return;
  subject.labels["id"] = id;
  subject.gpu = gpu_numbers_.try_emplace(id, static_cast<int>(gpu_numbers_.size())).first->second;
}

SubjectFinder::Subject SubjectFinder::describe(const Cells& cells, std::size_t index) {
  const auto text_in = [&](std::size_t column) { return as_label(cells[column]); };
  Subject subject;
  RowSubject& about = subject.series.subject;
  about.gpu = gpu_column_ ? gpu_number_in(cells[*gpu_column_]) : static_cast<int>(index);
  if (gpu_column_ && !about.gpu) name_gpu(about, text_in(*gpu_column_));
  if (model_column_ && !cells[*model_column_].empty()) about.labels["model"] = text_in(*model_column_);
  const auto is_usual = [&](const KeyColumn& key) {
    return key.column == names_column_ || cells[key.column] == key.usual;
  };
  if (names_column_ && std::ranges::all_of(keys_, is_usual)) about.named = series_named(cells[*names_column_]);
  for (const auto& [column, name, usual] : keys_) {
    const std::string value = text_in(column);
    const bool is_metric = name == "series" || name == "metric";
    const Role role = is_metric ? meaning_of(value).role : Role::usage;
    if (role != Role::usage && role != Role::unknown && role != Role::subject) subject.is_memory = false;
    if (cells[column] == usual) continue;
    add_qualifier(about.qualifier, to_number<double>(value) ? fmt::format("{} {}", name, value) : value);
  }
  if (!subject.is_memory) {
    sink_->remarks().note(
        fmt::format("the rows of {} are not memory usage, and were left out", excerpt(about.qualifier)));
  }
  return subject;
}

}  // namespace oomcast::logs
