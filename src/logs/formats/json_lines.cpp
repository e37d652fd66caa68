// One JSON object on each line: `wandb-events.jsonl`, and home-made logs.

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "logs/columns/meaning.hpp"
#include "logs/columns/plan.hpp"
#include "logs/formats/formats.hpp"
#include "logs/formats/json_events.hpp"
#include "logs/values/amounts.hpp"
#include "logs/values/timestamps.hpp"

namespace oomcast::logs {
namespace {

/// How much of the file is used to recognise it and to find its keys: some hundreds of lines.
constexpr std::size_t json_head_size = 1U << 16U;

bool is_json(std::string_view head) {
  head = trim(head.substr(0, json_head_size));
  // A comment, or the fence of a Markdown code block, may come first.
  while (head.starts_with("//") || head.starts_with("```")) {
    next_word(head, "\r\n");
    head = trim(head);
  }
  return head.starts_with('{') || (head.starts_with('[') && trim(head.substr(1)).find_first_of("[{") == 0) ||
         (contains(head, "\n{\"") && contains(head, "\"_timestamp\""));
}

/// Reports the scalars of an object under flat keys, such as `gpu.used`.
class FlatObject : public JsonEvents {
 public:
  using JsonEvents::JsonEvents;

 protected:
  bool parse(std::string_view text) {
    const auto attempt = [&](std::string_view json) {
      on_begin();
      return nlohmann::json::sax_parse(json, this);
    };
    // Python writes these, although JSON has no such numbers.
    return trim(text).starts_with('{') &&
           (attempt(text) ||
            attempt(replaced(replaced(replaced(text, "NaN", "null"), "-Infinity", "null"), "Infinity", "null")));
  }

  virtual void on_begin() {}
  virtual void on_value(const std::string& key, std::optional<double> number, const std::string& text) = 0;
  virtual void on_listed_value(const std::string& /*key*/) {}

  static std::string spelling_of(std::optional<double> number, const std::string& text) {
    return number ? fmt::format("{}", *number) : text;
  }

 private:
  void on_scalar(std::optional<double> number, const std::string& text) final {
    key_.clear();
    bool is_listed = false;
    for (const std::string& part : path()) {
      is_listed = is_listed || part.empty();
      if (!key_.empty() && !part.empty()) key_ += '.';
      key_ += part;
    }
    is_listed ? on_listed_value(key_) : on_value(key_, number, text);
  }

  std::string key_;
};

/// Learns from the first lines which key is the time, and which keys name the GPU or the process.
class KeyRoles final : public FlatObject {
 public:
  struct SubjectKey {
    Role role = Role::subject;
    std::optional<std::string> usual;  ///< Its only value in the first lines, which is left out of series names.
  };

  std::string time_key;
  std::map<std::string, SubjectKey> subject_keys;

  KeyRoles(std::string_view head, SampleSink& sink) : FlatObject(sink.remarks()), time_key(sink.options().time) {
    for (const std::string_view line : words(head, "\r\n")) parse(line);
    for (const auto& [key, texts] : values_) {
      const Meaning meaning = meaning_of(key);
      const std::vector<std::string_view> cells(texts.begin(), texts.end());
      if (meaning.role != Role::time || !sink.options().time.empty()) continue;
      const auto numbers = numbers_in(cells);
      const bool is_date = parse_timestamp(cells.front()) || (!numbers.empty() && numbers.front() > earliest_unix_time);
      if (meaning.is_exact || (time_key.empty() && (is_date || is_mostly_monotonic(cells)))) time_key = key;
    }
    find_subject_keys(sink);
  }

 private:
  void find_subject_keys(SampleSink& sink) {
    const auto times = values_.find(time_key);
    const std::size_t moments =
        times == values_.end() ? 0 : count_distinct({times->second.begin(), times->second.end()});
    for (const auto& [key, texts] : values_) {
      const Meaning meaning = meaning_of(key);
      if (meaning.role != Role::gpu && meaning.role != Role::subject) continue;
      const std::vector<std::string_view> cells(texts.begin(), texts.end());
      require_readable_subjects(key, cells, sink);
      if (!identifies_subjects(meaning, cells, moments)) continue;
      if (count_distinct(cells) > 1) {
        subject_keys[key] = {meaning.role};
      } else if (meaning.role == Role::subject) {
        subject_keys[key] = {meaning.role, as_label(cells.front())};
      }
    }
  }

