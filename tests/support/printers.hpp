// How GoogleTest shows oomcast's types in a failure.
#pragma once

#include <gmock/gmock.h>

#include <ostream>

#include "data/forecast.hpp"

namespace oomcast {

inline std::ostream& operator<<(std::ostream& out, Bytes size) { return out << size / 1_MiB << " MiB"; }
inline std::ostream& operator<<(std::ostream& out, Level level) { return out << name_of(level); }
inline std::ostream& operator<<(std::ostream& out, Verdict verdict) { return out << name_of(verdict); }

}  // namespace oomcast
