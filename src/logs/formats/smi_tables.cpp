// The tables that plain `nvidia-smi` prints, one after another, each below a line with its date.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "logs/formats/formats.hpp"
#include "logs/table/rows.hpp"
#include "logs/values/timestamps.hpp"

namespace oomcast::logs {
namespace {

bool is_smi_tables(std::string_view head) {
  constexpr std::string_view mark = "Memory-Usage";
  const std::size_t first = head.find(mark);
  if (first == std::string_view::npos || !contains(head, "MiB /") || contains(head, "memory.used [")) return false;
  // A single table with many lines below it is the title of a log in another format.
  constexpr std::ptrdiff_t most_lines_below = 8;
  return contains(head.substr(first + mark.size()), mark) ||
         std::ranges::count(head.substr(std::max(first, head.rfind('|') + 1)), '\n') <= most_lines_below;
}

class SmiTables {
 public:
  explicit SmiTables(SampleSink& sink) : sink_(&sink), clock_(sink.options().date_order, sink.remarks()) {}

  void take(const Line& line) {
    // A launcher may put its own prefix before each line.
    const std::size_t bar = line.text.find('|');
    if (!trim(line.text).ends_with('|')) take_date(line);
    if (bar == std::string_view::npos) return;
    const std::string_view text = line.text.substr(bar + 1);
    if (text.starts_with('-') || text.starts_with('=')) return;
    if (text.starts_with(" NVIDIA-SMI")) {
      begin_table(line.number);
    } else if (text.starts_with(" MIG devices")) {
      part_ = Part::slices;
    } else if (text.starts_with(" Processes")) {
      part_ = Part::other;
    } else if (part_ != Part::other) {
      split_cells(text, '|', cells_);
      if (cells_.size() >= 2) take_row(line.number);
    }
  }

 private:
  enum class Part : std::uint8_t { gpus, slices, other };

  void take_date(const Line& line) {
    std::string_view text = trim(line.text);
    if (text.find(':') == std::string_view::npos || text.starts_with('+')) return;
    text = text.substr(0, text.find_last_of("0123456789MC") + 1);
    // nvidia-smi's own date has this length, and may follow a prefix or the title of `watch`.
    constexpr std::size_t length = 24;
    auto time = text.size() >= length ? clock_.read(text.substr(text.size() - length), line.number) : std::nullopt;
    if (!time && !next_time_) time = clock_.read(text, line.number);
    if (time) next_time_ = time;
  }

  void begin_table(std::int64_t line) {
    const auto interval = sink_->options().interval;
    if (tables_++ == 0) {
      has_dates_ = next_time_.has_value();
      if (has_dates_ && interval) sink_->remarks().note("--interval was not used: the file has times of its own");
      if (!has_dates_ && !interval) {
        throw sink_->remarks().error(
            line, "the table has no date above it; give the time between tables, as in --interval 1s");
      }
    }
    time_ = has_dates_ ? next_time_ : static_cast<double>(tables_ - 1) * interval.value_or(0s);
    next_time_.reset();
    part_ = Part::gpus;
    gpu_.reset();
  }

  /// A GPU has two rows: `0  Tesla T4  Off | 00000000:00:04.0 Off | 0` and `N/A 61C P0 | 1386MiB / 15360MiB | 97%`.
  /// A MIG slice has one: `0  1  0  0 | 13MiB / 19968MiB | ...`, and below it another for its BAR1.
  void take_row(std::int64_t line) {
    std::string_view first = cells_[0];
    const auto number = to_number<std::uint8_t>(next_word(first));
    const bool has_sizes = contains(cells_[1], "MiB");
    if (number && !has_sizes && part_ == Part::gpus) {
      gpu_ = *number;
      model_ = trim(first.substr(0, first.find_last_of(' ')));
    } else if (number && part_ == Part::slices) {
      add_sample(*number, fmt::format("MIG {}", cells_[0].substr(cells_[0].find_last_of(' ') + 1)), {}, line);
    } else if (const auto gpu = std::exchange(gpu_, std::nullopt)) {
      std::string_view busy = cells_.size() > 2 ? cells_[2] : "";
      add_sample(*gpu, "", {to_number<float>(next_word(busy, " %")), to_number<float>(next_word(first, " C"))}, line);
    }
  }

  void add_sample(int gpu, const std::string& slice, GpuActivity activity, std::int64_t line) {
    std::string_view sizes = cells_[1];
    const auto used = parse_size(next_word(sizes, "/"));
    if (!used || !time_ || cells_.size() < 3) {
      sink_->remarks().skip_row(line);
      return;
    }
    const auto [place, is_new] = series_.try_emplace({gpu, slice});
    if (is_new) {
      place->second =
          sink_->declare(qualified({SeriesId::of({static_cast<unsigned>(gpu)}), {{"model", as_label(model_)}}}, slice));
    }
    sink_->remarks().count_row();
    sink_->add({place->second, *time_, used->count(), parse_size(next_word(sizes, "/")), activity, line});
  }

  SampleSink* sink_;
  TimestampReader clock_;
  Cells cells_;
  Part part_ = Part::other;
  std::int64_t tables_ = 0;
  bool has_dates_ = false;
  std::optional<Seconds> next_time_;
  std::optional<Seconds> time_;
  std::optional<int> gpu_;  ///< The GPU whose first row was the previous line.
  std::string model_;
  std::map<std::pair<int, std::string>, std::size_t> series_;
};

void read_smi_tables(Input input, SampleSink& sink) {
  SmiTables tables(sink);
  LineReader lines(std::move(input));
  while (const auto line = lines.next()) tables.take(*line);
}

}  // namespace

const Format smi_tables{is_smi_tables, read_smi_tables};

}  // namespace oomcast::logs
