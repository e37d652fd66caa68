# oomcast_lint(TARGET [UNIT])
#
# Has `make lint` check TARGET's sources as one translation unit, together with those of every other target in this
# folder that names the same UNIT. clang-tidy spends most of its time in the standard headers, so this is many times
# faster than a run for each file. Clang's analyser looks into included sources only if the file's name has
# "UnifiedSource" in it.
function(oomcast_lint target)
  set(name ${target})
  if(ARGC GREATER 1)
    set(name ${ARGV1})
  endif()
  # The unit goes where the .clang-tidy files that apply to its sources apply to it too.
  set(unit "${CMAKE_CURRENT_BINARY_DIR}/UnifiedSource-${name}.cpp")
  set_property(TARGET ${target} PROPERTY LINT_UNIT "${unit}")
  if(NOT TARGET lint_${name})
    file(GENERATE OUTPUT "${unit}" CONTENT "$<JOIN:$<TARGET_PROPERTY:lint_${name},LINES>,\n>\n")
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/.clang-tidy")
      configure_file(.clang-tidy . COPYONLY)
    endif()
    # Never built: it is here to put the unit, with its targets' flags, into compile_commands.json.
    add_library(lint_${name} OBJECT EXCLUDE_FROM_ALL "${unit}")
    set_target_properties(lint_${name} PROPERTIES UNITY_BUILD OFF)
    target_include_directories(lint_${name} SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  endif()

  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    set_property(TARGET lint_${name} APPEND PROPERTY LINES
      "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)")
  endforeach()
  target_include_directories(lint_${name} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  target_compile_definitions(lint_${name} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
endfunction()
