// The fields of CPython's structs that are needed to read a stack. The probe is built without Python and must work with
// any version, so these are offsets in bytes, for 64-bit builds with the GIL. `scripts/python-layout` prints the row
// for a version.
#pragma once

#include <array>
#include <cstddef>

namespace oomcast::probe {

/// The offset of a field that a version lacks.
inline constexpr int absent = -1;

struct PythonLayout {
  int minor;

  int thread_frame;  ///< In the thread state: the top frame, or in 3.11 and 3.12 the `_PyCFrame`.
  int cframe_frame;

  int frame_previous;
  int frame_code;
  int frame_position;  ///< Up to 3.10 a number; then a pointer into the code object's instructions.
  int frame_owner;

  int frame_object_frame;  ///< In the object that Python code sees. Up to 3.10, that is the frame itself.
  int frame_variables;     ///< The frame's value stack follows its variables.

  int code_file;
  int code_name;
  int code_first_line;
  int code_instructions;

  int ascii_characters;  ///< In a compact string.
  int wide_characters;
};

// clang-format off
inline constexpr std::array<PythonLayout, 6> python_layouts{{
    {9,  24, absent, 24, 32, 104, absent, absent, 360,    104, 112, 40, absent, 48, 72},
    {10, 24, absent, 24, 32, 96,  absent, absent, 352,    104, 112, 40, absent, 48, 72},
    {11, 56, 8,      48, 32, 56,  69,     24,     72,     112, 120, 72, 184,    48, 72},
    {12, 56, 0,      8,  0,  56,  70,     24,     72,     112, 120, 68, 192,    40, 56},
    {13, 72, absent, 8,  0,  56,  70,     24,     72,     112, 120, 68, 200,    40, 56},
    {14, 72, absent, 8,  0,  56,  74,     24,     80,     112, 120, 68, 208,    40, 56},
}};
// clang-format on

/// The same in every version.
inline constexpr int object_type = 8;
inline constexpr int string_length = 16;
inline constexpr int string_state = 32;

/// From this owner on, a frame is the interpreter's own bookkeeping.
inline constexpr char first_hidden_owner = 3;

}  // namespace oomcast::probe
