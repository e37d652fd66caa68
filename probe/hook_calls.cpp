// The probe calls the Python hook for a census or a survey, since the hook has no thread of its own in a plain Python
// job. It also lends the hook the readers that Python lacks.
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include "probe/hooks/hooks.hpp"
#include "probe/stacks/python.hpp"
#include "probe/state.hpp"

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
  int (*is_iterator)(const void*) = nullptr;
  void (*release)(void*) = nullptr;
  int (*error_matches)(void*) = nullptr;
  void (*clear_error)() = nullptr;
  void** recursion_error = nullptr;
  void* frame_type = nullptr;
  void* type_type = nullptr;
  bool are_found = false;

  // Null before Python 3.11.
  void (*pause_tracing)(const void* thread) = nullptr;
  void (*resume_tracing)(const void* thread) = nullptr;
};
constinit PythonCalls calls;

/// A new reference to `object`, or to None.
void* or_none(const void* object) { return calls.build(object != nullptr ? "O" : "", object); }

/// The object in one slot of a frame, or null. `arguments` are the frame and the slot's index.
bool parse_slot(void* arguments, const void*& object) {
  const void* frame = nullptr;
  ssize_t index = 0;
  if (calls.parse(arguments, "O!n", calls.frame_type, &frame, &index) == 0) return false;
  const PythonLayout& layout = *python.layout;
  if (layout.frame_object_frame != absent) frame = field_at<const void*>(frame, layout.frame_object_frame);
  const auto slot =
      field_at<std::uintptr_t>(frame, layout.frame_variables + static_cast<int>(index * ssize_t{sizeof frame}));
  // From 3.14, the low bits are a tag, and a slot with both of them set holds a plain number.
  constexpr std::uintptr_t tag = 3;
  object = (slot & tag) == tag ? nullptr : reinterpret_cast<const void*>(slot & ~tag);
  return true;
}

/// Reads one variable of a frame. Before 3.13, Python's own way writes the variables into the dict that `locals()` has
/// returned to the job. The caller knows from the frame's code how many variables there are.
void* read_variable(void* /*unused*/, void* arguments) {
  const void* object = nullptr;
  return parse_slot(arguments, object) ? or_none(object) : nullptr;
}

bool is_mapped(const void* address) {
  const KeepErrno keep;
  constexpr std::uintptr_t page_bits = 0xfff;
  unsigned char is_resident = 0;
  // With larger pages the address may be unaligned, which gives another error.
  return ::syscall(SYS_mincore, address_of(address) & ~page_bits, 1, &is_resident) == 0 || errno != ENOMEM;
}

/// False for an object that is being freed, and for memory that held an object but now holds something else.
bool is_live(const void* object) {
  if (!is_mapped(object)) return false;
  // The allocator keeps a pointer where a freed object had its reference count. From 3.14, the top 16 bits are flags.
  constexpr std::uint64_t most_references = 1ULL << 32U;
  const auto references = field_at<std::uint64_t>(object, 0) << 16U >> 16U;
  if (references == 0 || references > most_references) return false;
  // The type of an object's metaclass is `type`.
  for (int level = 0; level < 3; ++level) {
    object = field_at<const void*>(object, object_type);
    if (address_of(object) % sizeof object != 0 || !is_mapped(object)) return false;
  }
  return object == calls.type_type;
}

/// Reads a slot of a frame's value stack, which the caller knows to be in use. Returns the value and whether it is an
/// iterator. Returns None if the value is not live, as when an exception is just leaving the loop.
void* read_stack(void* /*unused*/, void* arguments) {
  const void* object = nullptr;
  if (!parse_slot(arguments, object)) return nullptr;
  if (object == nullptr) return calls.build("zi", nullptr, 0);
  return is_live(object) ? calls.build("Oi", object, calls.is_iterator(object)) : or_none(nullptr);
}

/// Reads an object's dict. In Python, `__dict__` is a property: on a proxy it runs the job's code, and on a function it
/// creates a dict if there is none.
void* read_dict(void* /*unused*/, void* arguments) {
  void* object = nullptr;
  if (calls.parse(arguments, "O", &object) == 0) return nullptr;
  void* const* const dict = calls.find_dict(object);
  return or_none(dict != nullptr ? *dict : nullptr);
}

/// `name` is that of the hook's function in `sys`.
int call_hook(void* name) {
  static PythonMethod variable_reader{"read_variable", read_variable};
  static PythonMethod dict_reader{"read_dict", read_dict};
  static PythonMethod stack_reader{"read_stack", read_stack};
  void* const function = calls.sys_attribute(static_cast<const char*>(name));
  if (function == nullptr) return 0;
  // The job's debugger or profiler must not see the call.
  if (calls.pause_tracing != nullptr) calls.pause_tracing(python.this_thread());
  void* const result = calls.call(function, "NNN", calls.new_function(&variable_reader, nullptr, nullptr),
                                  calls.new_function(&dict_reader, nullptr, nullptr),
                                  calls.new_function(&stack_reader, nullptr, nullptr));
  if (calls.pause_tracing != nullptr) calls.resume_tracing(python.this_thread());
  if (result != nullptr) {
    calls.release(result);
    return 0;
  }
  // The hook catches its own errors, unless the stack was too deep even to enter it. Any other error belongs to the
  // job: KeyboardInterrupt, or an error that a signal handler raised.
  if (calls.error_matches(*calls.recursion_error) == 0) return -1;
  calls.clear_error();
  return 0;
}

}  // namespace

void prepare_hook_calls() {
  calls.are_found =
      look_up(calls.add_pending_call, "Py_AddPendingCall") && look_up(calls.sys_attribute, "PySys_GetObject") &&
      look_up(calls.call, "PyObject_CallFunction") && look_up(calls.new_function, "PyCFunction_NewEx") &&
      look_up(calls.parse, "PyArg_ParseTuple") && look_up(calls.build, "Py_BuildValue") &&
      look_up(calls.find_dict, "_PyObject_GetDictPtr") && look_up(calls.release, "Py_DecRef") &&
      look_up(calls.error_matches, "PyErr_ExceptionMatches") && look_up(calls.clear_error, "PyErr_Clear") &&
      look_up(calls.recursion_error, "PyExc_RecursionError") && look_up(calls.frame_type, "PyFrame_Type") &&
      look_up(calls.is_iterator, "PyIter_Check") && look_up(calls.type_type, "PyType_Type");
  if (look_up(calls.resume_tracing, "PyThreadState_LeaveTracing"))
    look_up(calls.pause_tracing, "PyThreadState_EnterTracing");
}

void schedule_requests() {
  static constinit auto census = std::to_array("_oomcast_census");
  static constinit auto survey = std::to_array("_oomcast_survey");
  const std::uint64_t requests = process.publisher.take_requests();
  if (requests == 0 || !calls.are_found || python.is_finalizing() != 0) return;
  // This takes a lock, but one that is only ever held for a few instructions that do not allocate.
  if ((requests & wire::survey_request) != 0) calls.add_pending_call(call_hook, survey.data());
  if ((requests & wire::census_request) != 0) calls.add_pending_call(call_hook, census.data());
}

}  // namespace oomcast::probe

/// The hook's thread calls this, since a job that fills a GPU may allocate too little on the host to be sampled.
extern "C" [[gnu::visibility("default")]] void oomcast_poll_requests() { oomcast::probe::schedule_requests(); }
