# The headers, as "probe/...". oomcast itself includes wire.hpp alone.
set(includes "${PROJECT_BINARY_DIR}/include/probe")
file(MAKE_DIRECTORY "${includes}")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${includes}/probe" SYMBOLIC)
add_library(oomcast_probe_headers INTERFACE)
target_include_directories(oomcast_probe_headers INTERFACE "${includes}")

add_library(oomcast_probe SHARED
  hooks/heap.cpp hooks/mappings.cpp hooks/objects.cpp hooks/operators.cpp session.cpp stacks/modules.cpp
  stacks/native_stack.cpp stacks/python_runtime.cpp stacks/python_stack.cpp stacks/unwind_rule.cpp tracker.cpp)
set_target_properties(oomcast_probe PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)

# It goes into other people's programs, so it is always optimised and never sanitized. Without -fno-builtin, the
# compiler may turn a hook into a call to itself.
target_compile_options(oomcast_probe PRIVATE
  -O2 -fno-sanitize=all -U_GLIBCXX_ASSERTIONS -fomit-frame-pointer -fno-exceptions -fno-rtti
  -fasynchronous-unwind-tables -fno-plt -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free)

# libc is all that it loads. Symbols are bound at once, since binding lazily takes kilobytes of the job's stack.
target_link_options(oomcast_probe PRIVATE
  -fno-sanitize=all -nodefaultlibs LINKER:-z,defs LINKER:-z,now LINKER:--as-needed LINKER:--gc-sections
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_property(TARGET oomcast_probe PROPERTY LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_libraries(oomcast_probe PRIVATE oomcast_probe_headers ${CMAKE_DL_LIBS} gcc_eh gcc pthread c)
oomcast_lint(oomcast_probe)

# oomcast looks for it in ../lib from its own file.
install(TARGETS oomcast_probe LIBRARY DESTINATION lib)
