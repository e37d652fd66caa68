// What all formats share between parsing a sample and passing it on as a reading.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "logs/log_reader.hpp"
#include "logs/remarks.hpp"

namespace oomcast::logs {

/// Turns the timestamps of a log into times that never go back. A timestamp that goes back is a row slightly out of
/// order, a clock that was set back, or the start of another run.
class RunClock {
 public:
  struct Position {
    Seconds time;
    bool went_back = false;  ///< The timestamp went back, and the time continues from the latest one.
    bool opens_run = false;
  };

  /// Dates become times since the first date. Elapsed times stay as they are.
  Position place(std::size_t series, Seconds stamp);

  /// Treats every timestamp as an elapsed time, however large it is.
  void keep_stamps() { keeps_stamps_ = true; }

  /// Begins a new run. Returns false if the current run has had no sample.
  bool restart();

 private:
  struct SeriesClock {
    Seconds first;
    Seconds latest;
    Seconds now;  ///< The time of the last row, which may be before `latest`.
    Seconds set_back{};
    std::int64_t samples = 0;
  };

  SeriesClock& advance(std::size_t series, Seconds stamp);

  std::vector<SeriesClock> clocks_;  ///< By series, since a file may give one series whole before the next.
  std::optional<Seconds> origin_;
  bool keeps_stamps_ = false;
};

/// A sample as the file has it.
struct RawSample {
  std::size_t series = 0;  ///< From `SampleSink::declare`.
  Seconds stamp{};
  double used = 0;  ///< In bytes, or in percent of a size that the file does not give.
  std::optional<Bytes> limit;
  GpuActivity activity;
  std::int64_t line = 0;
  bool is_percent = false;
  bool opens_run = false;
  bool may_open_run = false;  ///< It opens a run if it comes after a long pause.
};

/// Takes the samples of any format, puts them in order, separates appended runs, applies the limit, and passes the
/// readings to the handler.
class SampleSink {
 public:
  /// These bound the memory that a log can take.
  static constexpr std::size_t most_series = 512;
  static constexpr std::size_t most_sorted_samples = 500'000;

  SampleSink(std::shared_ptr<const InputStatus> input, const LogOptions& options, const ReadingHandler& handler);

  /// Returns the number of the series. The same id always gets the same number.
  std::size_t declare(Series series);

  void add(const RawSample& raw);
  void keep_stamps() { clock_.keep_stamps(); }

  /// Returns the notices. Throws `UserError` if there has been no sample.
  std::vector<std::string> finish();

  /// Whether `text` has lost a character because the file is not valid in its encoding.
  [[nodiscard]] bool is_garbled(std::string_view text) const;

  [[nodiscard]] UserError too_many_series() const;
  [[nodiscard]] bool has_samples() const { return stage_ != Stage::checking_order || !held_.empty(); }
  [[nodiscard]] const LogOptions& options() const { return options_; }
  [[nodiscard]] Remarks& remarks() { return remarks_; }

 private:
  enum class Stage : std::uint8_t { checking_order, sorting, streaming };

  struct Entry {
    Series series;
    Reading reading;  ///< Its series has the name for `run`.
    int run = 0;
    bool lacks_size = false;  ///< It has samples in percent, and no limit to convert them with.
  };

  void decide();
  [[nodiscard]] bool is_out_of_order() const;
  [[nodiscard]] Kind choose_limited_kind();
  void release();
  bool follows_pause(Seconds stamp);
  void emit(const RawSample& raw);

  std::shared_ptr<const InputStatus> input_;
  const LogOptions& options_;
  const ReadingHandler& handler_;
  Remarks remarks_;
  std::vector<Entry> entries_;
  std::map<SeriesId, std::size_t> by_id_;
  std::size_t series_emitted_ = 0;
  Stage stage_ = Stage::checking_order;
  std::deque<RawSample> held_;
  Kind limited_kind_ = Kind::host;
  RunClock clock_;
  std::optional<Seconds> last_stamp_;
  Seconds longest_gap_{};  ///< In this run.
  int run_ = 1;
  std::int64_t second_run_line_ = 0;
  bool has_gone_back_ = false;
};

/// Text from a log, made safe and short enough for a label or for the name of a series.
std::string as_label(std::string_view text);

/// Adds `part` to a list such as `machine, run 2`, which tells apart several series for the same memory.
void add_qualifier(std::string& qualifiers, std::string_view part);

/// `series` with one more qualifier, as in `gpu0@pid 123`.
Series qualified(Series series, std::string_view qualifier);

}  // namespace oomcast::logs
