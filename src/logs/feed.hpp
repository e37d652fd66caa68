#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "logs/log_reader.hpp"
#include "logs/remarks.hpp"
#include "logs/run_clock.hpp"

namespace oomcast::logs {

/// A sample as the file has it.
struct Point {
  std::size_t series = 0;  ///< From `Feed::declare`.
  Seconds stamp{};
  double used = 0;  ///< In bytes, or in percent of a size that the file does not give.
  std::optional<Bytes> limit;
  GpuActivity activity;
  std::int64_t line = 0;
  bool is_percent = false;
  bool opens_run = false;
  bool may_open_run = false;  ///< It does if it comes after a long pause.
};

/// What all formats have in common. It takes their points, puts them in order, tells appended runs apart, applies the
/// limit, and hands on readings.
class Feed {
 public:
  static constexpr std::size_t most_series = 512;
  static constexpr std::size_t most_sorted_points = 500'000;

  Feed(std::shared_ptr<const Origin> origin, const LogOptions& options, const Take& take);

  /// The same name gives the same number.
  std::size_t declare(Series series);

  void add(const Point& point);
  void keep_stamps() { clock_.keep_stamps(); }

  /// Returns the notices. Throws `UserError` if there has been no sample.
  std::vector<std::string> finish();

  [[nodiscard]] UserError too_many_series() const;
  [[nodiscard]] bool has_points() const { return stage_ != Stage::looking || !held_.empty(); }
  [[nodiscard]] const LogOptions& options() const { return options_; }
  [[nodiscard]] Remarks& remarks() { return remarks_; }

 private:
  enum class Stage : std::uint8_t { looking, sorting, streaming };

  struct Entry {
    Series series;
    Reading reading;  ///< Named for the run that it was last part of.
    int run = 0;
    bool lacks_size = false;
  };

  void decide();
  [[nodiscard]] bool is_out_of_order() const;
  [[nodiscard]] Kind choose_limited_kind();
  void release();
  bool follows_pause(Seconds stamp);
  void hand_on(const Point& point);

  std::shared_ptr<const Origin> origin_;
  const LogOptions& options_;
  const Take& take_;
  Remarks remarks_;
  std::vector<Entry> entries_;
  std::map<SeriesId, std::size_t> by_id_;
  std::size_t series_handed_on_ = 0;
  Stage stage_ = Stage::looking;
  std::deque<Point> held_;
  Kind limited_kind_ = Kind::host;
  RunClock clock_;
  std::optional<Seconds> last_stamp_;
  Seconds longest_gap_{};  ///< In this run.
  int run_ = 1;
  std::int64_t second_run_line_ = 0;
  bool has_gone_back_ = false;
};

/// The name of a series that is one of several for the same memory, as in `gpu0@pid 123` or `job@machine, run 2`.
Series qualified(Series series, std::string_view qualifier);

}  // namespace oomcast::logs
