// The probe calls the Python hook's census, since the hook has no thread of its own in a plain Python job.
#include <sys/types.h>

#include "probe/hooks/hooks.hpp"
#include "probe/stacks/python.hpp"

namespace oomcast::probe {
namespace {

/// `PyMethodDef`, for a function that takes a tuple of arguments.
struct PythonMethod {
  const char* name;
  void* (*function)(void* self, void* arguments);
  int flags = 1;
  const char* documentation = nullptr;
};

struct PythonCalls {
  int (*add_pending_call)(int (*)(void*), void*) = nullptr;
  void* (*sys_attribute)(const char*) = nullptr;
  void* (*call)(void*, const char* format, ...) = nullptr;
  void* (*new_function)(PythonMethod*, void* self, void* module) = nullptr;
  int (*parse)(void* arguments, const char* format, ...) = nullptr;
  void* (*build)(const char* format, ...) = nullptr;
  void** (*find_dict)(void*) = nullptr;
  void (*release)(void*) = nullptr;
  int (*error_matches)(void*) = nullptr;
  void (*clear_error)() = nullptr;
  void** recursion_error = nullptr;
  void* frame_type = nullptr;
  bool are_found = false;

  // Null before Python 3.11.
  void (*pause_tracing)(const void* thread) = nullptr;
  void (*resume_tracing)(const void* thread) = nullptr;
};
constinit PythonCalls calls;

/// A new reference to `object`, or to None.
void* or_none(const void* object) { return calls.build(object != nullptr ? "O" : "", object); }

/// Reads one variable of a frame. Before 3.13, Python's own way writes the variables into the dict that `locals()` has
/// returned to the job. The caller knows from the frame's code how many variables there are.
void* read_variable(void* /*unused*/, void* arguments) {
  const void* frame = nullptr;
  ssize_t index = 0;
  if (calls.parse(arguments, "O!n", calls.frame_type, &frame, &index) == 0) return nullptr;
  const PythonLayout& layout = *python.layout;
  if (layout.frame_variables == absent) return or_none(nullptr);
  if (layout.frame_object_frame != absent) frame = field_at<const void*>(frame, layout.frame_object_frame);
  return or_none(
      field_at<const void*>(frame, layout.frame_variables + static_cast<int>(index * ssize_t{sizeof frame})));
}

/// Reads an object's dict. In Python, `__dict__` is a property: on a proxy it runs the job's code, and on a function it
/// creates a dict if there is none.
void* read_dict(void* /*unused*/, void* arguments) {
  void* object = nullptr;
  if (calls.parse(arguments, "O", &object) == 0) return nullptr;
  void* const* const dict = calls.find_dict(object);
  return or_none(dict != nullptr ? *dict : nullptr);
}

int call_census(void* /*unused*/) {
  static PythonMethod variable_reader{"read_variable", read_variable};
  static PythonMethod dict_reader{"read_dict", read_dict};
  void* const census = calls.sys_attribute("_oomcast_census");
  if (census == nullptr) return 0;
  // The job's debugger or profiler must not see the census.
  if (calls.pause_tracing != nullptr) calls.pause_tracing(python.this_thread());
  void* const result = calls.call(census, "NN", calls.new_function(&variable_reader, nullptr, nullptr),
                                  calls.new_function(&dict_reader, nullptr, nullptr));
  if (calls.pause_tracing != nullptr) calls.resume_tracing(python.this_thread());
  if (result != nullptr) {
    calls.release(result);
    return 0;
  }
  // The census catches its own errors, unless the stack was too deep even to enter it. Any other error belongs to the
  // job: KeyboardInterrupt, or an error that a signal handler raised.
  if (calls.error_matches(*calls.recursion_error) == 0) return -1;
  calls.clear_error();
  return 0;
}

}  // namespace

void prepare_census_call() {
  calls.are_found = look_up(calls.add_pending_call, "Py_AddPendingCall") &&
                    look_up(calls.sys_attribute, "PySys_GetObject") && look_up(calls.call, "PyObject_CallFunction") &&
                    look_up(calls.new_function, "PyCFunction_NewEx") && look_up(calls.parse, "PyArg_ParseTuple") &&
                    look_up(calls.build, "Py_BuildValue") && look_up(calls.find_dict, "_PyObject_GetDictPtr") &&
                    look_up(calls.release, "Py_DecRef") && look_up(calls.error_matches, "PyErr_ExceptionMatches") &&
                    look_up(calls.clear_error, "PyErr_Clear") &&
                    look_up(calls.recursion_error, "PyExc_RecursionError") && look_up(calls.frame_type, "PyFrame_Type");
  if (look_up(calls.resume_tracing, "PyThreadState_LeaveTracing"))
    look_up(calls.pause_tracing, "PyThreadState_EnterTracing");
}

void schedule_census() {
  // This takes a lock, but one that is only ever held for a few instructions that do not allocate.
  if (calls.are_found && python.is_finalizing() == 0) calls.add_pending_call(call_census, nullptr);
}

}  // namespace oomcast::probe
