#include "collect/hook/hook_protocol.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace oomcast::collect {
namespace {

constexpr std::size_t longest_field = 300;
constexpr std::size_t longest_key = 40;
constexpr std::size_t most_list_items = 64;
constexpr std::size_t most_frames = 2048;
constexpr std::size_t deepest_stack = 256;
constexpr std::size_t longest_summary = 16384;
constexpr std::size_t longest_last_words = 65536;

/// The end of a path says more than its start.
std::string end_of(std::string_view text) {
  const std::size_t surplus = text.size() - std::min(text.size(), longest_field);
  return std::string(text.substr(whole_characters(text, surplus).size()));
}

/// `path` with each long dict key in it cut short, as in `cache['a long ke...']`.
std::string with_short_keys(std::string_view path) {
  std::string shown;
  while (!path.empty()) {
    const std::size_t open = std::min(path.find("['"), path.find("[\""));
    if (open == std::string_view::npos) break;
    const std::string closer{path[open + 1], ']'};
    shown += path.substr(0, open + 2);
    path.remove_prefix(open + 2);
    const std::string_view key = path.substr(0, path.find(closer));
    shown += shortened(key, longest_key);
    path.remove_prefix(key.size());
  }
  return shown.append(path);
}

/// The tab-separated fields of one line, from left to right. One that is empty or missing is unknown.
class Fields {
 public:
  Fields(std::string_view line, const Masker& masker) : rest_(line), masker_(&masker) {}

  [[nodiscard]] bool are_left() const { return !rest_.empty(); }

  std::string_view raw() {
    const std::string_view field = rest_.substr(0, rest_.find('\t'));
    rest_.remove_prefix(std::min(rest_.size(), field.size() + 1));
    return field;
  }

  std::string text() { return end_of(printable(masker_->text(raw()))); }

  Container container() {
    const std::string_view path = raw();
    return {.path = end_of(with_short_keys(printable(masker_->text(path)))),
            .type = text(),
            .items = number<std::int64_t>().value_or(0),
            .item_size = number<Bytes>().value_or(Bytes()),
            .path_hash = std::hash<std::string_view>()(path)};
  }

  /// From `least` up to `largest_size`, so that sums neither overflow nor lose their meaning.
  template <typename Value>
  std::optional<Value> number(std::int64_t least = 0) {
    const auto value = to_number<std::int64_t>(raw());
    if (!value || *value < least || bytes(*value) > largest_size) return std::nullopt;
    if constexpr (std::is_same_v<Value, Bytes>) {
      return bytes(*value);
    } else {
      return static_cast<Value>(*value);
    }
  }

  /// A long text comes in pieces, up to the end of the line. It is masked by whoever quotes from it.
  std::string long_text() {
    std::string joined;
    while (are_left()) joined += printable(raw());
    return joined;
  }

  Bytes change() { return number<Bytes>(-largest_size.rounded()).value_or(Bytes()); }

  Frame frame() { return {.function = text(), .file = text(), .line = number<int>().value_or(0)}; }

  std::optional<Source> framework() {
    const auto source = from_name<Source>(raw());
    return is_framework(source) ? source : std::nullopt;
  }

