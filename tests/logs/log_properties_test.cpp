// A log in any format is read back, however it is saved. A damaged log gives valid readings or is refused.

#include <rapidcheck.h>

#include <functional>

#include "base/text.hpp"
#include "support/damage.hpp"
#include "support/memory_logs.hpp"
#include "support/sound_readings.hpp"
#include "support/wandb_writer.hpp"

namespace oomcast::test {
namespace {

constexpr std::uint64_t first_stamp = 1'743'292'800;

struct LogFormat {
  std::string name;
  std::string head;
  std::string row;  ///< With `{t}` since 1970, `{clock}`, `{mib}` and `{bytes}`. Empty for the binary format.
  std::string tail;
  std::string series = "job";
  std::string limit;
};

std::ostream& operator<<(std::ostream& out, const LogFormat& format) { return out << format.name; }

struct WrittenLog {
  std::string content;
  Lines readings;
};

WrittenLog any_log_in(const LogFormat& format) {
  WrittenLog log{format.head};
  WandbWriter wandb;
  const auto sizes =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<std::uint64_t>>(rc::gen::inRange<std::uint64_t>(1, 80'000)));
  const auto period = *rc::gen::inRange<std::uint64_t>(2, 50);
  std::uint64_t time = 0;
  for (const std::uint64_t mib : sizes) {
    const std::string clock = fmt::format("{:02}:{:02}:{:02}", time / 3600, time / 60 % 60, time % 60);
    log.content += fmt::format(fmt::runtime(format.row), fmt::arg("t", first_stamp + time), fmt::arg("clock", clock),
                               fmt::arg("mib", mib), fmt::arg("bytes", mib << 20U));
    wandb.stats(first_stamp + time, {{"proc.memory.rssMB", std::to_string(mib)}}).other(mib / 16);
    log.readings.push_back(fmt::format("{} {} {}{}", format.series, time, mib, format.limit));
    time += period;
  }
  log.content = format.row.empty() ? wandb.file() : log.content + format.tail;
  return log;
}

std::string saved_any_way(std::string content, bool is_text) {
  if (is_text && *rc::gen::arbitrary<bool>())
    content = replaced(content, "\n", *rc::gen::element("\r\n", "\r", "\n\n"));
  if (is_text) content = *rc::gen::element(content, "\xef\xbb\xbf" + content, utf16(content), utf16(content, true));
  return *rc::gen::arbitrary<bool>() ? gzipped(content) : content;
}

using EveryFormat = ::testing::TestWithParam<LogFormat>;

TEST_P(EveryFormat, IsReadBackHoweverItIsSaved) {
  EXPECT_TRUE(rc::check([] {
    const auto [content, readings] = any_log_in(GetParam());
    RC_ASSERT(ReadLog(saved_any_way(content, !GetParam().row.empty())).readings == readings);
  }));
}

TEST_P(EveryFormat, GivesValidReadingsOrARefusalWhenDamaged) {
  EXPECT_TRUE(rc::check([] { RC_ASSERT(flaw_in_reading(damaged(any_log_in(GetParam()).content), {}).empty()); }));
}

INSTANTIATE_TEST_SUITE_P(
    Logs, EveryFormat,
    ::testing::Values(
        LogFormat{"HomeMade", "My run\ntimestamp;loss;rss_bytes\n", "{t};0,5;{bytes}\n"},
        LogFormat{"SmiQuery", "timestamp, index, memory.used [MiB], memory.total [MiB]\n",
                  "2025/03/30 {clock}.000, 1, {mib} MiB, 81920 MiB\n", "", "gpu1", "/81920"},
        LogFormat{
            "SmiTables", "",
            "Sun Mar 30 {clock} 2025\n| NVIDIA-SMI 550 |\n| Fan | Memory-Usage |\n| 0  T4  Off | 00:04.0 Off | 0 |\n"
            "| N/A 61C P0 | {mib}MiB / 81920MiB | 97% |\n",
            "", "gpu0", "/81920"},
        LogFormat{"Mprof", "CMDLINE python a.py\n", "MEM {mib}.000000 {t}.0000\n"},
        LogFormat{"JsonLines", "", "{{\"system.proc.memory.rssMB\": {mib}, \"_timestamp\": {t}}}\n"},
        LogFormat{
            "Prometheus",
            R"({"data": {"resultType": "matrix", "result": [{"metric": {"__name__": "process_resident_memory_bytes"}, "values": [)",
            "[{t}, \"{bytes}\"],\n", "[]]}]}}"},
        LogFormat{"WandbFile"}),
    ::testing::PrintToStringParamName());

}  // namespace
}  // namespace oomcast::test
