# oomcast_module(NAME [EXCEPT pattern] [USES modules...] [LIBRARIES targets...])
#
# Makes a library of the sources in src/NAME, except those whose path matches the pattern. Its include path holds a link
# to that folder alone, never src/ itself, so including a header of a module that is not among USES fails to compile.
# It is linted as part of `lint_unit`.
function(oomcast_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCEPT" "USES;LIBRARIES")
  set(includes "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${includes}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/${name}" "${includes}/${name}" SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "${name}/*.cpp")
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCEPT}")
  endif()
  list(TRANSFORM arg_USES PREPEND oomcast_)
  add_library(oomcast_${name} STATIC ${sources})
  target_include_directories(oomcast_${name} PUBLIC "${includes}")
  target_link_libraries(oomcast_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
  oomcast_lint(oomcast_${name} ${lint_unit})
endfunction()

# oomcast_compile_alone(SOURCE [flags...])
#
# Keeps a source out of the unity build, so that it can have flags of its own.
function(oomcast_compile_alone source)
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "${ARGN}")
endfunction()

# oomcast_embed(TARGET SOURCE MACRO FILE)
#
# Defines MACRO as the path from which SOURCE has the assembler include FILE. The path holds a hash of the content,
# since neither the build nor ccache knows what the assembler reads.
function(oomcast_embed target source macro file)
  cmake_path(ABSOLUTE_PATH file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(MD5 "${file}" hash)
  set(copy "${CMAKE_CURRENT_BINARY_DIR}/embedded-${hash}")
  file(COPY_FILE "${file}" "${copy}" ONLY_IF_DIFFERENT)
  oomcast_compile_alone(${source})
  get_target_property(unit ${target} LINT_UNIT)
  foreach(file_of_target ${source} "${unit}")
    set_property(SOURCE ${file_of_target} APPEND PROPERTY COMPILE_DEFINITIONS "${macro}=\"${copy}\"")
  endforeach()
endfunction()
