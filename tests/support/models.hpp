#pragma once

#include <functional>
#include <memory>

#include "forecast/model/model_file.hpp"

namespace oomcast::test {

inline forecast::SharedModel built_in_model() {
  static const auto model =
      std::make_shared<const forecast::Model>(forecast::decode_model(forecast::built_in_model_file()));
  return model;
}

inline forecast::SharedModel altered_model(const std::function<void(forecast::Model&)>& alter) {
  forecast::Model model = *built_in_model();
  alter(model);
  return std::make_shared<const forecast::Model>(forecast::decode_model(forecast::encode_model(model)));
}

/// The built-in model, but sure that everything leaks (for a `shift` above 0) or that nothing does.
inline forecast::SharedModel biased_model(float shift) {
  return altered_model([=](forecast::Model& model) { model.calibration.odds_shift = shift; });
}

}  // namespace oomcast::test
