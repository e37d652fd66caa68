#pragma once

#include <map>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "logs/log_reader.hpp"

namespace oomcast::test {

/// Reads any bytes as a memory log. Returns which of the reader's guarantees was broken, or an empty string. Refusing
/// the log breaks no guarantee.
inline std::string flaw_in_reading(std::string content, const logs::LogOptions& options) {
  std::string flaw;
  std::map<std::string, Seconds> latest;
  const auto take = [&](const Reading& reading, std::optional<double> /*share*/) {
    const auto& [series, sample] = reading;
    Seconds& before = latest.try_emplace(series.id.name(), sample.time).first->second;
    if (!std::isfinite(sample.time.count()) || sample.time < std::exchange(before, sample.time))
      flaw = "time goes back";
    if (!(sample.used >= Bytes() && sample.used <= largest_size)) flaw = "the usage is not a valid size";
    if (sample.limit && !(*sample.limit > Bytes() && *sample.limit <= largest_size))
      flaw = "the limit is not a valid size";
    if (printable(series.id.name()) != series.id.name()) flaw = "the name is not printable";
  };
  try {
    for (const std::string& notice : logs::read_log(logs::Input::of("log", std::move(content)), options, take)) {
      if (printable(notice) != notice) flaw = "a notice is not printable";
    }
    if (latest.empty()) flaw = "nothing was read, and nothing refused";
  } catch (const UserError& error) {
    if (printable(error.what()) != error.what()) flaw = "the refusal is not printable";
  }
  return flaw;
}

}  // namespace oomcast::test
