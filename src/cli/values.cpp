#include "cli/values.hpp"

#include <fmt/format.h>

#include "core/command_line.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/unit_text.hpp"

namespace oomcast::cli {

Bytes read_limit(std::string_view place, std::string_view text) {
  const auto size = parse_size(text);
  if (!size || *size < Bytes(1)) {
    throw UserError(
        fmt::format("{}: {} is not a size; write for example 2GiB, 500M or a number of bytes", place, excerpt(text)));
  }
  return *size;
}

Seconds read_duration(std::string_view place, std::string_view text, Seconds least, Seconds most) {
  const auto duration = parse_duration(text);
  if (!duration)
    throw UserError(fmt::format("{}: {} is not a duration; write for example 100ms, 1s or 2min", place, excerpt(text)));
  if (*duration < least || *duration > most) {
    throw UserError(fmt::format("{}: {} is out of range; choose from {} to {}", place, excerpt(text),
                                format_duration(least), format_duration(most)));
  }
  return *duration;
}

Seconds read_sampling_interval(std::string_view place, std::string_view text) {
  return read_duration(place, text, 10ms, 10min);
}

forecast::EngineChoice read_engine(std::string_view place, std::string_view text) {
  const auto engine = from_name<forecast::EngineChoice>(text);
  if (!engine) throw UserError(fmt::format("{}: {} is not an engine; use auto, rules or model", place, excerpt(text)));
  return *engine;
}

monitor::Learning read_learning(std::string_view place, std::string_view text) {
  const auto learning = from_name<monitor::Learning>(text);
  if (!learning)
    throw UserError(fmt::format("{}: {} is no way of learning; use off, shadow or promote", place, excerpt(text)));
  return *learning;
}

Language read_language(std::string_view place, std::string_view text) {
  const auto language = from_name<Language>(lowercase(text));
  if (!language) throw UserError(fmt::format("{}: {} is not a language here; use en or zh", place, excerpt(text)));
  return *language;
}

std::string read_job_name(std::string_view place, std::string_view text) {
  if (trim(text).empty() || printable(text) != text)
    throw UserError(fmt::format("{}: {} is not a name; write for example resnet-nightly", place, excerpt(text)));
  return masked_command(std::string(text), Masker::of_this_process());
}

std::size_t read_count(std::string_view place, std::string_view text, std::size_t least, std::size_t most) {
  const auto count = to_number<std::size_t>(text);
  if (!count || *count < least || *count > most)
    throw UserError(fmt::format("{}: {} is not a whole number from {} to {}", place, excerpt(text), least, most));
  return *count;
}

Kind read_kind(std::string_view place, std::string_view text) {
  const auto kind = from_name<Kind>(text);
  if (!kind) throw UserError(fmt::format("{}: {} is not a kind of memory; use gpu or host", place, excerpt(text)));
  return *kind;
}

}  // namespace oomcast::cli
