#include "forecast/model/model_file.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "forecast/model/kernels.hpp"

namespace oomcast::forecast {
namespace {

constexpr std::string_view model_format = "oomcast-model";
constexpr std::string_view model_version = "1";
/// No training comes near this, and sums of such numbers still fit a float.
constexpr float largest_weight = 1e4F;

/// Where a tensor of the file stands in a model.
struct Slot {
  std::string name;
  std::vector<std::size_t> shape;
  std::span<float> values;
};

std::vector<Slot> slots_of(Model& model) {
  Calibration& calibration = model.calibration;
  std::vector<Slot> slots{{"calibration.odds_scale", {1}, {&calibration.odds_scale, 1}},
                          {"calibration.odds_shift", {1}, {&calibration.odds_shift, 1}},
                          {"calibration.interval_stretch", {1}, {&calibration.interval_stretch, 1}},
                          {"calibration.lowest", {calibration.lowest.size()}, calibration.lowest},
                          {"calibration.highest", {calibration.highest.size()}, calibration.highest}};
  const std::span<float> values(model.weights.values);
  for (const auto& [name, layer] : model.weights.layout.named()) {
    slots.push_back(
        {name + ".weight", {layer.inputs, layer.outputs}, values.subspan(layer.offset, layer.inputs * layer.outputs)});
    slots.push_back({name + ".bias", {layer.outputs}, values.subspan(layer.bias(), layer.outputs)});
  }
  return slots;
}

std::string digest_of(const TensorFile& file) {
  Digest digest;
  for (const auto& [name, tensor] : file.tensors) digest.add(std::as_bytes(std::span(tensor.values)));
  return digest.text();
}

const Tensor& tensor_of(const TensorFile& file, const std::string& name) {
  const auto found = file.tensors.find(name);
  if (found == file.tensors.end()) throw BadContent("it lacks the tensor " + name);
  return found->second;
}

Widths widths_of(const TensorFile& file) {
  const Widths widths{.hidden = tensor_of(file, "gates.0.bias").values.size() / 4,
                      .dense = tensor_of(file, "dense.0.bias").values.size()};
  for (const std::size_t width : {widths.hidden, widths.dense}) {
    if (width == 0 || width > widest_layer || width % widest_vector != 0)
      throw BadContent("its layers have widths that oomcast cannot run");
  }
  return widths;
}

}  // namespace

std::string encode_model(const Model& model) {
  TensorFile file;
  Model copy = model;
  for (const auto& [name, shape, values] : slots_of(copy)) file.tensors[name] = {shape, {values.begin(), values.end()}};
  file.metadata = {{"format", std::string(model_format)},
                   {"version", std::string(model_version)},
                   {"origin", model.origin},
                   {"id", digest_of(file)}};
  return to_safetensors(file);
}

Model decode_model(std::string_view content) {
  TensorFile file = from_safetensors(content);
  if (file.metadata["format"] != model_format) throw BadContent("it is not one of oomcast's models");
  if (const std::string& version = file.metadata["version"]; version != model_version)
    throw BadContent("it has format version " + excerpt(version) + ", which needs a later oomcast");

  Model model{.weights = Weights(widths_of(file)), .origin = printable(file.metadata["origin"]), .id = digest_of(file)};
  if (model.id != file.metadata["id"]) throw BadContent("its numbers do not match its checksum");
  for (const auto& [name, shape, values] : slots_of(model)) {
    const Tensor& tensor = tensor_of(file, name);
    if (tensor.shape != shape) throw BadContent("the tensor " + name + " has the wrong shape");
    if (!std::ranges::all_of(tensor.values, [](float value) { return std::abs(value) < largest_weight; }))
      throw BadContent("the tensor " + name + " holds a number that is out of range");
    std::ranges::copy(tensor.values, values.begin());
  }
  return model;
}

}  // namespace oomcast::forecast
