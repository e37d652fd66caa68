#pragma once

#include <span>
#include <vector>

#include "data/forecast.hpp"

namespace oomcast::forecast {

/// Forecasts one series. It reads no clock and does no I/O, so a replay gives the same results as the live run.
class Forecaster {
 public:
  Forecaster() = default;
  Forecaster(const Forecaster&) = delete;
  Forecaster& operator=(const Forecaster&) = delete;
  virtual ~Forecaster() = default;

  /// Takes the next sample, whose time must not be before the last one's.
  virtual Forecast observe(const Sample& sample) = 0;

  /// The forecaster's whole state. The first number is the version of the layout.
  [[nodiscard]] virtual std::vector<double> save() const = 0;

  /// Continues from the result of `save`. Returns false, and changes nothing, if `state` is not valid.
  [[nodiscard]] virtual bool restore(std::span<const double> state) = 0;
};

}  // namespace oomcast::forecast
