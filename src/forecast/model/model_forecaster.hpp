#pragma once

#include <array>
#include <optional>
#include <span>

#include "forecast/model/features.hpp"
#include "forecast/model/grid.hpp"
#include "forecast/model/model.hpp"
#include "forecast/model/network.hpp"
#include "forecast/rules/rule_forecaster.hpp"

namespace oomcast::forecast {

/// Says how far the model can be trusted on one series: less when its forecasts have missed, and less when its input is
/// unlike all that it was trained on.
class CircuitBreaker {
 public:
  /// Checks an earlier forecast that has come due, and takes on the present one if none is waiting.
  void observe(Seconds now, const Yardstick& present, const Output& output);

  /// From 0 to 1.
  [[nodiscard]] double trust(const Input& input, const Calibration& calibration) const;

  using State = std::array<double, 4>;
  [[nodiscard]] State save() const { return {miss_rate_, due_.count(), lowest_.count(), highest_.count()}; }
  void restore(std::span<const double> state);

 private:
  double miss_rate_ = 0;
  Seconds due_ = -1s;  ///< Negative before the first forecast.
  Bytes lowest_;
  Bytes highest_;
};

/// Asks the model whether memory runs out within two hours, and when. The rules run beside it: they decide where the
/// model is not confident, and see the growth that is further off.
class ModelForecaster final : public Forecaster {
 public:
  /// `options` must have a model.
  ModelForecaster(const Options& options, Kind kind);

  Forecast observe(const Sample& sample) override;
  [[nodiscard]] std::vector<double> save() const override;
  [[nodiscard]] bool restore(std::span<const double> state) override;

 private:
  /// The model's last answer.
  struct Opinion {
    Seconds time{};
    Outlook outlook;
    double trust = 0;
    Bytes headroom;
    Seconds suspicion{};  ///< For how long a leak has been more likely than not.
  };

  [[nodiscard]] std::optional<Opinion> ask(Seconds now);
  [[nodiscard]] Forecast combine(const Opinion& opinion, const Forecast& by_rules, Seconds now) const;

  SharedModel model_;
  Kind kind_;
  bool has_breaker_;
  Seconds loading_time_;
  RuleForecaster rules_;
  Grid grid_;
  CircuitBreaker breaker_;
  std::optional<Opinion> opinion_;
  bool was_convincing_ = false;
};

}  // namespace oomcast::forecast
