# Makes the install independent of the machine's libraries, and of the job's LD_LIBRARY_PATH.

set(prefix_libraries "${CMAKE_PREFIX_PATH}/lib")

# DT_RPATH is searched before LD_LIBRARY_PATH, and for the libraries' own needs too. DT_RUNPATH is neither.
set_target_properties(oomcast PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/oomcast/bundled")
set_target_properties(oomcast-sender oomcast_net_plug_in PROPERTIES INSTALL_RPATH "$ORIGIN/bundled")
foreach(program oomcast oomcast-sender oomcast_net_plug_in)
  # The search below follows this. Without it, the machine's libraries would be found first.
  set_target_properties(${program} PROPERTIES BUILD_RPATH "${prefix_libraries}")
  target_link_options(${program} PRIVATE -s -static-libstdc++ -static-libgcc LINKER:--disable-new-dtags,--as-needed)
endforeach()

install(CODE "set(programs \"$<TARGET_FILE:oomcast>\" \"$<TARGET_FILE:oomcast-sender>\")")
install(CODE "set(plug_in \"$<TARGET_FILE:oomcast_net_plug_in>\")")
install(CODE "set(folders \"${prefix_libraries}\")")
install(CODE "set(destination \"${OOMCAST_INSTALL_ROOT}/lib/oomcast/bundled\")")
install(CODE [[
  cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} MODULES ${plug_in} DIRECTORIES ${folders}
    RESOLVED_DEPENDENCIES_VAR libraries PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|resolv|rt)\\.so")
  file(MAKE_DIRECTORY "${destination}")
  # A wheel cannot hold links, so each is copied under the name that is asked for.
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE "${library}" "${destination}/${name}")
  endforeach()
]])
