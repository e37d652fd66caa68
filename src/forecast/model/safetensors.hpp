// The safetensors format, for 32-bit floats: the length of a JSON header, the header, and the numbers.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast::forecast {

struct Tensor {
  std::vector<std::size_t> shape;
  std::vector<float> values;
};

struct TensorFile {
  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

/// What is wrong with a file's content. Whoever read it adds which file, and what to do.
class BadContent : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string to_safetensors(const TensorFile& file);

/// Throws `BadContent`.
TensorFile from_safetensors(std::string_view content);

}  // namespace oomcast::forecast
