#pragma once

#include <optional>

#include "forecast/circuit_breaker.hpp"
#include "forecast/model/grid.hpp"
#include "forecast/model/network.hpp"
#include "forecast/rule_forecaster.hpp"

namespace oomcast::forecast {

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
