#include "logs/table/subjects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "logs/columns/habits.hpp"
#include "logs/text_file.hpp"

namespace oomcast::logs {
namespace {

/// The series that oomcast itself calls so, if any.
std::optional<Series> series_named(std::string_view name) {
  const auto id = SeriesId::parse(name);
  return id && id->qualifier.empty() ? std::optional(Series{*id}) : std::nullopt;
}

}  // namespace

Subjects::Subjects(const Panel& panel, const Excerpt& excerpt, const std::vector<Seconds>& times, Feed& feed)
    : feed_(&feed) {
  for (std::size_t i = 0; i < panel.columns().size(); ++i) consider(i, panel.columns()[i], excerpt, panel.has_gpu());
  find_own_names(panel, excerpt);
  if (!gpu_column_ && (!names_column_ || panel.has_gpu())) find_rounds(excerpt, times, panel.has_gpu());
}

void Subjects::consider(std::size_t index, Column column, const Excerpt& excerpt, bool has_gpu) {
  Meaning& meaning = column.meaning;
  // A `name` is that of the card, or else of the process.
  if (meaning.role == Role::model && has_gpu) model_column_ = index;
  if (meaning.role == Role::model && !has_gpu) meaning.role = Role::subject;
  if (meaning.role != Role::gpu && meaning.role != Role::subject) return;
  const auto cells = excerpt.cells_of(index);
  if (cells.empty() || !tells_apart(meaning, cells)) return;
  if (meaning.role == Role::gpu && has_gpu) {
    if (!gpu_column_ || gpu_number_in(cells.front())) gpu_column_ = index;
  } else {
    const bool needs_mention = count_distinct(cells) > 1 || (meaning.is_exact && has_gpu);
    keys_.push_back({index, lowercase(column.name), needs_mention ? "" : std::string(cells.front())});
  }
}

void Subjects::find_own_names(const Panel& panel, const Excerpt& excerpt) {
  const auto& columns = panel.columns();
  const auto resource = std::ranges::find_if(columns, [](const Column& each) { return is_named(each, "resource"); });
  if (resource == columns.end() || std::ranges::none_of(columns, is_used_bytes)) return;
  const auto index = static_cast<std::size_t>(resource - columns.begin());
  const auto cells = excerpt.cells_of(index);
  if (cells.empty() || !std::ranges::all_of(cells, [](auto cell) { return series_named(cell).has_value(); })) return;
  // Where other columns tell rows apart too, the name alone is not enough.
  if (!gpu_column_ && std::ranges::none_of(keys_, &std::string::empty, &Key::usual)) names_column_ = index;
  keys_.push_back({index, "resource", count_distinct(cells) == 1 && cells.front() == "job" ? "job" : ""});
}

void Subjects::find_rounds(const Excerpt& excerpt, const std::vector<Seconds>& times, bool has_gpu) {
  // One process may be on several GPUs, so the rounds are those of the first row's subject.
  std::vector<Seconds> own_times;
  for (std::size_t row = 0; row < excerpt.rows.size() && times.size() == excerpt.rows.size(); ++row) {
    const auto is_same = [&](const Key& key) { return excerpt.rows[row][key.column] == excerpt.rows[0][key.column]; };
    if (std::ranges::all_of(keys_, is_same)) own_times.push_back(times[row]);
  }
  const bool has_keys = std::ranges::any_of(keys_, &std::string::empty, &Key::usual);
  const Rounds rounds(has_keys ? own_times : times, has_keys ? std::vector<bool>() : excerpt.follows_break,
                      feed_->options().gpus);
  if (has_gpu) rounds_ = rounds;
  if (feed_->options().gpus && has_gpu) return;
  Remarks& remarks = feed_->remarks();
  if (rounds.size() > 1 && has_gpu) {
    remarks.note(fmt::format(
        "the log has no index column; its rows come {0} at a time and were read as {0} GPUs; --gpus says otherwise",
        rounds.size()));
  } else if (rounds.size() > 1 && times.size() >= 4 * rounds.size()) {
    remarks.note(fmt::format(
        "the rows come {} at a time, and were read as one series; if each is a GPU, give --kind gpu", rounds.size()));
  } else if (times.empty() && has_gpu && !has_keys) {
    remarks.note("the log has neither an index nor a timestamp column and was read as one GPU; --gpus says otherwise");
  }
}

Subjects::Subject& Subjects::of(const Cells& cells, std::optional<Seconds> time, const RowContext& context) {
  key_.clear();
  if (gpu_column_) key_ += cells[*gpu_column_];
  for (const Key& key : keys_) key_.append(1, '\n').append(cells[key.column]);
  const std::size_t turn = rounds_.size() > 1 ? rounds_.turn(cursors_[key_], time, context) : 0;
  key_ += static_cast<char>(turn);
  if (const auto known = subjects_.find(key_); known != subjects_.end()) return known->second;
  if (subjects_.size() >= Feed::most_series) throw feed_->too_many_series();
  return subjects_.emplace(key_, describe(cells, turn)).first->second;
}

Subjects::Subject Subjects::describe(const Cells& cells, std::size_t turn) {
  const auto text_in = [&](std::size_t column) { return shortened(printable(as_utf8(cells[column])), 120); };
  Subject subject;
  RowSubject& about = subject.dials.subject;
  about.gpu = gpu_column_ ? gpu_number_in(cells[*gpu_column_]) : static_cast<int>(turn);
  if (gpu_column_ && !about.gpu) {
    about.labels["id"] = text_in(*gpu_column_);
    about.gpu = gpu_numbers_.try_emplace(about.labels["id"], static_cast<int>(gpu_numbers_.size())).first->second;
  }
  if (model_column_ && !cells[*model_column_].empty()) about.labels["model"] = text_in(*model_column_);
  const auto is_usual = [&](const Key& key) { return key.column == names_column_ || cells[key.column] == key.usual; };
  if (names_column_ && std::ranges::all_of(keys_, is_usual)) about.named = series_named(cells[*names_column_]);
  for (const auto& [column, name, usual] : keys_) {
    const std::string value = text_in(column);
    const bool is_metric = name == "series" || name == "metric";
    const Role role = is_metric ? meaning_of(value).role : Role::usage;
    if (role != Role::usage && role != Role::unknown && role != Role::subject) subject.is_memory = false;
    if (cells[column] == usual) continue;
    const bool needs_name = to_number<double>(value).has_value();
    about.qualifier += fmt::format("{}{}{}", about.qualifier.empty() ? "" : ", ", needs_name ? name + " " : "", value);
  }
  if (!subject.is_memory) {
    feed_->remarks().note(
        fmt::format("the rows of {} are not memory usage, and were left out", excerpt(about.qualifier)));
  }
  return subject;
}

}  // namespace oomcast::logs
