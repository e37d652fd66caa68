#pragma once

#include <future>
#include <vector>

#include "doctor/gather/interpreter.hpp"
#include "doctor/rules.hpp"

namespace oomcast::doctor {

/// PyTorch and TensorFlow, where they are installed: what each was built against, and what it will get.
std::vector<Framework> read_frameworks(const Interpreter& interpreter, const Layout& layout, const Python& python,
                                       const std::shared_future<Driver>& driver, const Rules& rules);

}  // namespace oomcast::doctor
