#include "prometheus/query_answer.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "ingest/formats/json_events.hpp"

namespace oomcast::prometheus {
namespace {

constexpr std::size_t most_labels = 128;
constexpr std::size_t longest_label = 256;
constexpr double latest_time = 1e11;

/// A series stands at data.result[], its labels below `metric`, and its pairs at `values`[] or `value`.
constexpr std::size_t series_depth = 3;

class AnswerReader final : public ingest::JsonEvents {
 public:
  using JsonEvents::JsonEvents;

  QueryAnswer answer;
  std::string status;

 private:
  [[nodiscard]] bool is_in_result() const {
    return path().size() >= series_depth && path()[0] == "data" && path()[1] == "result";
  }

  void on_scalar(std::optional<double> number, const std::string& text) override {
    if (path().size() == 1 && path()[0] == "status") status = text;
    if (path().size() == 1 && path()[0] == "error") answer.error = printable(shortened(text, longest_label));
    if (!is_in_result() || path().size() < series_depth + 2) return;
    const std::string& part = path()[series_depth];
    if (part == "metric" && series_.labels.size() < most_labels) {
      series_.labels[printable(shortened(path().back(), longest_label))] = printable(shortened(text, longest_label));
    } else if (part == "values" || part == "value") {
      if (++items_ == 1) time_ = number.value_or(-1);
      const bool is_sound = items_ == 2 && number && time_ >= 0 && time_ < latest_time;
      if (is_sound && (series_.points.empty() || Moment(Seconds(time_)) > series_.points.back().time))
        series_.points.push_back({Moment(Seconds(time_)), *number});
    }
  }

  void on_leave() override {
    items_ = 0;
    if (!is_in_result() || path().size() != series_depth) return;
    if (!series_.points.empty()) answer.series.push_back(std::move(series_));
    series_ = {};
  }

  TimeSeries series_;
  std::size_t items_ = 0;  ///< Of the pair that is being read.
  double time_ = 0;
};

}  // namespace

std::optional<QueryAnswer> parse_query_answer(std::string_view json) {
  const ingest::Remarks remarks("the answer");
  AnswerReader reader(remarks);
  try {
    if (!nlohmann::json::sax_parse(json, &reader)) return std::nullopt;
  } catch (const UserError&) {
    return std::nullopt;
  }
  if (reader.status != "success" && reader.answer.error.empty()) return std::nullopt;
  return std::move(reader.answer);
}

}  // namespace oomcast::prometheus
