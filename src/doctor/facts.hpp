// All that the checks know. `gather` fills it in; a test declares it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collect/cgroup/cgroup.hpp"
#include "collect/proc/procfs.hpp"
#include "doctor/parse/build_files.hpp"
#include "doctor/parse/metadata.hpp"

namespace oomcast::doctor {

/// How something that was tried in a child process went.
struct Attempt {
  enum class End : std::uint8_t { succeeded, failed, unfinished };

  End end = End::succeeded;
  std::string reason;  ///< If it failed: the exception, or the signal.
};

struct Package : Metadata {
  std::string build_tag;  ///< `cu124` or `cpu`, for torch and torchvision.
  std::optional<Version>
      rival;  ///< Another that the same folder claims to hold, as when conda and pip have both installed it.
  std::vector<GeneratedCode> generated_code;
  std::optional<std::string> numpy_1_extension;  ///< A file of its own that NumPy 2 refuses.
};

struct Python {
  std::string command;  ///< As it is started.
  Attempt start;
  bool is_python = true;  ///< False for some other program.
  std::optional<Version> version;
  std::string implementation;
  bool is_free_threaded = false;
  std::map<std::string, Package> packages;
  bool has_unread_files = false;  ///< The time ran out, so the packages' own code may not have been looked at.
  std::vector<std::pair<std::string, Attempt>> imports;
  std::optional<Attempt> with_probe;  ///< Of starting it with the probe preloaded.

  [[nodiscard]] const Package* package(const std::string& name) const {
    const auto found = packages.find(name);
    return found == packages.end() ? nullptr : &found->second;
  }
};

/// A shared library that a framework asks the loader for.
struct Library {
  std::string soname;
  std::optional<std::string> path;  ///< What the loader picks, with links followed.
  std::string found_by;             ///< The variable that led to it, if one did.
  std::optional<Version> version;
  std::optional<std::string> relative;  ///< If it is not found: another major version of it that is installed.
  std::optional<Version> built_for_cuda;
  std::optional<std::string> lacks;   ///< A symbol that is wanted of it.
  std::optional<std::string> broken;  ///< Why it cannot be loaded.
  bool is_late = false;               ///< It did not give its version in time.
};

struct Linkage {
  std::vector<Library> libraries;
  std::optional<std::string> refusal;  ///< Why the loader gave up before it had listed them.
};

/// A change to the environment that the loader has been seen to obey.
struct Mend {
  std::vector<std::string> commands;
  std::vector<std::string> sonames;  ///< Those that it puts right.
  bool is_late = false;              ///< The time ran out, so there may be one for the others too.
};

struct Framework {
  std::string name;
  std::optional<Version> version;
  bool is_known_build = true;      ///< Its record of the build could be read.
  bool is_for_other_gpus = false;  ///< ROCm or XPU.
  std::optional<Version> cuda;     ///< This and the next two are what it was built against.
  std::optional<Version> cudnn;
  std::optional<Version> nccl;
  std::vector<std::string> gpu_code;
  bool opens_libraries_late = false;  ///< It goes on without a library that is missing, on the CPU.
  std::optional<Linkage> linkage;     ///< Empty if the loader gave no answer.
  Mend mend;

  [[nodiscard]] std::string title() const { return version ? name + " " + version->text : name; }
};

struct GpuUser {
  int pid = 0;
  std::string name;
  std::optional<Bytes> used;
};

/// A GPU, or one MIG instance of it.
struct Gpu {
  unsigned index = 0;
  bool is_mig = false;
  bool is_lost = false;
  std::string uuid;
  std::string model;
  std::optional<Version> capability;
  std::optional<Bytes> used;
  std::optional<unsigned> utilization_percent;
  std::optional<std::vector<GpuUser>> users;  ///< Empty if the driver does not list them.
};

struct Driver {
  enum class State : std::uint8_t { absent, working, mismatched, refusing, silent };

  State state = State::absent;
  int refusal = 0;  ///< NVML's code.
  std::optional<Version> version;
  std::vector<Gpu> gpus;
};

struct Interface {
  std::string name;
  bool is_usable = false;  ///< It is up, and has an address.
  std::optional<double> megabits_per_second;
};

struct InfinibandPort {
  std::string device;
  int number = 1;
  bool is_active = false;
};

struct Network {
  std::vector<Interface> interfaces;
  std::vector<InfinibandPort> ports;
};

/// Empty where there is no limit.
struct ResourceLimit {
  std::optional<std::uint64_t> soft;
  std::optional<std::uint64_t> hard;
};

struct Volume {
  Bytes size;
  Bytes free;
  bool is_writable = true;
};

struct Host {
  std::optional<Volume> dev_shm;
  std::optional<collect::Bound> memory;
  ResourceLimit descriptors;
  ResourceLimit address_space;
  ResourceLimit locked_memory;
  bool has_cgroup = false;
  bool has_proportional_sizes = false;
  bool in_pid_namespace = false;
};

struct Installation {
  bool has_probe = false;
  bool has_hook = false;
  std::string home;
  bool can_write_home = false;
};

struct Facts {
  Seconds timeout{};
  collect::Environment variables;  ///< With those that NCCL's own files add.
  std::optional<Python> python;
  std::vector<Framework> frameworks;
  Driver driver;
  Network network;
  Host host;
  Installation installation;

  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  }
};

}  // namespace oomcast::doctor
