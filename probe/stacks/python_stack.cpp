#include "probe/stacks/python_stack.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "probe/stacks/python_runtime.hpp"
#include "probe/state.hpp"

namespace oomcast::probe {
namespace {

constexpr std::size_t most_python_frames = wire::longest_record / sizeof(wire::Ref);

const void* pointer_at(const void* object, int offset) { return field_at<const void*>(object, offset); }

bool is_a(const void* object, const void* type) { return object != nullptr && pointer_at(object, object_type) == type; }

/// Writes UTF-8 from the back, so that what is cut from a long path is its start.
class Utf8Tail {
 public:
  bool prepend(std::uint32_t code) {
    if (start_ < 4) return false;
    std::uint32_t lead = 0;
    for (std::uint32_t room = 0x7f; code > room; code >>= 6U) {
      text_[--start_] = static_cast<char>(0x80U | (code & 0x3fU));
      room = room == 0x7f ? 0x1f : room >> 1U;
      lead = ~(room << 1U | 1U);
    }
    text_[--start_] = static_cast<char>(lead | code);
    return true;
  }

  [[nodiscard]] std::span<const char> text() const { return std::span(text_).subspan(start_); }

 private:
  std::array<char, wire::longest_record> text_;
  std::size_t start_ = wire::longest_record;
};

[[gnu::noinline]] wire::Ref publish_string(const void* string) {
  if (!is_a(string, python.string_type)) return 0;
  const auto state = field_at<std::uint8_t>(string, string_state);
  const int width = state >> 2 & 7;
  const bool is_compact = (state & 0x20U) != 0;
  const bool is_ascii = (state & 0x40U) != 0;
  if (!is_compact || (width != 1 && width != 2 && width != 4)) return 0;
  const char* const characters =
      static_cast<const char*>(string) + (is_ascii ? python.layout->ascii_characters : python.layout->wide_characters);
  Utf8Tail tail;
  for (auto i = field_at<std::int64_t>(string, string_length) - 1; i >= 0; --i) {
    std::uint32_t code = 0;
    std::memcpy(&code, characters + i * width, static_cast<std::size_t>(width));
    if (!tail.prepend(code)) break;
  }
  return process.publisher.record(tail.text());
}

/// In bytes from the start of the code's instructions.
int position_of(const void* frame, const void* code) {
  const PythonLayout& layout = *python.layout;
  if (layout.minor < 11) return field_at<int>(frame, layout.frame_position) * (layout.minor == 10 ? 2 : 1);
  return static_cast<int>(address_of(pointer_at(frame, layout.frame_position)) - address_of(code)) -
         layout.code_instructions;
}

/// 0 for a frame that is not the user's to see.
wire::Ref publish_frame(const void* frame) {
  const PythonLayout& layout = *python.layout;
  if (layout.frame_owner != absent && field_at<char>(frame, layout.frame_owner) >= first_hidden_owner) return 0;
  // From 3.14, the low bits are a tag.
  const auto* const code = reinterpret_cast<const void*>(field_at<std::uintptr_t>(frame, layout.frame_code) & ~7UL);
  if (python.is_finalizing() != 0 || !is_a(code, python.code_type)) return 0;
  const int position = position_of(frame, code);
  const void* const file = pointer_at(code, layout.code_file);
  const void* const name = pointer_at(code, layout.code_name);
  const int first_line = field_at<int>(code, layout.code_first_line);

  // The address of a code object that has been freed may be another's by now, so more than that must agree.
  const std::uint64_t place = static_cast<std::uint64_t>(first_line) << 32U | static_cast<std::uint32_t>(position);
  const std::uint64_t identity = mix(mix(address_of(code), address_of(file) << 16U), place ^ address_of(name) << 16U);
  return process.python_frames.find_or(identity, [&]() -> wire::Ref {
    if (python.is_finalizing() != 0) return 0;
    const wire::PythonFrame described{.file = publish_string(file),
                                      .function = publish_string(name),
                                      .line = position < 0 ? first_line : python.line_of(code, position)};
    return process.publisher.record(std::span(&described, 1));
  });
}

/// Every pointer is followed only after a check, made after it was read, that shutdown has not begun.
std::size_t walk(std::span<wire::Ref> frames) {
  const PythonLayout& layout = *python.layout;
  const auto follow = [](const void* object, int offset) {
    return object != nullptr && python.is_finalizing() == 0 ? pointer_at(object, offset) : nullptr;
  };
  const void* frame = follow(python.is_finalizing() == 0 ? python.this_thread() : nullptr, layout.thread_frame);
  if (layout.cframe_frame != absent) frame = follow(frame, layout.cframe_frame);
  std::size_t count = 0;
  for (std::size_t steps = 0; steps < 2 * frames.size() && count < frames.size(); ++steps) {
    if (frame == nullptr || python.is_finalizing() != 0) break;
    if (const wire::Ref published = publish_frame(frame)) frames[count++] = published;
    frame = follow(frame, layout.frame_previous);
  }
  return count;
}

}  // namespace

[[gnu::noinline]] wire::Ref take_python_stack() {
  if (python.layout == nullptr) return 0;
  std::array<wire::Ref, most_python_frames> frames;
  ++process.python_walkers;
  const std::size_t count = walk(frames);
  --process.python_walkers;
  return process.publisher.record(std::span<const wire::Ref>(frames.data(), count));
}

void let_python_walkers_finish() {
  constexpr timespec pause{.tv_sec = 0, .tv_nsec = 1'000'000};
  constexpr int most_pauses = 200;
  for (int i = 0; i < most_pauses && process.python_walkers > 0 && python.is_finalizing() != 0; ++i) {
    const KeepErrno keep;
    ::syscall(SYS_nanosleep, &pause, nullptr);
  }
}

}  // namespace oomcast::probe
