// A model as a safetensors file. docs/model.md lists the tensors.
#pragma once

#include <string>
#include <string_view>

#include "forecast/model/model.hpp"
#include "forecast/model/safetensors.hpp"

namespace oomcast::forecast {

std::string encode_model(const Model& model);

/// Throws `BadContent`.
Model decode_model(std::string_view content);

/// The file that is built into the program.
std::string_view built_in_model_file();

}  // namespace oomcast::forecast
