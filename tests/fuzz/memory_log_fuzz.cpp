// One program for each format of memory log. `FUZZED_FORMAT` names the format that the bytes are steered to.

#include <cstdint>
#include <stdexcept>
#include <string>

#include "support/sound_readings.hpp"
#include "support/wandb_writer.hpp"

namespace oomcast::test {
namespace {

/// Without this, the fuzzer would spend its time on files that no reader recognises, or whose checksums are wrong.
std::string steered(std::string_view format, const std::string& bytes) {
  if (format == "smi_tables") return "Memory-Usage Memory-Usage MiB /\n" + bytes;
  if (format == "mprof") return "CMDLINE\n" + bytes;
  if (format == "json_lines") return "{" + bytes;
  if (format == "prometheus_json") return R"({"resultType":0,)" + bytes;
  if (format != "wandb_file") return bytes;
  WandbWriter file;
  const auto records = words(bytes, "\xff");
  for (const std::string_view record : records) file.record(record);
  return file.file() + std::string(records.empty() ? "" : records.back());
}

}  // namespace
}  // namespace oomcast::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace oomcast;
  const logs::LogOptions answers{
      .limit = 8_GiB, .interval = 1s, .unit = logs::Unit{1_MiB}, .decimal_mark = ',', .date_order = DateOrder::mdy};
  const std::string log = test::steered(FUZZED_FORMAT, std::string(data, data + size));
  const std::string flaw = test::flaw_in_reading(log, size % 2 == 0 ? logs::LogOptions() : answers);
  if (!flaw.empty()) throw std::logic_error(flaw);
  return 0;
}
