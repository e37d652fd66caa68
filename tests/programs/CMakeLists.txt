# Native code for the probe to be preloaded into. It is built as a user's would be: optimised, and not sanitized.

# job_code(NAME EXECUTABLE|SHARED SOURCE flags...)
function(job_code name kind source)
  if(kind STREQUAL EXECUTABLE)
    add_executable(${name} ${source})
  else()
    add_library(${name} SHARED ${source})
  endif()
  target_compile_options(${name} PRIVATE -fno-sanitize=all -O2 -g -fomit-frame-pointer -fno-builtin ${ARGN})
  target_link_options(${name} PRIVATE -fno-sanitize=all ${ARGN})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/programs" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/programs")
endfunction()

job_code(hostile EXECUTABLE hostile.cpp)
target_link_libraries(hostile PRIVATE oomcast_probe_headers)
job_code(greeter_static EXECUTABLE greeter.cpp -static)
job_code(greeter_sanitized EXECUTABLE greeter.cpp -fsanitize=address)
job_code(leaky SHARED leaky.cpp)
job_code(leaky_stripped SHARED leaky.cpp -s)
job_code(bystander SHARED bystander.cpp)
job_code(own_operators SHARED own_operators.cpp -fno-semantic-interposition)

foreach(target own_operators hostile greeter_static leaky bystander)
  oomcast_lint(${target})
endforeach()
