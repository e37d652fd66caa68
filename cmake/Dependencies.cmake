# Finds the libraries. If any is missing, the error is the one line that installs them all.

find_package(Threads REQUIRED)
find_package(CLI11 QUIET)
find_package(CURL 7.69 QUIET)
find_package(date QUIET)
find_package(fmt QUIET)
find_package(nlohmann_json QUIET)
find_package(OpenSSL QUIET COMPONENTS Crypto)
find_package(PkgConfig QUIET)
find_package(Snappy QUIET)
find_package(SQLite3 QUIET)
find_package(tomlplusplus QUIET)
find_package(ZLIB QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(re2 QUIET IMPORTED_TARGET re2)
  pkg_check_modules(libdw QUIET IMPORTED_TARGET libdw)
  pkg_check_modules(microhttpd QUIET IMPORTED_TARGET libmicrohttpd>=0.9.71)
  pkg_check_modules(ncurses QUIET IMPORTED_TARGET ncursesw)
  pkg_check_modules(uriparser QUIET IMPORTED_TARGET liburiparser)
  pkg_check_modules(utf8proc QUIET IMPORTED_TARGET libutf8proc)
endif()
find_file(DYGRAPHS_SCRIPT dygraph.min.js PATHS /usr/share/javascript/dygraphs)
if(DEFINED ENV{DYGRAPHS_SCRIPT})
  set(DYGRAPHS_SCRIPT "$ENV{DYGRAPHS_SCRIPT}")
endif()

# needs(NAME APT DNF CONDA)
macro(needs name apt dnf conda)
  if(NOT ${name}_FOUND)
    string(APPEND missing " ${name}")
    string(APPEND for_apt " ${apt}")
    string(APPEND for_dnf " ${dnf}")
    string(APPEND for_conda " ${conda}")
  endif()
endmacro()
needs(CLI11 libcli11-dev cli11-devel cli11)
needs(CURL libcurl4-openssl-dev libcurl-devel libcurl)
needs(date libhowardhinnant-date-dev date-devel howardhinnant_date)
needs(fmt libfmt-dev fmt-devel fmt)
needs(nlohmann_json nlohmann-json3-dev json-devel nlohmann_json)
needs(OpenSSL libssl-dev openssl-devel openssl)
needs(PkgConfig pkg-config pkgconf-pkg-config pkg-config)
needs(SQLite3 libsqlite3-dev sqlite-devel libsqlite)
needs(tomlplusplus libtomlplusplus-dev tomlplusplus-devel tomlplusplus)
needs(ZLIB zlib1g-dev zlib-devel zlib)
needs(re2 libre2-dev re2-devel re2)
needs(Snappy libsnappy-dev snappy-devel snappy)
needs(microhttpd libmicrohttpd-dev libmicrohttpd-devel libmicrohttpd)
needs(ncurses libncurses-dev ncurses-devel ncurses)
needs(uriparser liburiparser-dev uriparser-devel uriparser)
needs(utf8proc libutf8proc-dev utf8proc-devel libutf8proc)
needs(libdw libdw-dev elfutils-devel "elfutils zlib zstd xz bzip2")
set(dygraphs_FOUND "${DYGRAPHS_SCRIPT}")
needs(dygraphs libjs-dygraphs "" "")
if(NOT dygraphs_FOUND)
  set(elsewhere "Without apt, get dygraph.min.js 2.2 from https://dygraphs.com, and set DYGRAPHS_SCRIPT to its path.\n")
endif()

if(missing)
  message(FATAL_ERROR "oomcast cannot be built without:${missing}. Run the line for your system, and try again:\n"
    "  sudo apt-get install${for_apt}\n"
    "  sudo dnf install${for_dnf}\n"
    "  conda install -c conda-forge${for_conda}\n" ${elsewhere})
endif()

# glibc has iconv, but where GNU libiconv is installed, as under conda, its header is the one that is found.
find_library(GNU_ICONV iconv)

# Older RE2s ask their users for -std=c++11.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

# ncurses asks its users for feature macros that the compiler has defined already.
set_property(TARGET PkgConfig::ncurses PROPERTY INTERFACE_COMPILE_OPTIONS "")

# CMake 4.3 renamed the target.
if(NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()
