// The checks, by the file that holds them. Each leaves at least one note.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "doctor/checks/notes.hpp"
#include "doctor/facts.hpp"
#include "doctor/rules.hpp"

namespace oomcast::doctor {

inline constexpr std::string_view wait_longer = "To wait longer, give --timeout 60s.";

struct Case {
  const Facts& facts;
  const Rules& rules;
};

// python.cpp
void check_python(const Case& given, Notes& notes);
void check_imports(const Case& given, Notes& notes);
/// The Python, if it could be inspected. If not, the check is skipped.
const Python* inspected_python(const Facts& facts, Notes& notes);

// devices.cpp
void check_driver(const Case& given, Notes& notes);
void check_visible_devices(const Case& given, Notes& notes);
void check_contexts(const Case& given, Notes& notes);
/// The GPUs that CUDA will show a job. If there is none, the check is skipped.
std::vector<const Gpu*> visible_gpus(const Facts& facts, Notes& notes);

// cuda.cpp
void check_build(const Case& given, Notes& notes);
void check_driver_against_build(const Case& given, Notes& notes);
void check_architecture(const Case& given, Notes& notes);
/// The frameworks that were built for CUDA. If there is none, the check is skipped.
std::vector<const Framework*> cuda_builds(const Facts& facts, Notes& notes);

// libraries.cpp
void check_libcuda(const Case& given, Notes& notes);
void check_libcudart(const Case& given, Notes& notes);
void check_libcudnn(const Case& given, Notes& notes);
void check_libnccl(const Case& given, Notes& notes);
void check_other_libraries(const Case& given, Notes& notes);

// nccl.cpp
void check_interfaces(const Case& given, Notes& notes);
void check_infiniband(const Case& given, Notes& notes);
void check_scaling(const Case& given, Notes& notes);

// packages.cpp
void check_protobuf(const Case& given, Notes& notes);
void check_numpy(const Case& given, Notes& notes);
void check_pillow(const Case& given, Notes& notes);
void check_torchvision(const Case& given, Notes& notes);
void check_leaky_packages(const Case& given, Notes& notes);

// host.cpp
void check_shm(const Case& given, Notes& notes);
void check_memory(const Case& given, Notes& notes);
void check_descriptors(const Case& given, Notes& notes);

// sight.cpp
void check_host_sight(const Case& given, Notes& notes);
void check_gpu_sight(const Case& given, Notes& notes);
void check_python_sight(const Case& given, Notes& notes);
void check_recordings(const Case& given, Notes& notes);

}  // namespace oomcast::doctor
