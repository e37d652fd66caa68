// What the probe does for oomcast's Python hook, which has no thread of its own in a plain Python job.
#pragma once

namespace oomcast::probe {

/// Before `main`, in a Python process. Puts the hook back at the front of `PYTHONPATH`, since many launch scripts set
/// that variable anew.
void prepare_python_hook();

/// Has the interpreter call the hook's census in its main thread, between two instructions, as it would a signal
/// handler. The calling thread must have a Python stack, but need not hold the GIL.
void schedule_census();

}  // namespace oomcast::probe
