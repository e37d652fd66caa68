# NVIDIA's libraries, as far as the PyTorch in .venv-cuda links to them. scripts/install-simulated-gpu builds this.

cmake_minimum_required(VERSION 3.22)
project(simulated_gpu LANGUAGES CXX)

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH sources)
cmake_path(SET checkout NORMALIZE "${sources}/../..")
set(headers "${checkout}/.venv-cuda/cuda-headers")

include("${checkout}/cmake/Compiler.cmake")
find_package(nlohmann_json REQUIRED)
set(CMAKE_CXX_FLAGS_RELEASE -O1)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
include_directories("${sources}")
include_directories(SYSTEM "${headers}")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS write_stubs.py ../requirements.txt)
execute_process(
  COMMAND "${checkout}/.venv-cuda/bin/python" "${PROJECT_SOURCE_DIR}/write_stubs.py" "${headers}/nvml.h"
          "${PROJECT_BINARY_DIR}"
  OUTPUT_VARIABLE libraries COMMAND_ERROR_IS_FATAL ANY)

foreach(library ${libraries})
  set(stubs "${PROJECT_BINARY_DIR}/${library}")
  add_library(${library} SHARED "${stubs}.cpp")
  set_source_files_properties("${stubs}.cpp" PROPERTIES COMPILE_OPTIONS -O0)
  set_target_properties(${library} PROPERTIES PREFIX "" SUFFIX "" LINK_DEPENDS "${stubs}.map")
  target_link_options(${library} PRIVATE "LINKER:--version-script=${stubs}.map" LINKER:--no-undefined)
endforeach()

target_sources(libnvidia-ml.so.1 PRIVATE ../fake_nvml.cpp ../ledger.cpp)
target_compile_options(libnvidia-ml.so.1 PRIVATE -O0)
target_link_libraries(libnvidia-ml.so.1 PRIVATE nlohmann_json::nlohmann_json)

target_sources(libcuda.so.1 PRIVATE
  ../cuda/cards.cpp ../cuda/device_memory.cpp ../cuda/driver.cpp ../cuda/process.cpp ../cuda/virtual_memory.cpp
  ../ledger.cpp)
target_link_libraries(libcuda.so.1 PRIVATE nlohmann_json::nlohmann_json)

target_sources(libcudart.so.13 PRIVATE
  ../cuda/runtime.cpp ../cuda/runtime_memory.cpp ../cuda/runtime_pools.cpp ../cuda/runtime_streams.cpp)
target_link_libraries(libcudart.so.13 PRIVATE libcuda.so.1 ${CMAKE_DL_LIBS})

foreach(library libcublas.so.13 libcublasLt.so.13 libcudnn.so.9)
  target_sources(${library} PRIVATE ../cuda/math_libraries.cpp)
endforeach()

add_library(simulated_allocator SHARED ../cuda/pluggable_allocator.cpp)
target_link_libraries(simulated_allocator PRIVATE libcudart.so.13)
