// Everything that the checks know about the environment. `gather` fills it in, and tests declare it directly.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collect/cgroup/cgroup.hpp"
#include "collect/proc/procfs.hpp"
#include "doctor/packaging.hpp"

namespace oomcast::doctor {

/// The result of something that was tried in a child process.
struct Attempt {
  enum class End : std::uint8_t { succeeded, failed, unfinished };

  End end = End::succeeded;
  std::string reason;  ///< If it failed: the exception, or the signal.
};

struct Package : Metadata {
  std::string build_tag;             ///< `cu124` or `cpu`, for torch and torchvision.
  std::optional<Version> duplicate;  ///< A second version in the same folder, as when both conda and pip installed it.
  std::vector<GeneratedCode> generated_code;
  std::optional<std::string> numpy_1_extension;  ///< One of its extension modules that NumPy 2 rejects.
};

struct Python {
  std::string command;  ///< The path by which it is started.
  Attempt start;
  bool is_python = true;  ///< False if the command is some other program.
  std::optional<Version> version;
  std::string implementation;
  bool is_free_threaded = false;
  std::map<std::string, Package> packages;
  bool has_unread_files = false;  ///< Time ran out before the files of every package were read.
  std::vector<std::pair<std::string, Attempt>> imports;
  std::optional<Attempt> with_probe;  ///< The result of starting it with the probe preloaded.

  [[nodiscard]] const Package* package(const std::string& name) const {
    const auto found = packages.find(name);
    return found == packages.end() ? nullptr : &found->second;
  }
};

/// A shared library that a framework asks the loader for.
struct Library {
  std::string soname;
  std::optional<std::string> path;  ///< The file that the loader picks, with links resolved.
  std::string found_by;             ///< The environment variable that led the loader to it, if any.
  std::optional<Version> version;
  std::optional<std::string> other_major;  ///< If it is missing, an installed file of another major version.
  std::optional<Version> built_for_cuda;
  std::optional<std::string> missing_symbol;  ///< A symbol that it should provide but does not.
  std::optional<std::string> load_error;      ///< Why it cannot be loaded.
  bool timed_out = false;                     ///< It did not report its version in time.
};

struct Linkage {
  std::vector<Library> libraries;
  std::optional<std::string> error;  ///< Why the loader stopped before it had listed the libraries.
};

/// Shell commands that make the loader pick compatible libraries. They have been tested on the loader.
struct LibraryFix {
  std::vector<std::string> commands;
  std::vector<std::string> sonames;  ///< The libraries that the commands fix.
  bool timed_out = false;            ///< The search was cut short, so the other libraries may be fixable too.
};

struct Framework {
  std::string name;
  std::optional<Version> version;
  bool is_known_build = true;      ///< Its build information could be read.
  bool is_for_other_gpus = false;  ///< ROCm or XPU.
  std::optional<Version> cuda;     ///< The versions of CUDA, cuDNN and NCCL that it was built against.
  std::optional<Version> cudnn;
  std::optional<Version> nccl;
  std::vector<std::string> gpu_code;
  bool opens_libraries_late = false;  ///< If a library is missing, it still imports, and runs on the CPU.
  std::optional<Linkage> linkage;     ///< Empty if the loader listed nothing in time.
  LibraryFix fix;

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
  enum class State : std::uint8_t { absent, working, mismatched, failing, unresponsive };

  State state = State::absent;
  int nvml_error = 0;  ///< Set if the state is `failing`.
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

/// A value is empty if there is no limit.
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
  std::optional<collect::HostLimit> memory;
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
  collect::Environment variables;  ///< Includes the settings in NCCL's configuration files.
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
