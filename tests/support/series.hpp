// Series for tests, by the names that users see.
#pragma once

#include <ostream>

#include "data/series.hpp"

namespace oomcast {

inline SeriesId operator""_id(const char* name, std::size_t size) { return SeriesId::parse({name, size}).value(); }

inline Series series_called(const std::string& name) { return {SeriesId::parse(name).value()}; }

inline std::ostream& operator<<(std::ostream& stream, const SeriesId& id) { return stream << id.name(); }

}  // namespace oomcast
