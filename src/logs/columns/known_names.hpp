#pragma once

#include "logs/columns/meaning.hpp"

namespace oomcast::logs {

/// The meaning of a name that nvidia-smi, Weights & Biases, psrecord or an exporter gives, in lower case and without
/// a unit in brackets.
std::optional<Meaning> known_meaning(std::string_view name);

}  // namespace oomcast::logs
