#include "forecast/model/model_file.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>
#include <span>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace oomcast::forecast {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::size_t length_size = sizeof(std::uint64_t);
constexpr std::size_t longest_header = 1U << 16U;
constexpr const char* metadata_key = "__metadata__";

Tensor read_tensor(const std::string& name, const nlohmann::json& entry, std::string_view data) {
  if (entry.at("dtype") != "F32") throw BadContent("the tensor " + excerpt(name) + " is not of 32-bit floats");
  Tensor tensor{.shape = entry.at("shape").get<std::vector<std::size_t>>()};
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
  if (begin > end || end > data.size()) throw BadContent("it is truncated");
  double size = sizeof(float);
  for (const std::size_t extent : tensor.shape) size *= static_cast<double>(extent);
  if (size != static_cast<double>(end - begin) || begin == end)
    throw BadContent("the tensor " + excerpt(name) + " does not have the size of its shape");
  tensor.values.resize((end - begin) / sizeof(float));
  std::memcpy(tensor.values.data(), &data[begin], end - begin);
  return tensor;
}

constexpr std::string_view model_format = "oomcast-model";
constexpr std::string_view model_version = "1";
/// Trained weights are far smaller, and sums of such numbers still fit in a float.
constexpr float largest_weight = 1e4F;

/// Where a tensor of the file is stored in a `Model`.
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

std::string to_safetensors(const TensorFile& file) {
  nlohmann::json header{{metadata_key, file.metadata}};
  std::string data;
  for (const auto& [name, tensor] : file.tensors) {
    const std::size_t begin = data.size();
    data.resize(begin + tensor.values.size() * sizeof(float));
    std::memcpy(&data[begin], tensor.values.data(), data.size() - begin);
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, data.size()}}};
  }
  std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.append(-text.size() % length_size, ' ');
  const auto length = std::bit_cast<std::array<char, length_size>>(std::uint64_t{text.size()});
  return std::string(length.data(), length.size()) + text + data;
}

TensorFile from_safetensors(std::string_view content) {
  std::uint64_t length = 0;
  if (content.size() > length_size) std::memcpy(&length, content.data(), length_size);
  if (length == 0 || length > longest_header) throw BadContent("it is not a safetensors file of a small model");
  content.remove_prefix(length_size);
  if (length > content.size()) throw BadContent("it is truncated");
  try {
    TensorFile file;
    std::size_t data_size = 0;
    const auto header = nlohmann::json::parse(content.substr(0, length));
    for (const auto& [name, entry] : header.items()) {
      if (name == metadata_key) {
        entry.get_to(file.metadata);
        continue;
      }
      data_size +=
          (file.tensors[name] = read_tensor(name, entry, content.substr(length))).values.size() * sizeof(float);
      if (data_size > content.size() - length) throw BadContent("its tensors overlap");
    }
    if (data_size < content.size() - length) throw BadContent("it has extra bytes after its last tensor");
    return file;
  } catch (const nlohmann::json::exception&) {
    throw BadContent("its header is damaged");
  }
}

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
