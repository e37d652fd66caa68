#pragma once

#include <optional>

#include "data/forecast.hpp"

namespace oomcast::forecast {

/// A job frees its memory as it exits, which would turn every leak into "stable" in its last seconds. Nothing says
/// that an exit has begun, so each fall is taken for one until the series has recovered or has gone on for too long.
class ExitFilter {
 public:
  struct State {
    Sample sample;
    Forecast forecast;
  };

  void observe(const Sample& sample, const Forecast& forecast);

  /// The last state before the job began to exit, were it to end now.
  [[nodiscard]] const State& settled() const { return exiting_ || gone_ ? before_fall_ : latest_; }

  /// Whether the latest samples may be the job exiting.
  [[nodiscard]] bool exiting() const { return exiting_; }

 private:
  std::optional<Seconds> start_;
  State latest_;
  State before_fall_;
  int samples_since_fall_ = 0;
  bool exiting_ = false;
  bool gone_ = false;
};

}  // namespace oomcast::forecast
