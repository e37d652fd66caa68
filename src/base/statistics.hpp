// Quantiles, slopes and thinning, for every module that looks at a series.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace oomcast {

/// The element that `share` of the others are below. `values` must not be empty. A span is reordered in place.
template <typename Values, typename Projection = std::identity>
auto quantile_of(Values values, double share, Projection by = {}) {
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, chosen, {}, by);
  return *chosen;
}

/// Of two middle elements, the higher one is returned.
template <typename Values, typename Projection = std::identity>
auto median_of(Values values, Projection by = {}) {
  return quantile_of(std::move(values), 0.5, by);
}

/// A least-squares line, fitted point by point in constant memory.
template <typename Number = double>
class LineFit {
 public:
  /// The sums are measured from the first point, so that large values lose no digits.
  LineFit() = default;

  /// For values that are already centred on zero.
  static LineFit centred() {
    LineFit fit;
    fit.has_origin_ = true;
    return fit;
  }

  /// A `weight` of -1 removes a point that was added before.
  void add(Number x, Number y, Number weight = 1) {
    if (!std::exchange(has_origin_, true)) {
      origin_x_ = x;
      origin_y_ = y;
    }
    x -= origin_x_;
    y -= origin_y_;
    count_ += weight;
    x_ += weight * x;
    y_ += weight * y;
    xx_ += weight * x * x;
    xy_ += weight * x * y;
    yy_ += weight * y * y;
  }

  [[nodiscard]] Number count() const { return count_; }

  // The functions below need at least one point.

  [[nodiscard]] Number mean_y() const { return origin_y_ + y_ / count_; }

  /// Sums of squares and of products, about the means.
  [[nodiscard]] Number x_variation() const { return xx_ - x_ * x_ / count_; }
  [[nodiscard]] Number y_variation() const { return yy_ - y_ * y_ / count_; }
  [[nodiscard]] Number covariation() const { return xy_ - x_ * y_ / count_; }

  /// Zero if all points have the same x.
  [[nodiscard]] Number slope() const { return x_variation() > 0 ? covariation() / x_variation() : 0; }

  /// The sum of the squared residuals.
  [[nodiscard]] Number squared_error() const { return y_variation() - slope() * covariation(); }

  /// Where the line reaches `y`. The slope must not be zero.
  [[nodiscard]] Number x_at(Number y) const { return origin_x_ + x_ / count_ + (y - mean_y()) / slope(); }

 private:
  bool has_origin_ = false;
  Number origin_x_ = 0;
  Number origin_y_ = 0;
  Number count_ = 0;
  Number x_ = 0;
  Number y_ = 0;
  Number xx_ = 0;
  Number xy_ = 0;
  Number yy_ = 0;
};

/// The median of the slopes between all pairs of points that are at most `most_apart` places apart (the Theil-Sen
/// estimator). Outliers hardly move it. There must be two points or more, in rising order of `x`.
inline double median_slope(std::span<const double> x, std::span<const double> y,
                           std::size_t most_apart = std::numeric_limits<std::size_t>::max()) {
  std::vector<double> slopes;
  for (std::size_t later = 1; later < x.size(); ++later) {
    for (std::size_t earlier = later - std::min(later, most_apart); earlier < later; ++earlier)
      slopes.push_back((y[later] - y[earlier]) / (x[later] - x[earlier]));
  }
  return median_of(std::move(slopes));
}

/// Over how many of the `gains` their sum is spread: (Σ gain)² / Σ gain². It is n for n equal gains and 1 for a single
/// jump. Noise and losses lower it, and it is 0 unless the sum is positive.
inline double spread_of(std::span<const double> gains) {
  double total = 0;
  double squares = 0;
  for (const double gain : gains) {
    total += gain;
    squares += gain * gain;
  }
  return total > 0 ? total * total / squares : 0;
}

/// Removes items until `most` are left, each time the one that leaves the smallest `gap(item before, item after)`. The
/// first and the last item always stay, so `most` must be 2 or more.
template <typename Items, typename Gap>
void thin_to(Items& items, std::size_t most, const Gap& gap) {
  while (items.size() > most) {
    auto densest = items.begin() + 1;
    for (auto item = densest + 1; item + 1 != items.end(); ++item) {
      if (gap(item[-1], item[1]) < gap(densest[-1], densest[1])) densest = item;
    }
    items.erase(densest);
  }
}

}  // namespace oomcast
