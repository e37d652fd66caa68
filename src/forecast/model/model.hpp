#pragma once

#include <array>
#include <memory>
#include <string>

#include "data/forecast.hpp"
#include "forecast/model/weights.hpp"

namespace oomcast::forecast {

/// An input in a few numbers: the mean size of each channel at each scale, and the context.
using Summary = std::array<float, scale_count * channel_count + context_count>;

Summary summary_of(const Input& input);

/// What is learned after the weights, from examples that they were not trained on.
struct Calibration {
  float odds_scale = 1;  ///< The log-odds are scaled and shifted so that probabilities come true as often as they say.
  float odds_shift = 0;
  float interval_stretch = 1;  ///< Of the time left's interval, so that it holds the truth four times in five.
  Summary lowest{};            ///< The range of the training data.
  Summary highest{};
};

/// What the heads say of the limit.
struct Outlook {
  double probability = 0;  ///< That a leak meets the limit within `exhaustion_horizon`.
  TimeLeft time_left;      ///< If it does.
  Seconds age{};           ///< Of that leak.
};

Outlook outlook_of(const Output& output, const Calibration& calibration);

struct Model {
  Weights weights;
  Calibration calibration;
  std::string origin;  ///< How it was made, in words.
  std::string id;      ///< A digest of its file's numbers. Empty until it has been through a file.
};

using SharedModel = std::shared_ptr<const Model>;

}  // namespace oomcast::forecast
