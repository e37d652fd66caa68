// One JSON object a line: `wandb-events.jsonl`, and home-made logs.

#include <fmt/format.h>

#include "core/text.hpp"
#include "ingest/columns/records.hpp"
#include "ingest/formats/formats.hpp"
#include "ingest/formats/json_events.hpp"
#include "ingest/stamp_clock.hpp"
#include "ingest/text/line_reader.hpp"

namespace oomcast::ingest {
namespace {

bool is_json(std::string_view head) {
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  head = trim(head);
  return head.starts_with('{') || (head.starts_with('[') && trim(head.substr(1)).find_first_of("[{") == 0) ||
         (contains(head, "\n{\"") && contains(head, "\"_timestamp\""));
}

class JsonLines final : public JsonEvents {
 public:
  explicit JsonLines(Feed& feed) : JsonEvents(feed.remarks()), feed_(&feed), records_(feed), clock_(feed) {}

  void take(const Line& line) {
    line_ = line.number;
    // Python writes these, although JSON has no such numbers.
    const bool is_read =
        parse(line.text) ||
        parse(replaced(replaced(replaced(line.text, "NaN", "null"), "-Infinity", "null"), "Infinity", "null"));
    const auto interval = feed_->options().interval;
    if (is_read && !records_.has_usage()) {
      records_.discard();
    } else if (is_read && (time_ || (interval && time_key_.empty()))) {
      records_.feed(time_.value_or(static_cast<double>(rows_++) * interval.value_or(0s)), line_);
    } else if (is_read && time_key_.empty()) {
      throw feed_->remarks().error(
          line_, "no key holds a time; give the time between lines, as in --interval 1s, or name the key with --time");
    } else if (is_read || line.is_cut) {
      feed_->remarks().skip_row(line_);
    } else {
      feed_->remarks().reject_row(line_, "this is not one JSON object a line; `jq -c '.[]'` makes that of an array");
    }
  }

  void finish() { records_.finish(); }

 private:
  bool parse(std::string_view text) {
    records_.discard();
    time_.reset();
    return trim(text).starts_with('{') && nlohmann::json::sax_parse(text, this);
  }

  void on_scalar(std::optional<double> number, const std::string& text) override {
    key_.clear();
    for (const std::string& part : path()) {
      if (part.empty()) return;
      if (!key_.empty()) key_ += '.';
      key_ += part;
    }
    const Meaning& meaning = records_.set(key_, number);
    const std::string& choice = feed_->options().time;
    if (choice.empty() ? meaning.role != Role::time : key_ != choice) return;
    // The first record settles which key is the time.
    if (time_key_.empty() || (meaning.is_exact && !feed_->has_points())) time_key_ = key_;
    if (key_ != time_key_) return;
    time_ = number ? from_count(*number, meaning.time_unit.value_or(1s)) : clock_.read(text, line_);
  }

  Feed* feed_;
  Records records_;
  StampClock clock_;
  std::string key_;
  std::string time_key_;
  std::optional<Seconds> time_;
  std::int64_t line_ = 0;
  std::int64_t rows_ = 0;
};

void read_json_lines(Input input, Feed& feed) {
  if (const std::string_view head = trim(input.peek(1024)); head.starts_with('['))
    throw feed.remarks().error("is a JSON array; for one object a line, pipe it in through `jq -c '.[]'`");
  JsonLines reader(feed);
  LineReader lines(std::move(input));
  while (const auto line = lines.next()) {
    if (!trim(line->text).empty()) reader.take(*line);
  }
  reader.finish();
}

}  // namespace

const Format json_lines{is_json, read_json_lines};

}  // namespace oomcast::ingest
