// The analyzer's inputs as bytes. docs/recordings.md describes the encoding.
#pragma once

#include <string>
#include <string_view>

#include "data/tick.hpp"
#include "forecast/options.hpp"

namespace oomcast::store {

/// What the analyzer of a run was started with.
struct AnalyzerSetup {
  forecast::EngineChoice engine = forecast::EngineChoice::automatic;
  std::string model;  ///< Its id. Empty if the rules decided.
  Seconds loading_time{};
  Seconds job_age{};
  Profile profile;
};

/// These append to `bytes`.
void encode(const Tick& tick, std::string& bytes);
void encode(const AnalyzerSetup& setup, std::string& bytes);

/// These take a value off the front of `bytes`, and throw `StoreError` if none is there.
Tick decode_tick(std::string_view& bytes);
AnalyzerSetup decode_setup(std::string_view& bytes);

}  // namespace oomcast::store
