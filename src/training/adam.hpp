#pragma once

#include <span>
#include <vector>

namespace oomcast::training {

/// Adam with decoupled weight decay. A gradient that is too long is shortened first.
class Adam {
 public:
  explicit Adam(std::size_t size) : mean_(size), square_(size) {}

  void step(std::span<float> weights, std::span<const float> gradient, double rate);

 private:
  std::vector<float> mean_;
  std::vector<float> square_;
  double steps_ = 0;
};

}  // namespace oomcast::training
