#include "forecast/forecaster.hpp"

#include <stdexcept>

#include "forecast/rule_forecaster.hpp"

namespace oomcast::forecast {

std::unique_ptr<Forecaster> make_forecaster(const Options& options) {
  switch (options.engine) {
    case Engine::rules: return std::make_unique<RuleForecaster>(options.loading_time);
  }
  throw std::logic_error("no such engine");
}

}  // namespace oomcast::forecast
