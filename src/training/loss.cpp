#include "training/loss.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::training {
namespace {

namespace head = forecast::head;
using forecast::quantiles;

// Beside the cross-entropy of exhaustion, whose weight is 1.
constexpr float time_left_weight = 2;
constexpr float age_weight = 0.2F;
constexpr float paths_weight = 1;

/// Sums terms of the loss, and their slopes.
struct LossSum {
  const forecast::Output* output;
  forecast::Output* slopes;
  double total = 0;

  void add_cross_entropy(std::size_t place, bool truth) {
    const float odds = output->at(place);
    total += std::max(truth ? -odds : odds, 0.0F) + std::log1p(std::exp(-std::abs(odds)));
    slopes->at(place) += 1 / (1 + std::exp(-odds)) - (truth ? 1.0F : 0.0F);
  }

  /// The pinball loss, which is least where the output is that quantile of the truth.
  void add_quantile(std::size_t place, float quantile, float truth, float weight) {
    const float error = output->at(place) - truth;
    const float slope = weight * (error > 0 ? 1 - quantile : -quantile);
    total += slope * error;
    slopes->at(place) += slope;
  }

  /// For the median at three points in a row, of which `place` is the first.
  void add_curvature(std::size_t place, std::span<const float> truth, float weight) {
    constexpr std::array<float, 3> stencil{1, -2, 1};
    float error = 0;
    for (std::size_t i = 0; i < stencil.size(); ++i)
      error += stencil.at(i) * (output->at(place + i * quantiles.size()) - truth[i]);
    const float slope = error > 0 ? weight : -weight;
    total += slope * error;
    for (std::size_t i = 0; i < stencil.size(); ++i) slopes->at(place + i * quantiles.size()) += slope * stencil.at(i);
  }
};

}  // namespace

double loss_of(const forecast::Output& output, const Target& target, float curvature_weight, forecast::Output& slopes) {
  slopes.fill(0);
  LossSum sum{&output, &slopes};
  sum.add_cross_entropy(head::exhaustion, target.runs_out);
  if (target.runs_out) {
    for (std::size_t q = 0; q < quantiles.size(); ++q)
      sum.add_quantile(head::time_left + q, quantiles.at(q), target.time_left, time_left_weight);
    sum.add_quantile(head::age, 0.5F, target.age, age_weight);
  }
  constexpr float per_point = paths_weight / (forecast::scale_count * forecast::path_points);
  for (std::size_t scale = 0; scale < forecast::scale_count; ++scale) {
    const auto path = std::span(target.paths.at(scale)).first(target.known_points.at(scale));
    for (std::size_t point = 0; point < path.size(); ++point) {
      const std::size_t place = head::path(scale, point);
      for (std::size_t q = 0; q < quantiles.size(); ++q)
        sum.add_quantile(place + q, quantiles.at(q), path[point], per_point);
      if (point + 2 < path.size()) sum.add_curvature(place + 1, path.subspan(point), curvature_weight * per_point);
    }
  }
  return sum.total;
}

}  // namespace oomcast::training
