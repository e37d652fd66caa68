#include "probe/stacks/native_stack.hpp"

#include <array>

#include "probe/stacks/modules.hpp"
#include "probe/stacks/python_runtime.hpp"
#include "probe/stacks/readable.hpp"
#include "probe/stacks/unwind_rule.hpp"
#include "probe/state.hpp"

namespace oomcast::probe {
namespace {

constexpr std::size_t most_native_frames = wire::longest_record / sizeof(wire::NativeFrame);

/// Of a deeper stack, the middle is left out: the outer frames say which library was called.
constexpr std::size_t outer_frames = 16;
constexpr int most_steps = 512;

constexpr std::uintptr_t word_size = sizeof(std::uintptr_t);

/// Reads upwards through a stack whose end is not known, asking the kernel about each new page first.
class StackReader {
 public:
  explicit StackReader(std::uintptr_t start) : page_(start / page_size) {}

  /// 0 if `address` cannot be read.
  std::uintptr_t word_at(std::uintptr_t address) {
    if (address % word_size != 0) return 0;
    if (address / page_size != page_) {
      if (!is_readable(address)) return 0;
      page_ = address / page_size;
    }
    return *reinterpret_cast<const std::uintptr_t*>(address);
  }

 private:
  static constexpr std::uintptr_t page_size = 4096;
  std::uintptr_t page_;
};

struct Registers {
  std::uintptr_t return_address = 0;
  std::uintptr_t stack = 0;
  std::uintptr_t frame = 0;
};

/// Moves `registers` to the caller's frame. Returns false at the end of the stack.
bool step(Registers& registers, UnwindRule rule, StackReader& reader) {
  const std::uintptr_t top =
      (rule.from_frame_pointer != 0 ? registers.frame : registers.stack) + rule.height * word_size;
  if (rule.has_caller == 0 || top <= registers.stack) return false;
  if (rule.saved_frame_pointer != 0) registers.frame = reader.word_at(top - rule.saved_frame_pointer * word_size);
  registers.return_address = reader.word_at(top - word_size);
  registers.stack = top;
  return registers.return_address != 0;
}

}  // namespace

[[gnu::noinline]] wire::Ref take_native_stack() {
  // Asking for this frame's address makes the compiler set up a frame pointer here.
  const auto* const own = static_cast<const std::uintptr_t*>(__builtin_frame_address(0));
  Registers registers{.return_address = own[1], .stack = address_of(own + 2), .frame = own[0]};
  StackReader reader(address_of(own));

  std::array<wire::NativeFrame, most_native_frames> frames;
  std::size_t count = 0;
  Module module;
  for (int steps = 0; steps < most_steps; ++steps) {
    const std::uintptr_t address = registers.return_address;
    if (python.is_evaluator(address)) break;
    if (!module.holds(address - 1)) module = module_at(reinterpret_cast<const void*>(address - 1));
    if (!module.holds(address - 1)) break;
    if (!module.holds(address_of(&process))) {
      if (count == frames.size()) {
        std::copy(frames.end() - outer_frames + 1, frames.end(), frames.end() - outer_frames);
        --count;
      }
      frames[count++] = frame_in(module, address);
    }
    if (!step(registers, unwind_rule_at(module, address), reader)) break;
  }
  return process.publisher.record(std::span<const wire::NativeFrame>(frames.data(), count));
}

}  // namespace oomcast::probe
