// What is known about libraries: who owns the memory that they allocate, and what to do when it grows.
#pragma once

#include <string_view>
#include <vector>

#include "data/finding.hpp"

namespace oomcast::diagnose {

/// Whether what this library allocates usually belongs to a Python object, and is freed with it.
bool serves_python_objects(std::string_view library);

/// Whether the finding's memory is allocated by Python code that `tf.data` calls.
bool runs_in_input_pipeline(const Finding& finding);

/// Puts the cause right where the symbols of the finding's fastest stack know better than the library's name did.
void refine_cause(Finding& finding);

/// What the advice depends on beside the finding itself.
struct Circumstances {
  bool is_probed = true;
  bool dev_shm_grows = false;
};

/// The remedy for a finding, and a stop-gap if there is one.
std::vector<Advice> advice_for(const Finding& finding, Circumstances circumstances);

}  // namespace oomcast::diagnose
