cmake_minimum_required(VERSION 3.22)
project(oomcast VERSION 0.1.0 DESCRIPTION "Warns before a training job runs out of memory" LANGUAGES CXX)

option(OOMCAST_TESTS "Build the tests and the fake NVML" OFF)
option(OOMCAST_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(OOMCAST_WERROR "Treat warnings as errors" OFF)

include(cmake/Compiler.cmake)
include(cmake/Lint.cmake)
include(cmake/Modules.cmake)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)

add_subdirectory(src)
add_subdirectory(bench)
if(OOMCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
