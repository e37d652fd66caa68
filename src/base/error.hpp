#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

namespace oomcast {

/// Something that the user must fix. The message names the place, the cause and the next step.
/// `main` prints it and exits with 2; any other exception is oomcast's own failure and exits with 1.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The system's message for an `errno` value.
inline std::string describe_errno(int code) { return std::generic_category().message(code); }

}  // namespace oomcast
