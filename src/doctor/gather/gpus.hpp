#pragma once

#include "doctor/facts.hpp"
#include "doctor/gather/subprocess.hpp"

namespace oomcast::doctor {

/// One round of answers from the NVML helper.
Driver read_driver(Deadline deadline);

}  // namespace oomcast::doctor
