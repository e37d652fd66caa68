#include "probe/python_hook.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "probe/hooks/next.hpp"
#include "probe/stacks/python_runtime.hpp"

namespace oomcast::probe {
namespace {

/// All of these are in Python's stable ABI.
struct PythonCalls {
  int (*add_pending_call)(int (*)(void*), void*) = nullptr;
  void* (*sys_attribute)(const char*) = nullptr;
  void* (*call)(void*, void*) = nullptr;
  void (*release)(void*) = nullptr;
  int (*error_matches)(void*) = nullptr;
  void (*clear_error)() = nullptr;
  void** recursion_error = nullptr;
  bool are_found = false;
};
constinit PythonCalls calls;

int call_census(void* /*unused*/) {
  void* const census = calls.sys_attribute("_oomcast_census");
  if (census == nullptr) return 0;
  if (void* const result = calls.call(census, nullptr)) {
    calls.release(result);
    return 0;
  }
  // The census keeps its own errors to itself, unless the stack was too deep even to enter it. Any other error is the
  // job's: KeyboardInterrupt, or what a signal handler raised.
  if (calls.error_matches(*calls.recursion_error) == 0) return -1;
  calls.clear_error();
  return 0;
}

void put_first_in_path(std::string_view folder) {
  static std::array<char, 32768> joined;
  const char* const current = std::getenv("PYTHONPATH");
  const std::string_view path = current != nullptr ? current : "";
  if (path.starts_with(folder) || folder.size() + path.size() + 2 > joined.size()) return;
  std::memcpy(joined.data(), folder.data(), folder.size());
  // An empty entry would stand for the working folder.
  joined[folder.size()] = path.empty() ? '\0' : ':';
  std::memcpy(&joined[folder.size() + 1], path.data(), path.size());
  ::setenv("PYTHONPATH", joined.data(), 1);
}

}  // namespace

void prepare_python_hook() {
  const char* setting = std::getenv(wire::hook_variable);
  if (setting != nullptr && *setting == '\0') return;
  for (int i = 0; i < 2 && setting != nullptr; ++i) setting = std::strchr(setting + 1, ',');
  if (setting == nullptr || python.support == wire::Python::none) return;
  put_first_in_path(setting + 1);
  calls.are_found = look_up(calls.add_pending_call, "Py_AddPendingCall") &&
                    look_up(calls.sys_attribute, "PySys_GetObject") && look_up(calls.call, "PyObject_CallObject") &&
                    look_up(calls.release, "Py_DecRef") && look_up(calls.error_matches, "PyErr_ExceptionMatches") &&
                    look_up(calls.clear_error, "PyErr_Clear") && look_up(calls.recursion_error, "PyExc_RecursionError");
}

void schedule_census() {
  // This takes a lock, but one that is only ever held for a few instructions that do not allocate.
  if (calls.are_found && python.is_finalizing() == 0) calls.add_pending_call(call_census, nullptr);
}

}  // namespace oomcast::probe
