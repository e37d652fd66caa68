#include "forecast/model/safetensors.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>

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
  if (begin > end || end > data.size()) throw BadContent("it is cut short");
  double size = sizeof(float);
  for (const std::size_t extent : tensor.shape) size *= static_cast<double>(extent);
  if (size != static_cast<double>(end - begin) || begin == end)
    throw BadContent("the tensor " + excerpt(name) + " does not have the size of its shape");
  tensor.values.resize((end - begin) / sizeof(float));
  std::memcpy(tensor.values.data(), &data[begin], end - begin);
  return tensor;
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
  if (length > content.size()) throw BadContent("it is cut short");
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
    if (data_size < content.size() - length) throw BadContent("it goes on after its last tensor");
    return file;
  } catch (const nlohmann::json::exception&) {
    throw BadContent("its header is damaged");
  }
}

}  // namespace oomcast::forecast
