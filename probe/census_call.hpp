// The probe calls the Python hook's census, since the hook has no thread of its own in a plain Python job.
#pragma once

namespace oomcast::probe {

/// Before `main`, in a process whose Python is known.
void prepare_census_call();

/// Has the interpreter call the hook's census in its main thread, between two instructions, as it would a signal
/// handler. The calling thread must have a Python stack, but need not hold the GIL.
void schedule_census();

}  // namespace oomcast::probe
