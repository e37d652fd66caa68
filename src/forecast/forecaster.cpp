#include "forecast/forecaster.hpp"

#include "forecast/model/model_forecaster.hpp"
#include "forecast/rules/rule_forecaster.hpp"

namespace oomcast::forecast {

std::unique_ptr<Forecaster> make_forecaster(const Options& options, Kind kind) {
  if (options.engine == EngineChoice::rules || !options.model)
    return std::make_unique<RuleForecaster>(options.loading_time);
  return std::make_unique<ModelForecaster>(options, kind);
}

}  // namespace oomcast::forecast
