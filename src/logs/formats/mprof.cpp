// memory_profiler's `mprof run`: `MEM <MiB> <seconds>`, with `CHLD <n> ...` for children and `CMDLINE` before each run.

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "logs/formats/formats.hpp"

namespace oomcast::logs {
namespace {

bool is_mprof(std::string_view head) {
  // A few lines of something else, such as a title, may come first.
  for (int i = 0; i < 8; ++i) {
    std::string_view line = next_word(head, "\r\n");
    const std::string_view tag = next_word(line);
    if (tag.ends_with("CMDLINE") || (tag.ends_with("MEM") && to_number<double>(next_word(line)))) return true;
  }
  return false;
}

void read_mprof(Input input, SampleSink& sink) {
  std::map<std::string, std::size_t, std::less<>> series;  // By the child's number; empty for the job.
  bool opens_run = false;
  LineReader lines(std::move(input));
  while (const auto line = lines.next()) {
    std::string_view rest = line->text;
    const std::string_view tag = next_word(rest);
    opens_run = opens_run || tag == "CMDLINE";
    if (tag.empty() || tag == "CMDLINE" || tag == "FUNC") continue;
    const std::string_view child = tag == "CHLD" ? next_word(rest) : "";
    const auto mebibytes = to_number<double>(next_word(rest));
    const std::string_view stamp = next_word(rest);
    const auto seconds = to_number<double>(stamp);
    // mprof writes -1 for a process that it cannot read.
    if ((tag != "MEM" && tag != "CHLD") || !(mebibytes >= 0.0) || !seconds || (line->is_cut && !contains(stamp, "."))) {
      sink.remarks().skip_row(line->number);
      continue;
    }
    auto known = series.find(child);
    if (known == series.end()) {
      const Series job = qualified({}, child.empty() ? "" : fmt::format("child {}", child));
      known = series.emplace(child, sink.declare(job)).first;
    }
    sink.remarks().count_row();
    sink.add({.series = known->second,
              .stamp = Seconds(*seconds),
              .used = (mebibytes.value_or(0) * 1_MiB).count(),
              .line = line->number,
              .opens_run = std::exchange(opens_run, false)});
  }
}

}  // namespace

const Format mprof{is_mprof, read_mprof};

}  // namespace oomcast::logs
