#pragma once

#include <array>
#include <optional>
#include <span>

#include "forecast/model/features.hpp"
#include "forecast/model/model.hpp"
#include "forecast/options.hpp"
#include "forecast/rules/rule_forecaster.hpp"

namespace oomcast::forecast {

/// Measures how far the model can be trusted on one series. Trust falls when its predictions have missed, and when its
/// input is unlike the training data.
class CircuitBreaker {
 public:
  /// Checks the earlier prediction if it is due, and then keeps the present one for the next check.
  void observe(Seconds now, const Normalization& present, const Output& output);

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

/// Uses the model to predict whether memory runs out within two hours, and when. The rules run beside it: they decide
/// when the model is not confident, and they find growth that reaches the limit later.
class ModelForecaster final : public Forecaster {
 public:
  /// `options` must have a model.
  ModelForecaster(const Options& options, Kind kind);

  Forecast observe(const Sample& sample) override;
  [[nodiscard]] std::vector<double> save() const override;
  [[nodiscard]] bool restore(std::span<const double> state) override;

 private:
  /// The result of the model's last run.
  struct ModelResult {
    Seconds time{};
    Prediction prediction;
    double trust = 0;
    Bytes headroom;
    Seconds likely_for{};  ///< For how long a leak has been more likely than not.
  };

  [[nodiscard]] std::optional<ModelResult> run_model(Seconds now);
  [[nodiscard]] Forecast combine(const ModelResult& result, const Forecast& by_rules, Seconds now) const;

  SharedModel model_;
  Kind kind_;
  bool has_breaker_;
  Seconds loading_time_;
  RuleForecaster rules_;
  Grid grid_;
  CircuitBreaker breaker_;
  std::optional<ModelResult> result_;
  bool was_convincing_ = false;
};

}  // namespace oomcast::forecast
