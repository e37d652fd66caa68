#include "training/trace_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "data/outcome.hpp"
#include "store/recording/reader.hpp"
#include "store/recording_store.hpp"
#include "training/trace.hpp"

namespace oomcast::training {
namespace {

constexpr std::uint64_t files_per_held_back = 4;
constexpr std::size_t most_learnable_runs = 100;
/// A series with more samples is thinned, as if it had been sampled more slowly. This many take 2 MB.
constexpr std::size_t most_trace_samples = 16'000;
/// If all traces together have more samples, the longer ones are thinned further, but not below the second number.
constexpr std::size_t most_samples_in_all = 600'000;
constexpr std::size_t least_thinned_samples = 500;
/// Training needs memory in proportion to a trace's duration, however few samples it has.
constexpr Seconds longest_trace = 100 * 24h;

/// Keeps every other sample, and the last.
void halve(std::vector<Sample>& samples) {
  std::vector<Sample> kept;
  kept.reserve(samples.size() / 2 + 1);
  for (std::size_t i = 0; i + 1 < samples.size(); i += 2) kept.push_back(std::move(samples[i]));
  kept.push_back(std::move(samples.back()));
  samples = std::move(kept);
}

void bound_memory(Traces& traces) {
  for (std::size_t most = most_trace_samples;; most /= 2) {
    std::size_t total = 0;
    for (auto* set : {&traces.for_training, &traces.held_back}) {
      for (Trace& trace : *set) {
        if (trace.samples.size() > most) halve(trace.samples);
        total += trace.samples.size();
      }
    }
    if (total <= most_samples_in_all || most <= 2 * least_thinned_samples) return;
  }
}

/// The samples of one series, in bounded memory.
struct Gathered {
  Kind kind = Kind::host;
  std::vector<Sample> samples;
  std::size_t seen = 0;
  std::size_t stride = 1;

  /// The last sample is always the latest.
  void add(const Sample& sample) {
    if (seen > 0 && (seen - 1) % stride != 0) samples.pop_back();
    samples.push_back(sample);
    if (seen++ % stride != 0 || samples.size() <= most_trace_samples) return;
    halve(samples);
    stride *= 2;
  }
};

void add_file(const std::filesystem::path& path, const logs::LogOptions& options, Traces& traces) {
  std::map<SeriesId, Gathered> by_series;
  const auto gather = [&](const Reading& reading, std::optional<double> /*share*/) {
    const Series& series = reading.series;
    if (series.id != host_memory && series.id.kind() == Kind::host && reading.sample.source != Source::log) return;
    if (series.id.kind() == Kind::gpu && !series.id.is_whole_gpu()) return;
    by_series.try_emplace(series.id, Gathered{series.id.kind()}).first->second.add(reading.sample);
  };
  Report report;
  if (store::looks_like_recording(path)) {
    report = store::read_recording(path);
    if (report.run && report.run->state == RunState::running) return;
    store::read_samples(path, gather);
  } else {
    logs::read_log(logs::open_log(path), options, gather);
  }
  for (const auto& [name, series] : by_series) {
    if (series.samples.back().time - series.samples.front().time > longest_trace) {
      throw UserError(fmt::format("{} spans more than {}; check its timestamps for a jump, or shorten it",
                                  printable(path.string()), format_duration(longest_trace)));
    }
  }
  traces.files.push_back(path);
  auto& set = is_held_back(path) ? traces.held_back : traces.for_training;
  for (auto& [name, series] : by_series) {
    auto trace = label_by_ending(series.kind, std::move(series.samples), fatal_kind(report) == series.kind);
    if (trace) set.emplace_back(std::move(*trace)).samples.shrink_to_fit();
  }
  bound_memory(traces);
}

void add_or_skip(const std::filesystem::path& path, const logs::LogOptions& options, Traces& traces, const Warn& warn) {
  try {
    add_file(path, options, traces);
  } catch (const UserError& error) {
    warn(fmt::format("skipped a file: {}", error.what()));
  }
}

std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  try {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw UserError(
        fmt::format("cannot list {}: {}; check the path", printable(folder.string()), error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<Trace> Traces::all() && {
  std::ranges::move(held_back, std::back_inserter(for_training));
  return std::move(for_training);
}

bool is_held_back(const std::filesystem::path& file) {
  // A recording's name is unique. Logs often have the same name in different folders, so their size counts too.
  std::error_code ignored;
  const auto size = store::looks_like_recording(file) ? 0 : std::filesystem::file_size(file, ignored);
  return Digest().add(fmt::format("{} {}", size, file.stem().string())).value() % files_per_held_back == 0;
}

Traces read_traces(std::span<const std::string> paths, const logs::LogOptions& options, const Warn& warn) {
  Traces traces;
  for (const std::string& path : paths) {
    if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) {
      add_file(path, options, traces);
      continue;
    }
    for (const auto& file : files_below(path)) add_or_skip(file, options, traces, warn);
  }
  return traces;
}

Traces read_runs(std::span<const std::string> runs, const Warn& warn) {
  Traces traces;
  for (const std::string& run : runs) add_or_skip(run, {}, traces, warn);
  return traces;
}

std::vector<std::string> learnable_runs(const std::filesystem::path& home, const Warn& warn) {
  std::vector<std::string> paths;
  for (const auto all = store::RecordingStore(home).list(); const auto& path : all | std::views::reverse) {
    try {
      const auto run = store::read_recording(path).run;
      if (run && run->state != RunState::running && run->duration >= shortest_trace) paths.push_back(path);
    } catch (const UserError& error) {
      warn(fmt::format("skipped a run: {}", error.what()));
    }
    if (paths.size() == most_learnable_runs) break;
  }
  std::ranges::reverse(paths);
  return paths;
}

}  // namespace oomcast::training
