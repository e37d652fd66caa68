#include "logs/log_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "logs/formats/formats.hpp"

namespace oomcast::logs {
namespace {

namespace fs = std::filesystem;

/// nvidia-smi's tables may stand far apart in a job's output.
constexpr std::size_t head_size = 4U << 20U;

/// The first that recognises a file reads it. What none does is taken for a table.
constexpr std::array formats{&wandb_file, &smi_tables, &prometheus_json, &json_lines, &mprof};

std::optional<fs::path> log_of_run(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().extension() == ".wandb") return entry->path();
  }
  for (const char* const name : {"wandb-events.jsonl", "files/wandb-events.jsonl"}) {
    if (fs::is_regular_file(folder / name, error)) return folder / name;
  }
  return std::nullopt;
}

fs::path log_in(const fs::path& folder) {
  if (auto log = log_of_run(folder)) return *log;
  std::vector<fs::path> logs;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    // `latest-run` is a link to one of the others.
    if (auto log = entry->is_symlink(ignored) ? std::nullopt : log_of_run(entry->path())) logs.push_back(*log);
  }
  if (logs.size() == 1) return logs.front();
  const std::string name = printable(folder.string());
  if (logs.empty())
    throw UserError(fmt::format("{} is a folder, and not that of a Weights & Biases run; name a log file in it", name));
  throw UserError(fmt::format("{} holds {} runs; name one, such as {}", name, logs.size(),
                              printable(std::ranges::max(logs).string())));
}

}  // namespace

Input open_log(const fs::path& path) {
  std::error_code error;
  return Input::open(path != "-" && fs::is_directory(path, error) ? log_in(path) : path);
}

std::vector<std::string> read_log(Input input, const LogOptions& options, const Take& take) {
  Feed feed(input.origin(), options, take);
  const std::string_view head = input.peek(head_size);
  const auto* const format = std::ranges::find_if(formats, [&](const Format* each) { return each->recognises(head); });
  if (format == formats.end() || *format != &wandb_file) require_text(input);
  (format != formats.end() ? (*format)->read : read_table)(std::move(input), feed);
  return feed.finish();
}

}  // namespace oomcast::logs
