#include "probe/stacks/python_runtime.hpp"

#include <link.h>

#include <algorithm>
#include <cstdlib>

#include "probe/hooks/next.hpp"

namespace oomcast::probe {
namespace {

/// `version` is as in `sys.version`.
const PythonLayout* layout_for(const char* version) {
  if (std::strncmp(version, "3.", 2) != 0 || std::strstr(version, "free-threading") != nullptr) return nullptr;
  // Up to 3.12, a build that traces references has a longer header on every object.
  if (find_symbol(RTLD_DEFAULT, "PyModule_Create2TraceRefs") != nullptr) return nullptr;
  char* rest = nullptr;
  const long minor = std::strtol(version + 2, &rest, 10);
  rest += std::strspn(rest, ".0123456789");
  if (*rest == 'a' || *rest == 'b') return nullptr;  // Layouts settle with the release candidates.
  const auto* const found = std::ranges::find(python_layouts, minor, &PythonLayout::minor);
  return found != python_layouts.end() ? found : nullptr;
}

bool find_functions(int minor) {
  auto& recycled = python.recycled_types;
  if (minor >= 14) look_up(recycled[4], "PyLong_Type");
  return look_up(python.this_thread, "PyGILState_GetThisThreadState") &&
         (look_up(python.is_finalizing, "Py_IsFinalizing") || look_up(python.is_finalizing, "_Py_IsFinalizing")) &&
         look_up(python.line_of, "PyCode_Addr2Line") && look_up(python.get_allocator, "PyMem_GetAllocator") &&
         look_up(python.set_allocator, "PyMem_SetAllocator") && look_up(python.code_type, "PyCode_Type") &&
         look_up(python.string_type, "PyUnicode_Type") && look_up(recycled[0], "PyFloat_Type") &&
         look_up(recycled[1], "PyTuple_Type") && look_up(recycled[2], "PyList_Type") &&
         look_up(recycled[3], "PyDict_Type");
}

}  // namespace

void find_python() {
  const char* (*version)() = nullptr;
  const void* evaluator = nullptr;
  if (!look_up(evaluator, "_PyEval_EvalFrameDefault") || !look_up(version, "Py_GetVersion")) return;
  python.module = module_at(evaluator);
  Dl_info info{};
  void* symbol = nullptr;
  if (::dladdr1(evaluator, &info, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr) {
    python.evaluator_first = address_of(evaluator);
    python.evaluator_end = python.evaluator_first + static_cast<const ElfW(Sym)*>(symbol)->st_size;
  }
  const PythonLayout* const layout = layout_for(version());
  if (layout != nullptr && find_functions(layout->minor)) python.layout = layout;
  python.support = python.layout != nullptr ? wire::Python::known : wire::Python::unknown;
}

bool PythonRuntime::maps_arena(std::uintptr_t caller, std::size_t size) const {
  return layout != nullptr && size == (layout->minor < 10 ? 256U * 1024 : 1024U * 1024) && module.holds(caller);
}

bool PythonRuntime::has_free_list(const void* block, std::size_t size) const {
  // The keys of a small dict have no type to know them by.
  if (size == (layout->minor < 11 ? 160U : 120U)) return true;
  // A container has two words for the garbage collector in front.
  return std::ranges::any_of(std::array{object_type, object_type + 16}, [&](int offset) {
    if (size < static_cast<std::size_t>(offset) + sizeof(void*)) return false;
    const auto* const type = field_at<const void*>(block, offset);
    return type != nullptr && std::ranges::count(recycled_types, type) > 0;
  });
}

PythonAllocator PythonRuntime::allocator(int domain) const {
  PythonAllocator current;
  get_allocator(domain, &current);
  return current;
}

}  // namespace oomcast::probe
