// Memory logs in the forms that people save them in, and what oomcast reads from them.
#pragma once

#include <fmt/format.h>
#include <zlib.h>

#include <string>
#include <string_view>
#include <vector>

#include "logs/log_reader.hpp"
#include "support/printers.hpp"
#include "support/scratch.hpp"

namespace oomcast::test {

using Lines = std::vector<std::string>;

/// Each reading as `name seconds used[/limit]`, with sizes in `unit`.
struct ReadLog {
  Lines readings;
  Lines notices;

  explicit ReadLog(std::string content, const logs::LogOptions& options = {}, Bytes unit = 1_MiB) {
    const auto take = [&](const Reading& reading, std::optional<double> /*share*/) {
      const Sample& sample = reading.sample;
      readings.push_back(fmt::format("{} {:g} {:.10g}{}", reading.series.id.name(), sample.time.count(),
                                     sample.used / unit,
                                     sample.limit ? fmt::format("/{:.10g}", *sample.limit / unit) : ""));
    };
    notices = logs::read_log(logs::Input::of("log", std::move(content)), options, take);
  }
};

/// The readings in MiB, and then the notices.
inline Lines read_all(std::string content, const logs::LogOptions& options = {}) {
  ReadLog log(std::move(content), options);
  log.readings.insert(log.readings.end(), log.notices.begin(), log.notices.end());
  return log.readings;
}

inline std::string refusal_of_log(const std::string& content, const logs::LogOptions& options = {}) {
  return refusal_of([&] { read_all(content, options); });
}

/// ASCII `text` as UTF-16, with a byte-order mark.
inline std::string utf16(std::string_view text, bool is_big_endian = false) {
  std::string wide = is_big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : text) wide += is_big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

inline std::string gzipped(std::string_view text) {
  std::vector<Bytef> plain(text.begin(), text.end());
  std::vector<Bytef> packed(text.size() + 1024);
  z_stream zlib{.next_in = plain.data(),
                .avail_in = static_cast<uInt>(plain.size()),
                .next_out = packed.data(),
                .avail_out = static_cast<uInt>(packed.size())};
  ::deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  ::deflate(&zlib, Z_FINISH);
  packed.resize(zlib.total_out);
  ::deflateEnd(&zlib);
  return {packed.begin(), packed.end()};
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

}  // namespace oomcast::test
