// Reads the packages that are installed in the inspected Python from their files, without importing them.
#pragma once

#include <future>

#include "doctor/gather/interpreter.hpp"
#include "doctor/rules.hpp"

namespace oomcast::doctor {

/// The installed distributions by name. If two have the same name, the first on the path is used, as in an import.
std::map<std::string, Package> read_packages(const PythonPaths& python_paths, const Rules& rules, Deadline deadline);

/// PyTorch and TensorFlow, if installed: what each was built against, which libraries it will load, and how to fix
/// them.
std::vector<Framework> read_frameworks(const Interpreter& interpreter, const PythonPaths& python_paths,
                                       const Python& python, const std::shared_future<Driver>& driver,
                                       const Rules& rules);

}  // namespace oomcast::doctor
