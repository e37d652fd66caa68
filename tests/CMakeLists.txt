find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# NVIDIA's own header, from the nvidia-nvml-dev wheel that `make test` installs.
file(GLOB wheel_includes "${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/*/include")
find_path(NVML_INCLUDE_DIR nvml.h HINTS ${wheel_includes} REQUIRED)

add_subdirectory(simulated_gpu)
add_subdirectory(programs)

file(GLOB test_sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(unit_tests ${test_sources})
target_include_directories(unit_tests PRIVATE .)
target_include_directories(unit_tests SYSTEM PRIVATE "${NVML_INCLUDE_DIR}")
target_compile_definitions(unit_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# The product's libraries keep their optimisation. Optimising GoogleTest's macros only doubles the time to build.
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE
  oomcast_agent oomcast_doctor oomcast_probe_headers oomcast_sender fmt::fmt GTest::gmock_main
  rapidcheck Snappy::snappy ZLIB::ZLIB)
oomcast_lint(unit_tests)
# ctest gives the properties the same cases each time. Run by itself, unit_tests draws new ones.
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
