// What a package's files tell of how it was built, read without running them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doctor/parse/version.hpp"

namespace oomcast::doctor {

/// The string, or the list of them, that generated Python gives to `key`: as `key = 'a'`, `key: type = 'a'`,
/// `('key', ['a'])` or `'key': 'a'`.
std::vector<std::string> python_strings(std::string_view source, std::string_view key);

/// The same, where it is one version.
std::optional<Version> python_version(std::string_view source, std::string_view key);

/// GPU code of one kind, as nvcc names it: `sm_86`, `sm_90a`, `compute_90`.
struct GpuCode {
  Version capability;
  bool is_ptx = false;    ///< The driver can compile it for any later GPU.
  bool is_exact = false;  ///< It runs on that capability alone.

  static std::optional<GpuCode> parse(std::string_view name);
};

/// The list of GPU code among a library's constants, as `torch.cuda.get_arch_list()` would give it.
std::vector<std::string> find_gpu_code_list(std::string_view constants);

/// What a `_pb2.py` file asks of protobuf.
struct GeneratedCode {
  bool is_legacy = false;  ///< From protoc before 3.19: it makes its own descriptors.
  std::optional<Version> least_runtime;

  /// Empty if the file defines no message.
  static std::optional<GeneratedCode> parse(std::string_view source);
};

/// Whether an extension module was compiled against NumPy 1. Empty if it does not use NumPy's C interface.
std::optional<bool> is_built_for_numpy_1(std::string_view constants);

}  // namespace oomcast::doctor
