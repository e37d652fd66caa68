// The response of Prometheus's /api/v1/query_range, whole or just its `result`.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "logs/columns/plan.hpp"
#include "logs/formats/formats.hpp"
#include "logs/formats/json_events.hpp"

namespace oomcast::logs {
namespace {

constexpr std::size_t most_labels = 256;

bool is_prometheus_json(std::string_view head) {
  head = head.substr(0, 1U << 16U);
  return json_lines.recognises(head) && (contains(head, "\"resultType\"") || contains(head, "\"errorType\"") ||
                                         (contains(head, "\"metric\"") && contains(head, "\"values\"")));
}

/// The bytes of an `Input`, for the parser. The parser keeps a token whole, so this refuses one that is too long.
class Characters {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  Characters() = default;
  Characters(Input& input, std::size_t& token_size) : input_(&input), token_size_(&token_size) {}

  char operator*() const { return input_->held().front(); }

  Characters& operator++() {
    input_->drop(1);
    if (++*token_size_ > LineReader::longest_piece) {
      throw UserError(
          fmt::format("{} has a JSON value of more than 1 MiB; check that it is a memory log", input_->name()));
    }
    return *this;
  }

  /// The parser only ever compares with the end.
  bool operator==(const Characters& /*end*/) const { return input_->held().empty() && !input_->grow(); }

 private:
  Input* input_ = nullptr;
  std::size_t* token_size_ = nullptr;
};

class RangeResult final : public JsonEvents {
 public:
  explicit RangeResult(SampleSink& sink) : JsonEvents(sink.remarks()), sink_(&sink) {}

  void read(Input input) {
    const bool is_whole = nlohmann::json::sax_parse(Characters(input, token_size_), Characters(), this);
    if (sink_->has_samples()) {
      if (!is_whole) sink_->remarks().note("the JSON is cut or damaged; what comes before that was read");
      return;
    }
    if (!problem_.empty()) throw sink_->remarks().error(problem_);
    throw sink_->remarks().error(is_whole
                                     ? "has no series of samples; use /api/v1/query_range, with a query that matches"
                                     : "is cut or damaged JSON; save the response again");
  }

 private:
  struct Pair {
    double time = 0;
    std::optional<double> value;
  };

  [[nodiscard]] bool is_under(std::string_view key, std::size_t levels) const {
    return path().size() > levels && path()[path().size() - 1 - levels] == key;
  }

  void on_scalar(std::optional<double> number, const std::string& text) override {
    token_size_ = 0;
    if (is_under("values", 2)) {
      if (const auto time = std::exchange(time_, std::nullopt)) {
        waiting_.push_back({*time, number});
      } else {
        time_ = number;
      }
      if (has_metric_) release();
      if (waiting_.size() > SampleSink::most_sorted_samples)
        throw sink_->remarks().error("has too many values before their metric; keep the keys in Prometheus's order");
    } else if (is_under("metric", 1) && labels_.size() < most_labels) {
      labels_[shortened(path().back(), 120)] = as_label(text);
    } else if (path().size() == 1 && path().front() == "error") {
      problem_ = fmt::format("is Prometheus's error {}; fix the query", excerpt(text));
    }
  }

  void on_leave() override {
    token_size_ = 0;
    time_.reset();
    if (is_under("metric", 0)) {
      has_metric_ = true;
      series_depth_ = path().size();
      begin_series();
    } else if (has_metric_ && path().size() < series_depth_) {
      release();
      has_metric_ = false;
      labels_.clear();
    }
  }

  void begin_series() {
    if (++series_count_ > 8 * SampleSink::most_series) throw sink_->too_many_series();
    const std::string name = labels_.contains("__name__") ? labels_["__name__"] : "value";
    plan_.emplace(std::vector<Column>{{name, meaning_of(name)}}, sink_->options());
    if (plan_->is_empty()) {
      if (problem_.empty()) problem_ = plan_->why_empty();
      sink_->remarks().note(fmt::format("{} is not known as memory usage, and was left out", excerpt(name)));
    }
    plan_->add_notices(sink_->remarks());
    series_ = {subject()};
  }

  RowSubject subject() {
    RowSubject about{.labels = labels_};
    if (const auto gpu = labels_.find("gpu"); gpu != labels_.end()) about.gpu = to_number<std::uint8_t>(gpu->second);
    if (const auto model = labels_.find("modelName"); model != labels_.end()) about.labels["model"] = model->second;
    for (const char* const key : {"Hostname", "hostname", "exported_pod", "pod", "container", "name", "instance"}) {
      const auto label = labels_.find(key);
      if (label != labels_.end() && std::ranges::count(about.qualifier, '/') < 1)
        about.qualifier += (about.qualifier.empty() ? "" : "/") + label->second;
    }
    const int count = ++seen_[{about.gpu, about.qualifier}];
    if (count > 1) add_qualifier(about.qualifier, fmt::format("series {}", count));
    return about;
  }

  void release() {
    for (const auto& [time, value] : waiting_) {
      if (!plan_ || plan_->is_empty()) break;
      values_.assign(1, value);
      plan_->convert_to_bytes(values_);
      if (plan_->add_row(values_, series_, {.stamp = Seconds(time), .line = 1}, *sink_)) {
        sink_->remarks().count_row();
      } else {
        sink_->remarks().skip_row(1);
      }
    }
    waiting_.clear();
  }

  SampleSink* sink_;
  std::size_t token_size_ = 0;
  Labels labels_;
  bool has_metric_ = false;
  std::size_t series_depth_ = 0;
  std::size_t series_count_ = 0;
  std::optional<ColumnPlan> plan_;
  SubjectSeries series_;
  Values values_;
  std::optional<double> time_;  ///< The time of the pair that is being read.
  std::vector<Pair> waiting_;   ///< Values that came before their metric's labels.
  std::map<std::pair<std::optional<int>, std::string>, int> seen_;
  std::string problem_;
};

void read_prometheus_json(Input input, SampleSink& sink) { RangeResult(sink).read(std::move(input)); }

}  // namespace

const Format prometheus_json{is_prometheus_json, read_prometheus_json};

}  // namespace oomcast::logs
