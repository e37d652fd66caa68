// forecast_loop INPUTS OUTPUTS REPEATS: runs the built-in network on a file of inputs with each set of kernels, and
// prints the seconds that a forecast took. bench/inference_speed.py puts this beside ONNX Runtime.

#include <fmt/format.h>

#include <chrono>
#include <cstring>

#include "base/files.hpp"
#include "forecast/model/features.hpp"
#include "forecast/model/model.hpp"
#include "forecast/model/model_file.hpp"

namespace oomcast::forecast {
namespace {

template <typename Work>
double seconds_for(std::size_t repeats, const Work& work) {
  work();
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < repeats; ++i) work();
  return Seconds(std::chrono::steady_clock::now() - start).count() / static_cast<double>(repeats);
}

void time_forecasts(const char* input_path, const char* output_path, std::size_t repeats) {
  const Model model = decode_model(built_in_model_file());
  const std::string content = read_file(input_path, 1U << 26U);
  std::vector<Input> inputs(content.size() / sizeof(Input));
  std::memcpy(static_cast<void*>(inputs.data()), content.data(), inputs.size() * sizeof(Input));
  std::vector<Output> outputs(inputs.size());
  std::string results;
  for (const Kernels* kernels : usable_kernels()) {
    Network network(model.weights, Network::Purpose::forecasting, *kernels);
    const double seconds = seconds_for(repeats, [&] { network.run(inputs, outputs); });
    fmt::print("oomcast, {}\t{}\n", kernels->name, seconds / static_cast<double>(inputs.size()));
    const std::size_t size = outputs.size() * sizeof(Output);
    results.resize(results.size() + size);
    std::memcpy(&results[results.size() - size], outputs.data(), size);
  }
  replace_file(output_path, results);

  Grid grid;
  for (int i = 0; i < 3000; ++i) grid.add({.time = i * 10s, .used = i * 1_MiB, .limit = 4_GiB});
  fmt::print("making an input\t{}\n",
             seconds_for(repeats * inputs.size(), [&] { make_input(grid, Kind::gpu, inputs[0]); }));
}

}  // namespace
}  // namespace oomcast::forecast

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::span words(argv, 4);
  oomcast::forecast::time_forecasts(words[1], words[2], std::stoul(words[3]));
}
