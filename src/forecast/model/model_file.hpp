// A model as a safetensors file of 32-bit floats: the length of a JSON header, the header, and the numbers.
// docs/model.md lists the tensors.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "forecast/model/model.hpp"

namespace oomcast::forecast {

struct Tensor {
  std::vector<std::size_t> shape;
  std::vector<float> values;
};

struct TensorFile {
  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

/// Says what is wrong with a file's content. The caller adds the file's name and the remedy.
class BadContent : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string to_safetensors(const TensorFile& file);

/// Throws `BadContent`.
TensorFile from_safetensors(std::string_view content);

std::string encode_model(const Model& model);

/// Throws `BadContent`.
Model decode_model(std::string_view content);

/// The file that is built into the program.
std::string_view built_in_model_file();

}  // namespace oomcast::forecast
