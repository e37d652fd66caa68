# `oomcast run` finds the package in ../lib from its own file, in the build folder as after an install.
set(destination lib/oomcast/python)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" oomcast/*.py oomcast/py.typed)
foreach(file IN LISTS files)
  configure_file("${file}" "${PROJECT_BINARY_DIR}/${destination}/${file}" COPYONLY)
endforeach()
install(DIRECTORY oomcast DESTINATION "${OOMCAST_INSTALL_ROOT}/${destination}" PATTERN __pycache__ EXCLUDE)
