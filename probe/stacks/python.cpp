#include "probe/stacks/python.hpp"

#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>

#include "probe/hooks/hooks.hpp"
#include "probe/state.hpp"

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

/// Returns 0 for a frame that is internal to the interpreter.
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

  // The address of a freed code object may be reused, so the cache key includes more than the address.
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

bool PythonRuntime::maps_frames(std::uintptr_t caller, std::size_t size) const {
  return layout != nullptr && size == std::size_t{16} * 1024 && module.holds(caller);
}

bool PythonRuntime::has_free_list(const void* block, std::size_t size) const {
  // The keys of a small dict have no type pointer, so they are recognised by their size.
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

[[gnu::noinline]] wire::Ref take_python_stack() {
  if (python.layout == nullptr) return 0;
  std::array<wire::Ref, most_python_frames> frames;
  ++process.python_walkers;
  const std::size_t count = walk(frames);
  --process.python_walkers;
  return process.publisher.record(std::span<const wire::Ref>(frames.data(), count));
}

void wait_for_python_walkers() {
  constexpr timespec pause{.tv_sec = 0, .tv_nsec = 1'000'000};
  constexpr int most_pauses = 200;
  for (int i = 0; i < most_pauses && process.python_walkers > 0 && python.is_finalizing() != 0; ++i) {
    const KeepErrno keep;
    ::syscall(SYS_nanosleep, &pause, nullptr);
  }
}

}  // namespace oomcast::probe
