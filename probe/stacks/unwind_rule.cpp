// libgcc, linked statically and hidden, reads the call frame information that every module has for exceptions. Its own
// walk is not used: that parses the information anew at each step, and trusts whatever it finds on the stack.
#include "probe/stacks/unwind_rule.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "probe/tables/hash.hpp"
#include "probe/tables/memo.hpp"

namespace oomcast::probe {
namespace {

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
  std::int32_t start;  ///< A distance from this very field.
  std::uint32_t size;
};

/// Takes the place of libgcc's own, which would take the loader's lock. It knows the one encoding that linkers write.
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

/// These stay true in a forked child.
Memo<8192> known_rules;

}  // namespace

UnwindRule unwind_rule_at(const Module& module, std::uintptr_t return_address) {
  return std::bit_cast<UnwindRule>(known_rules.find_or(mix(module.identity(), return_address), [&] {
    return std::bit_cast<std::uint32_t>(work_out_rule(return_address));
  }));
}

}  // namespace oomcast::probe
