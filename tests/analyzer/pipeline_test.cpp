#include "analyzer/pipeline.hpp"

#include "support/models.hpp"
#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::test {
namespace {

TEST(Pipeline, GivesTheModelTheActivityOfTheGpuThatItForecasts) {
  const auto forecast_with = [](const std::vector<Gauge>& gauges) {
    analyzer::Pipeline pipeline({.engine = forecast::EngineChoice::model, .model = biased_model(100)});
    const Trace trace = Trace(8_GiB).ramp(9_GiB, 10min);
    for (Sample sample : trace.samples()) {
      sample.limit = 10_GiB;
      pipeline.take(Observation{.readings = {{{"gpu0"_id}, sample}}, .gauges = gauges});
    }
    return pipeline.resources().at(0).forecast;
  };
  EXPECT_NE(forecast_with({{"gpu0"_id, "utilization_percent", 90}}), forecast_with({}));
  EXPECT_EQ(forecast_with({{"gpu1"_id, "utilization_percent", 90}}), forecast_with({}));
}

}  // namespace
}  // namespace oomcast::test
