// What oomcast knows about libraries, and the advice that it gives. advice.toml holds the advice and its text, and is
// parsed the first time that any of it is needed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/translator.hpp"
#include "data/finding.hpp"

namespace oomcast::diagnose {

/// Whether the memory that this library allocates usually belongs to a Python object, and is freed with the object.
bool serves_python_objects(std::string_view library);

/// Whether the finding's memory is allocated by Python code that `tf.data` calls.
bool runs_in_input_pipeline(const Finding& finding);

/// Corrects a cause that was inferred from a library's name, if the functions on the fastest stack show another cause.
void refine_cause(Finding& finding);

/// What the advice depends on, besides the finding itself.
struct Circumstances {
  bool is_probed = true;
  bool dev_shm_grows = false;
};

/// The fix for a finding, and then a workaround if there is one.
std::vector<Advice> advice_for(const Finding& finding, Circumstances circumstances);

std::string describe(const Advice& advice, Translator translator = {});

/// A few words for a cause, such as `native leak`.
std::string cause_phrase(Cause cause, Translator translator = {});

}  // namespace oomcast::diagnose
