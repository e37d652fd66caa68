#pragma once

#include "probe/launch/injection.hpp"

namespace oomcast::probe {

/// What brought the probe into this process, and is to bring it into its children. Null if oomcast did not.
///
/// The first call takes the injected entries out of the environment. The probe's constructor makes it, unless the
/// constructor of another library has called one of the hooks before that.
const Injection* own_injection();

/// The value of `wire::probe_variable`, from its field with this number on. Empty if it has no such field.
const char* probe_setting(int field);

}  // namespace oomcast::probe
