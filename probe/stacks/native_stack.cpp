// Every module has call frame information for exceptions. libgcc, linked statically and hidden, is used to read it.
// libgcc's own stack walk is not used, because it parses the information again at each step, and trusts whatever it
// finds on the stack.
#include "probe/stacks/native_stack.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "probe/stacks/modules.hpp"
#include "probe/stacks/python.hpp"
#include "probe/state.hpp"
#include "probe/tables/hash.hpp"
#include "probe/without_libc.hpp"

namespace oomcast::probe {
namespace {

/// How to get from a frame to its caller's. The frame's top, its "canonical frame address", is the caller's stack
/// pointer, and the return address lies just below it. Distances are in words.
struct UnwindRule {
  std::uint32_t is_known : 1 = 1;  ///< Keeps a rule from being all zero.
  std::uint32_t has_caller : 1 = 0;
  std::uint32_t from_frame_pointer : 1 = 0;  ///< The top is found from there, rather than from the stack pointer.
  std::uint32_t height : 16 = 0;
  std::uint32_t saved_frame_pointer : 5 = 0;  ///< How far below the top. 0 if the function leaves the register alone.
  std::uint32_t unused : 8 = 0;
};

#ifdef __x86_64__

/// DWARF's numbers for the registers.
enum Register : std::uint8_t { rbp = 6, rsp = 7, rip = 16, columns = 18 };

/// libgcc's `struct frame_state`, which has been frozen since GCC 3.
struct FrameState {
  enum Saved : char { unchanged, at_offset };

  void* cfa;
  void* eh_ptr;
  long cfa_offset;
  long args_size;
  std::array<long, columns> offset;
  unsigned short cfa_register;
  unsigned short return_column;
  std::array<Saved, columns> saved;
};

extern "C" FrameState* __frame_state_for(void* address, FrameState* state);

/// An entry of the sorted table in `.eh_frame_hdr`. Both are distances from the start of that section.
struct IndexEntry {
  std::int32_t function;
  std::int32_t description;
};

/// What follows the length and the link to the common part in a frame description.
struct DescribedRange {
  std::int32_t start;  ///< A distance from this field itself.
  std::uint32_t size;
};

/// Replaces libgcc's version, which would take the loader's lock. It supports only the encoding that linkers write.
extern "C" const void* _Unwind_Find_FDE(void* code, std::array<void*, 3>* bases) {
  constexpr std::uint32_t usual_encodings = 0x3b031b01;
  const std::uintptr_t index = module_at(code).frame_index;
  const auto* const words = reinterpret_cast<const std::uint32_t*>(index);
  if (index == 0 || words[0] != usual_encodings) return nullptr;
  const std::span entries(reinterpret_cast<const IndexEntry*>(words + 3), words[2]);
  const auto distance = static_cast<std::intptr_t>(address_of(code) - index);
  const auto after =
      std::ranges::upper_bound(entries, distance, {}, [](IndexEntry entry) { return std::intptr_t{entry.function}; });
  if (after == entries.begin()) return nullptr;

  const auto at = [](std::uintptr_t from, std::intptr_t offset) { return from + static_cast<std::uintptr_t>(offset); };
  const std::uintptr_t function = at(index, after[-1].function);
  const std::uintptr_t description = at(index, after[-1].description);
  const auto* const range = reinterpret_cast<const DescribedRange*>(description + 8);
  if (at(address_of(range), range->start) != function || address_of(code) - function >= range->size) return nullptr;
  *bases = {nullptr, nullptr, reinterpret_cast<void*>(function)};
  return reinterpret_cast<const void*>(description);
}

/// Signal frames and frames that realign the stack need DWARF expressions. The stack ends there.
[[gnu::noinline]] UnwindRule work_out_rule(std::uintptr_t return_address) {
  void* const call = reinterpret_cast<void*>(return_address - 1);
  std::array<void*, 3> bases{};
  FrameState state{};
  // Where there is no information, libgcc would go on to read the code itself, which need not be readable.
  if (_Unwind_Find_FDE(call, &bases) == nullptr || __frame_state_for(call, &state) == nullptr) return {};

  constexpr long word = sizeof(void*);
  const long height = state.cfa_offset / word;
  const long saved = state.saved[rbp] == FrameState::at_offset ? -state.offset[rbp] / word : 0;
  const bool is_plain = (state.cfa_register == rsp || state.cfa_register == rbp) && state.cfa_offset % word == 0 &&
                        state.saved[rip] == FrameState::at_offset && state.offset[rip] == -word;
  if (!is_plain || height <= 0 || height > 0xffff || saved < 0 || saved > 0x1f) return {};
  return {.has_caller = 1,
          .from_frame_pointer = state.cfa_register == rbp ? 1U : 0U,
          .height = static_cast<std::uint16_t>(height),
          .saved_frame_pointer = static_cast<std::uint32_t>(saved) & 0x1fU};
}

#else

/// AArch64 keeps a chain of frame pointers.
UnwindRule work_out_rule(std::uintptr_t /*unused*/) {
  return {.has_caller = 1, .from_frame_pointer = 1, .height = 2, .saved_frame_pointer = 2};
}

#endif

/// These stay valid in a forked child.
Memo<8192> known_rules;

/// The rule for the frame that `return_address` returns to. Working one out takes a microsecond, so it is cached.
UnwindRule unwind_rule_at(const Module& module, std::uintptr_t return_address) {
  return std::bit_cast<UnwindRule>(known_rules.find_or(mix(module.identity(), return_address), [&] {
    return std::bit_cast<std::uint32_t>(work_out_rule(return_address));
  }));
}

constexpr std::size_t most_native_frames = wire::longest_record / sizeof(wire::NativeFrame);

/// In a deeper stack, the middle is left out. This many outer frames are kept, since they show which library was
/// called.
constexpr std::size_t outer_frames = 16;
constexpr int most_steps = 512;

constexpr std::uintptr_t word_size = sizeof(std::uintptr_t);

/// Reads upwards through a stack whose end is not known. It checks that each new page is readable first.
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