 private:
  std::string_view rest_;
  const Masker* masker_;
};

void read_device(Fields& fields, std::vector<DeviceUsage>& devices) {
  const auto framework = fields.framework();
  const auto index = fields.number<unsigned>();
  std::string identity = fields.text();
  const auto allocated = fields.number<Bytes>();
  if (!framework || !index || *index >= most_list_items || !allocated || devices.size() == most_list_items) return;
  devices.push_back({.framework = *framework,
                     .index = *index,
                     .identity = std::move(identity),
                     .allocated = *allocated,
                     .high = fields.number<Bytes>().value_or(*allocated),
                     .peak = fields.number<Bytes>(),
                     .reserved = fields.number<Bytes>(),
                     .split = fields.number<Bytes>(),
                     .cap = fields.number<Bytes>(1),
                     .retries = fields.number<double>(),
                     .ooms = fields.number<double>(),
                     .idle_private = fields.number<Bytes>(),
                     .allocations = fields.number<double>()});
}

/// A site's stack is numbers of the `known` frames, which come before it in the packet.
void read_site(Fields& fields, const std::vector<Frame>& known, GpuSnapshot& snapshot) {
  const auto live = fields.number<Bytes>();
  std::vector<Frame> frames;
  while (fields.are_left() && frames.size() < deepest_stack) {
    const auto number = fields.number<std::size_t>();
    if (number && *number < known.size()) frames.push_back(known[*number]);
  }
  if (live && !frames.empty() && snapshot.size() < most_list_items) snapshot[frames] += *live;
}

std::optional<FrameworkOom> read_oom(Fields& fields) {
  const auto framework = fields.framework();
  if (!framework) return std::nullopt;
  const auto size = [&] { return fields.number<Bytes>(); };
  return FrameworkOom{.framework = *framework,
                      .index = fields.number<unsigned>(),
                      .figures = {.requested = size(),
                                  .allocated = size(),
                                  .reserved = size(),
                                  .free = size(),
                                  .capacity = size(),
                                  .allowed = size()}};
}

void read_state_line(std::string_view verb, Fields& fields, HookState& state) {
  if (verb == "step") {
    state.step = fields.number<std::int64_t>();
    state.last_step = fields.number<std::int64_t>();
  } else if (verb == "phase") {
    state.phase = fields.text();
  } else if (verb == "device") {
    read_device(fields, state.devices);
  } else if (verb == "gained" && state.gains.size() < most_list_items) {
    std::string phase = fields.text();
    state.gains[std::move(phase)] = {fields.change(), fields.change()};
  } else if (verb == "generator") {
    state.generator = fields.frame();
  }
}

template <typename Value>
std::string field_of(const std::optional<Value>& value) {
  return value ? fmt::format("{}", value->count()) : "";
}

}  // namespace

HookReport parse_report(std::string_view packet, Masker& masker) {
  HookReport report;
  std::vector<Frame> frames;
  for (const std::string_view line : words(packet, "\n")) {
    Fields fields(line, masker);
    const std::string_view verb = fields.raw();
    if (verb == "variable") {
      const std::string_view name = fields.raw();
      masker.add_variable(name, fields.long_text());
    } else if (verb == "sample") {
      report.wants_sample = true;
    } else if (verb == "loop") {
      report.is_from_loop = true;
    } else if (verb == "stopped") {
      report.has_stopped = true;
    } else if (verb == "snapshot") {
      report.snapshot.emplace();
    } else if (verb == "frame" && frames.size() < most_frames) {
      frames.push_back(fields.frame());
    } else if (verb == "site" && report.snapshot) {
      read_site(fields, frames, *report.snapshot);
    } else if (verb == "summary" && report.memory_summary.size() < longest_summary) {
      report.memory_summary += fields.text() + "\n";
    } else if (verb == "said" && report.final_output.size() < longest_last_words) {
      report.final_output += fields.long_text() + '\n';
    } else if (verb == "notice" && report.notices.size() < most_list_items) {
      report.notices.push_back(fields.text());
    } else if (verb == "census") {
      report.census.emplace();
    } else if (verb == "container" && report.census && report.census->size() < most_list_items) {
      report.census->push_back(fields.container());
    } else if (verb == "oom") {
      report.oom = read_oom(fields);
    } else if (verb == "uncaught" && report.oom) {
      report.oom->uncaught = fields.long_text();
    } else {
      read_state_line(verb, fields, report.state);
    }
  }
  return report;
}

std::string format_status(const Resource* worst, std::int64_t incident) {
  std::string text = fmt::format("incident\t{}\n", incident);
  if (worst == nullptr) return text;
  const auto add = [&](std::string_view name, const auto& value) { text += fmt::format("{}\t{}\n", name, value); };
  const Forecast& forecast = worst->forecast;
  if (worst->level() != Level::resolved) add("level", name_of(worst->level()));
  add("verdict", name_of(forecast.verdict));
  add("kind", name_of(worst->series.id.kind()));
  add("resource", worst->series.id.name());
  add("used_bytes", worst->used.count());
  add("limit_bytes", field_of(worst->limit));
  add("growth_bytes_per_s", field_of(forecast.growth));
  if (const auto& left = forecast.time_left) {
    add("eta_s", left->expected.count());
    add("eta_low_s", left->low.count());
    add("eta_high_s", left->high.count());
  }
  if (const auto& steps = forecast.steps) {
    add("growth_bytes_per_step", steps->growth.count());
    add("began_step", steps->began);
    if (steps->runs_out) add("eta_step", *steps->runs_out);
  }
  return text;
}

}  // namespace oomcast::collect
