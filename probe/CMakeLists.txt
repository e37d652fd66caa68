# The headers, as "probe/...".
set(includes "${PROJECT_BINARY_DIR}/include/probe")
file(MAKE_DIRECTORY "${includes}")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${includes}/probe" SYMBOLIC)
add_library(oomcast_probe_headers INTERFACE)
target_include_directories(oomcast_probe_headers INTERFACE "${includes}")

# The probe runs inside other people's programs, so it is always optimised and never sanitized. It does not touch their
# floating-point state. Without -fno-builtin, the compiler may turn a hook into a call to itself.
add_library(oomcast_probe_options INTERFACE)
target_link_libraries(oomcast_probe_options INTERFACE oomcast_probe_headers)
target_compile_options(oomcast_probe_options INTERFACE
  -O2 -fno-sanitize=all -U_GLIBCXX_ASSERTIONS -fPIC -fvisibility=hidden -fvisibility-inlines-hidden -fno-plt
  -fomit-frame-pointer -fno-exceptions -fno-rtti -fasynchronous-unwind-tables -mgeneral-regs-only
  -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free)

# oomcast links this part too, to start the job's first program.
add_library(oomcast_probe_launch STATIC launch/injection.cpp)
target_link_libraries(oomcast_probe_launch PRIVATE oomcast_probe_options ${CMAKE_DL_LIBS})
oomcast_lint(oomcast_probe_launch)

add_library(oomcast_probe_code OBJECT
  hook_calls.cpp hooks/exec.cpp hooks/heap.cpp hooks/mappings.cpp hooks/objects.cpp hooks/python_path.cpp hooks/shell.cpp
  hooks/system_calls.cpp launch/concealment.cpp session.cpp stacks/modules.cpp stacks/native_stack.cpp stacks/python.cpp
  tracker.cpp)
target_link_libraries(oomcast_probe_code PRIVATE oomcast_probe_options)
oomcast_lint(oomcast_probe_code)

# probe_library(NAME more_sources...)
function(probe_library name)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" LINK_DEPENDS "${exports}")
  # The probe loads only libc. Symbols are bound at load time, since lazy binding takes kilobytes of the job's stack.
  target_link_options(${name} PRIVATE
    -fno-sanitize=all -nodefaultlibs LINKER:-z,defs,-z,now,--as-needed,--gc-sections "LINKER:--version-script=${exports}")
  target_link_libraries(${name} PRIVATE
    oomcast_probe_code oomcast_probe_launch oomcast_probe_options ${CMAKE_DL_LIBS} gcc_eh gcc pthread c)
  # oomcast looks for it in ../lib from its own file.
  install(TARGETS ${name} LIBRARY DESTINATION "${OOMCAST_INSTALL_ROOT}/lib")
endfunction()

probe_library(oomcast_probe)
probe_library(oomcast_probe_cxx hooks/operators.cpp)
oomcast_lint(oomcast_probe_cxx)
