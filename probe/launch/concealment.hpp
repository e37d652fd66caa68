#pragma once

#include "probe/launch/injection.hpp"

namespace oomcast::probe {

/// The settings that loaded the probe into this process, and will load it into its children. Null if the probe was not
/// loaded by oomcast.
///
/// The first call takes the injected entries out of the environment. Usually the probe's constructor makes that call,
/// but another library's constructor may call one of the hooks earlier.
const Injection* own_injection();

/// The value of `wire::probe_variable`, from its field with this number on. Empty if it has no such field.
const char* probe_setting(int field);

}  // namespace oomcast::probe
