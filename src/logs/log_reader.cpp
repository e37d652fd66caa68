#include "logs/log_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "logs/formats/formats.hpp"

namespace oomcast::logs {
namespace {

namespace fs = std::filesystem;

/// Enough to hold two of nvidia-smi's tables, which may be far apart in a job's output.
constexpr std::size_t text_head_size = 4U << 20U;
constexpr std::size_t binary_head_size = 64;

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
    throw UserError(fmt::format("{} is a folder without a Weights & Biases run; name a log file in it", name));
  throw UserError(fmt::format("{} holds {} runs; name one, such as {}", name, logs.size(),
                              printable(std::ranges::max(logs).string())));
}

const Format& format_of(Input& input, const LogOptions& options) {
  for (const Format* const format : binary_formats) {
    if (format->recognises(input.peek(binary_head_size))) return *format;
  }
  require_text(input, options.encoding);
  const std::string_view head = input.peek(text_head_size);
  return **std::ranges::find_if(text_formats, [&](const Format* each) { return each->recognises(head); });
}

}  // namespace

Input open_log(const fs::path& path) {
  std::error_code error;
  return Input::open(path != "-" && fs::is_directory(path, error) ? log_in(path) : path);
}

std::vector<std::string> read_log(Input input, const LogOptions& options, const ReadingHandler& handler) {
  const auto status = input.status();
  const Format& format = format_of(input, options);
  SampleSink sink(status, options, handler);
  try {
    format.read(std::move(input), sink);
    return sink.finish();
  } catch (const UserError& error) {
    // The wrong encoding can cause almost any error.
    if (!status->encoding_problem) throw;
    throw UserError(fmt::format("{}. Note that {}", error.what(), *status->encoding_problem));
  }
}

}  // namespace oomcast::logs
