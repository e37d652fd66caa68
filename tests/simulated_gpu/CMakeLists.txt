# One fake libnvidia-ml.so.1 for each generation of driver. They differ in the symbols that they export.

add_library(fake_nvml_code OBJECT fake_nvml.cpp ledger.cpp)
set_target_properties(fake_nvml_code PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(fake_nvml_code SYSTEM PRIVATE "${NVML_INCLUDE_DIR}")
target_link_libraries(fake_nvml_code PRIVATE nlohmann_json::nlohmann_json)
# Python loads it too, and has no sanitizer runtime.
target_compile_options(fake_nvml_code PRIVATE -O0 -fno-sanitize=all)
oomcast_lint(fake_nvml_code)

# fake_driver(NAME hidden_symbols...)
function(fake_driver name)
  list(TRANSFORM ARGN APPEND "; ")
  string(REPLACE "; ;" "; " hidden "${ARGN}")
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}.map")
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: nvml*; local: ${hidden}*; };")

  add_library(fake_nvml_${name} SHARED $<TARGET_OBJECTS:fake_nvml_code>)
  target_link_options(fake_nvml_${name} PRIVATE -fno-sanitize=all "LINKER:--version-script=${script}")
  set_target_properties(fake_nvml_${name} PROPERTIES
    OUTPUT_NAME nvidia-ml SOVERSION 1 LINK_DEPENDS "${script}"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake_nvml/${name}")
endfunction()

set(lists
  nvmlDeviceGetComputeRunningProcesses nvmlDeviceGetGraphicsRunningProcesses nvmlDeviceGetMPSComputeRunningProcesses)
list(TRANSFORM lists APPEND _v2 OUTPUT_VARIABLE lists_v2)
list(TRANSFORM lists APPEND _v3 OUTPUT_VARIABLE lists_v3)

fake_driver(current)
fake_driver(535.54 nvmlDeviceGetRunningProcessDetailList)
fake_driver(535.98 nvmlDeviceGetRunningProcessDetailList ${lists_v3})
fake_driver(450 nvmlDeviceGetRunningProcessDetailList nvmlDeviceGetConfComputeMemSizeInfo nvmlDeviceGetMemoryInfo_v2
            ${lists_v2} ${lists_v3})

# The CUDA side is only linted here. libraries/CMakeLists.txt builds it, since that takes PyTorch.
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cpp)
add_library(simulated_cuda_code OBJECT EXCLUDE_FROM_ALL ${cuda_sources})
target_include_directories(simulated_cuda_code PRIVATE .)
target_link_libraries(simulated_cuda_code PRIVATE nlohmann_json::nlohmann_json)
oomcast_lint(simulated_cuda_code)
target_include_directories(lint_simulated_cuda_code SYSTEM BEFORE PRIVATE "${PROJECT_SOURCE_DIR}/.venv-cuda/cuda-headers")
