# Puts web/ together into one page, with no tool but CMake.

# The scripts in web/script. Each comes after those that it imports.
set(front_end_scripts dom preferences format timespan chart sections marks timeline lines breakdown flame report
  comparison jobs dashboard main)
set(front_end_styles theme layout charts code dashboard)

# Sets VARIABLE to the text of FILE, and has CMake run again when that changes.
function(front_end_read variable file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" text)
  string(TOLOWER "${text}" lower)
  if(NOT file MATCHES "html$" AND lower MATCHES "</script|</style|<!--")
    message(FATAL_ERROR "${file} holds ${CMAKE_MATCH_0}, and so cannot stand within a page")
  endif()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# Sets VARIABLE to what a content security policy calls TEXT: its SHA-256 in Base64, which CMake lacks.
function(front_end_hash variable text)
  set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  foreach(start RANGE 0 63 3)
    string(SUBSTRING "${hex}00" ${start} 3 twelve_bits)
    foreach(shift 6 0)
      math(EXPR index "(0x${twelve_bits} >> ${shift}) & 63")
      string(SUBSTRING "${alphabet}" ${index} 1 digit)
      string(APPEND digits "${digit}")
    endforeach()
  endforeach()
  string(SUBSTRING "${digits}" 0 43 digits)
  set(${variable} "'sha256-${digits}='" PARENT_SCOPE)
endfunction()

function(oomcast_front_end output)
  set(folder "${PROJECT_SOURCE_DIR}/web")
  front_end_read(library "${DYGRAPHS_SCRIPT}")
  string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" library "${library}")

  # The modules share one scope in the page, so their top-level names must differ.
  foreach(name IN LISTS front_end_scripts)
    front_end_read(module "${folder}/script/${name}.js")
    string(REGEX REPLACE "\nimport {[^}]*} from [^\n]*" "" module "\n${module}")
    string(REPLACE "\nexport " "\n" module "${module}")
    string(APPEND script "${module}")
  endforeach()
  foreach(name IN LISTS front_end_styles)
    front_end_read(sheet "${folder}/style/${name}.css")
    string(APPEND style "${sheet}")
  endforeach()

  foreach(part library script style)
    front_end_hash(${part}_hash "${${part}}")
  endforeach()
  front_end_read(page "${folder}/page.html")
  string(CONFIGURE "${page}" page @ONLY)
  file(WRITE "${output}" "${page}")
endfunction()
