# oomcast_lint(TARGET)
#
# Has `make lint` check TARGET's sources as one translation unit. clang-tidy spends most of its time in the standard
# headers, so this is several times faster than a run for each file. Clang's analyser looks into included sources only
# if the file's name has "UnifiedSource" in it.
function(oomcast_lint target)
  get_target_property(sources ${target} SOURCES)
  set(content "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    string(APPEND content "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  # The unit goes where the .clang-tidy files that apply to its sources apply to it too.
  set(unit "${CMAKE_CURRENT_BINARY_DIR}/UnifiedSource-${target}.cpp")
  file(CONFIGURE OUTPUT "${unit}" CONTENT "${content}" @ONLY)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/.clang-tidy")
    configure_file(.clang-tidy . COPYONLY)
  endif()

  # Never built: it is here to put the unit, with TARGET's flags, into compile_commands.json.
  add_library(lint_${target} OBJECT EXCLUDE_FROM_ALL "${unit}")
  set_target_properties(lint_${target} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(lint_${target} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  target_include_directories(lint_${target} SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  target_compile_definitions(lint_${target} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
endfunction()
