#include "cli/log_flags.hpp"

#include <fmt/format.h>

#include "cli/values.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "ingest/columns/meaning.hpp"
#include "ingest/table/rounds.hpp"

namespace oomcast::cli {
namespace {

std::optional<char> decimal_mark_named(std::string_view name) {
  if (name == "point" || name == "comma") return name == "point" ? '.' : ',';
  return std::nullopt;
}

std::optional<std::size_t> gpu_count_in(std::string_view text) {
  const auto count = to_number<std::size_t>(text);
  return count >= 1U && count <= ingest::Rounds::most_gpus ? count : std::nullopt;
}

/// The flag's value as `read` has it, if the flag is given.
auto read_flag(const Arguments& arguments, const Flag& flag, auto read, std::string_view choices) {
  const auto text = arguments.value(flag);
  const auto value = text ? read(*text) : std::nullopt;
  if (text && !value) throw UserError(fmt::format("{}: {} is not known; give {}", flag.name, excerpt(*text), choices));
  return value;
}

}  // namespace

ingest::LogOptions log_options(const Arguments& arguments) {
  const auto unit_as_written = [](std::string_view name) { return ingest::unit_named(name, true); };
  ingest::LogOptions options{
      .columns = arguments.value(log_flag::columns).value_or(""),
      .usage = arguments.values(log_flag::usage),
      .time = arguments.value(log_flag::time).value_or(""),
      .unit = read_flag(arguments, log_flag::unit, unit_as_written, "bytes, KiB, MiB, GiB, KB, MB, GB or %"),
      .decimal_mark = read_flag(arguments, log_flag::decimal, decimal_mark_named, "point or comma"),
      .date_order = read_flag(arguments, log_flag::date_order, from_name<DateOrder>, "dmy or mdy"),
      .gpus = read_flag(arguments, log_flag::gpus, gpu_count_in, "a number from 1 to 16")};
  if (const auto text = arguments.value(flag::kind)) options.kind = read_kind(flag::kind.name, *text);
  if (const auto text = arguments.value(log_flag::limit)) options.limit = read_limit(log_flag::limit.name, *text);
  if (const auto text = arguments.value(log_flag::interval))
    options.interval = read_duration(log_flag::interval.name, *text, 1ms, 24h);
  return options;
}

}  // namespace oomcast::cli
