#include "doctor/checks/checks.hpp"

#include <array>

#include "doctor/checks/families.hpp"

namespace oomcast::doctor {
namespace {

struct CheckRow {
  std::string_view id;
  void (*run)(const Case&, Notes&);
};

/// Scripts rely on these ids.
constexpr std::array check_rows{
    CheckRow{"python", check_python},
    CheckRow{"python.imports", check_imports},
    CheckRow{"gpu.driver", check_driver},
    CheckRow{"gpu.visible", check_visible_devices},
    CheckRow{"gpu.contexts", check_contexts},
    CheckRow{"cuda.build", check_build},
    CheckRow{"cuda.driver", check_driver_against_build},
    CheckRow{"cuda.architecture", check_architecture},
    CheckRow{"library.cuda", check_libcuda},
    CheckRow{"library.cudart", check_libcudart},
    CheckRow{"library.cudnn", check_libcudnn},
    CheckRow{"library.nccl", check_libnccl},
    CheckRow{"library.others", check_other_libraries},
    CheckRow{"nccl.interfaces", check_interfaces},
    CheckRow{"nccl.infiniband", check_infiniband},
    CheckRow{"nccl.scaling", check_scaling},
    CheckRow{"package.protobuf", check_protobuf},
    CheckRow{"package.numpy", check_numpy},
    CheckRow{"package.pillow", check_pillow},
    CheckRow{"package.torchvision", check_torchvision},
    CheckRow{"package.leaks", check_leaky_packages},
    CheckRow{"host.shm", check_shm},
    CheckRow{"host.memory", check_memory},
    CheckRow{"host.descriptors", check_descriptors},
    CheckRow{"oomcast.host", check_host_sight},
    CheckRow{"oomcast.gpu", check_gpu_sight},
    CheckRow{"oomcast.python", check_python_sight},
    CheckRow{"oomcast.recordings", check_recordings},
};

}  // namespace

std::vector<Check> run_checks(const Facts& facts, const Rules& rules) {
  std::vector<Check> checks;
  for (const CheckRow& row : check_rows) {
    Notes notes;
    row.run({facts, rules}, notes);
    checks.push_back(notes.summary(row.id));
  }
  return checks;
}

}  // namespace oomcast::doctor
