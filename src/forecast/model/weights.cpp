#include "forecast/model/weights.hpp"

namespace oomcast::forecast {

Layout::Layout(Widths sizes) : widths(sizes) {
  std::size_t offset = 0;
  const auto next = [&](std::size_t inputs, std::size_t outputs) {
    const Layer layer{offset, inputs, outputs};
    offset = layer.end();
    return layer;
  };
  for (Layer& layer : gates) layer = next(kernel_points * (channel_count + widths.hidden), 4 * widths.hidden);
  dense = {next(scale_count * frame_points * widths.hidden + context_count, widths.dense),
           next(widths.dense, widths.dense), next(widths.dense, output_count)};
}

std::vector<std::pair<std::string, Layer>> Layout::named() const {
  std::vector<std::pair<std::string, Layer>> layers;
  layers.reserve(gates.size() + dense.size());
  for (std::size_t i = 0; i < gates.size(); ++i) layers.emplace_back("gates." + std::to_string(i), gates.at(i));
  for (std::size_t i = 0; i < dense.size(); ++i) layers.emplace_back("dense." + std::to_string(i), dense.at(i));
  return layers;
}

}  // namespace oomcast::forecast