  void on_value(const std::string& key, std::optional<double> number, const std::string& text) override {
    values_[key].push_back(spelling_of(number, text));
  }

  std::map<std::string, std::vector<std::string>> values_;
};

class JsonLines final : public FlatObject {
 public:
  JsonLines(const KeyRoles& roles, SampleSink& sink)
      : FlatObject(sink.remarks()),
        roles_(&roles),
        sink_(&sink),
        records_(sink),
        clock_(sink.options().date_order, sink.remarks()) {}

  void take(const Line& line) {
    line_ = line.number;
    Remarks& remarks = sink_->remarks();
    const bool is_read = parse(line.text);
    const bool is_counted = roles_->time_key.empty() && sink_->options().interval;
    if (!is_read && !line.is_cut) {
      remarks.reject_row(line_, "this line is not one whole JSON object; to convert an array, use `jq -c '.[]'`");
    } else if (!is_read || !records_.has_usage()) {
      if (!is_read || lacks_value_) remarks.skip_row(line_);
    } else if (time_ || is_counted) {
      if (!time_) {
        time_ =
            static_cast<double>(rows_[{subject_.gpu, subject_.qualifier}]++) * sink_->options().interval.value_or(0s);
      }
      records_.end_record(time_.value_or(0s), line_, subject_);
    } else if (roles_->time_key.empty()) {
      throw remarks.error(
          line_, "no key holds a time; give the time between lines, as in --interval 1s, or name the key with --time");
    } else {
      remarks.skip_row(line_);
    }
  }

  void finish() { records_.finish(); }

 private:
  void on_begin() override {
    records_.discard();
    time_.reset();
    subject_ = {};
    lacks_value_ = false;
  }

  void on_value(const std::string& key, std::optional<double> number, const std::string& text) override {
    const auto amount = number || text.empty() ? std::nullopt : read_amount(text);
    const auto unit = amount ? unit_named(amount->unit) : std::nullopt;
    const Meaning& meaning = amount && unit ? set_with_unit(key, *amount, *unit) : records_.set(key, number);
    lacks_value_ = lacks_value_ || (meaning.role == Role::usage && !number && !unit);
    if (key == roles_->time_key)
      time_ = number ? from_count(*number, meaning.time_unit.value_or(1s)) : clock_.read(text, line_);
    if (const auto found = roles_->subject_keys.find(key); found != roles_->subject_keys.end()) {
      const std::string value = as_label(spelling_of(number, text));
      const auto& [role, usual] = found->second;
      const auto gpu = role == Role::gpu ? gpu_number_in(value) : std::nullopt;
      if (gpu) subject_.gpu = gpu;
      if (role == Role::gpu && value.empty()) subject_.is_gpu_unknown = true;
      if (!gpu && value != usual) add_qualifier(subject_.qualifier, number ? key + " " + value : value);
    }
  }

  const Meaning& set_with_unit(const std::string& key, const Amount& amount, Unit unit) {
    const auto stated = meaning_of(key).unit;
    if (!stated || stated->is_percent() || unit.is_percent())
      return records_.set(fmt::format("{} [{}]", key, amount.unit), amount.number);
    return records_.set(key, amount.number * (unit.size / stated->size));
  }

  void on_listed_value(const std::string& key) override {
    if (records_.set("a list of " + key, std::nullopt).role == Role::usage) {
      sink_->remarks().note(
          fmt::format("{} is within a list, and was left out; write one line for each GPU or process", excerpt(key)));
    }
  }

  const KeyRoles* roles_;
  SampleSink* sink_;
  RecordReader records_;
  TimestampReader clock_;
  std::optional<Seconds> time_;
  RowSubject subject_;
  bool lacks_value_ = false;
  std::int64_t line_ = 0;
  std::map<std::pair<std::optional<int>, std::string>, std::int64_t> rows_;  ///< By subject, in a log without times.
};

void read_json_lines(Input input, SampleSink& sink) {
  if (trim(input.peek(1024)).starts_with('['))
    throw sink.remarks().error("is a JSON array; to get one object on each line, pipe it in through `jq -c '.[]'`");
  const KeyRoles roles(input.peek(json_head_size), sink);
  JsonLines reader(roles, sink);
  LineReader lines(std::move(input));
  while (const auto line = lines.next()) {
    if (!trim(line->text).empty()) reader.take(*line);
  }
  reader.finish();
}

}  // namespace

const Format json_lines{is_json, read_json_lines};

}  // namespace oomcast::logs
