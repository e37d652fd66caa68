#pragma once

#include <memory>
#include <span>
#include <vector>

#include "data/forecast.hpp"
#include "data/series.hpp"
#include "forecast/options.hpp"

namespace oomcast::forecast {

/// Follows one series. It reads no clock and does no I/O, so a replay gives what the live run gave.
class Forecaster {
 public:
  Forecaster() = default;
  Forecaster(const Forecaster&) = delete;
  Forecaster& operator=(const Forecaster&) = delete;
  virtual ~Forecaster() = default;

  /// Takes the next sample, whose time must not be before the last one's.
  virtual Forecast observe(const Sample& sample) = 0;

  /// All that the forecaster remembers. The first number is the version of the layout.
  [[nodiscard]] virtual std::vector<double> save() const = 0;

  /// Goes on from what `save` gave. Returns false, and changes nothing, if `state` is not such a thing.
  [[nodiscard]] virtual bool restore(std::span<const double> state) = 0;
};

std::unique_ptr<Forecaster> make_forecaster(const Options& options, Kind kind);

}  // namespace oomcast::forecast
