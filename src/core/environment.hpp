#pragma once

#include <sys/utsname.h>

#include <cstdlib>
#include <optional>
#include <string>

#include "core/text.hpp"

namespace oomcast {

/// One of oomcast's own environment variables. An empty one counts as unset.
inline std::optional<std::string> environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

inline std::string host_name() {
  utsname names{};
  ::uname(&names);
  return printable(std::data(names.nodename));
}

}  // namespace oomcast
