#pragma once

#include "ingest/columns/meaning.hpp"

namespace oomcast::ingest {

/// The meaning of a name that nvidia-smi, Weights & Biases, psrecord or an exporter gives, in lower case and without
/// a unit in brackets.
std::optional<Meaning> known_meaning(std::string_view name);

}  // namespace oomcast::ingest
