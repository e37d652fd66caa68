#include "forecast/exit_filter.hpp"

#include <algorithm>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

void ExitFilter::observe(const Sample& sample, const Forecast& forecast) {
  const Seconds start = start_ ? *start_ : start_.emplace(sample.time);
  if (!exiting_ && !gone_ && sample.used < (1 - threshold::exit_fall) * latest_.sample.used) {
    before_fall_ = latest_;
    samples_since_fall_ = 0;
    exiting_ = true;
  }
  if (exiting_ || gone_) {
    const Sample& before = before_fall_.sample;
    const Seconds least = before_fall_.forecast.convincing ? threshold::least_exit_time : Seconds();
    const Seconds longest =
        std::clamp(threshold::exit_share_of_run * (sample.time - start), least, threshold::exit_time);
    const bool in_time =
        exiting_ && (++samples_since_fall_ <= threshold::exit_samples || sample.time - before.time <= longest);
    exiting_ = in_time && sample.used < before.used;
    // A live series ends with its job. A log may go on long after it.
    gone_ = sample.source == Source::log && sample.used <= threshold::idle_share * before.used;
  }
  latest_ = {sample, forecast};
}

}  // namespace oomcast::forecast
