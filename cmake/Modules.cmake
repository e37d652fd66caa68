# oomcast_module(NAME SOURCES files... [USES modules...] [LIBRARIES targets...])
#
# Makes src/NAME a library. Its include path holds a link to that folder alone, never src/ itself, so including a
# header of a module that is not among USES fails to compile.
function(oomcast_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LIBRARIES")
  set(includes "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${includes}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/${name}" "${includes}/${name}" SYMBOLIC)

  list(TRANSFORM arg_SOURCES PREPEND "${name}/")
  list(TRANSFORM arg_USES PREPEND oomcast_)
  add_library(oomcast_${name} STATIC ${arg_SOURCES})
  target_include_directories(oomcast_${name} PUBLIC "${includes}")
  target_link_libraries(oomcast_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
  oomcast_lint(oomcast_${name})
endfunction()
