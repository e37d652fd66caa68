// Facts for the tests of `doctor` to start from.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <stdexcept>

#include "doctor/checks/checks.hpp"

namespace oomcast::doctor {

inline Version version_of(std::string_view text) { return Version::parse(text).value(); }

inline Gpu example_gpu(unsigned index, std::string_view capability = "8.0") {
  return {.index = index,
          .uuid = fmt::format("GPU-{}abc", index),
          .model = "A100",
          .capability = version_of(capability),
          .utilization_percent = 0,
          .users = std::vector<GpuUser>()};
}

/// A machine with two GPUs and PyTorch, on which nothing is wrong.
class ExampleNode {
 public:
  ExampleNode() {
    const auto library = [](const std::string& soname, std::string_view version) {
      return Library{.soname = soname, .path = "/lib/" + soname, .version = version_of(version)};
    };
    facts.frameworks.push_back(
        {.name = "torch",
         .version = version_of("2.5.1"),
         .cuda = version_of("12.4"),
         .cudnn = version_of("9.1.0.70"),
         .nccl = version_of("2.21.5"),
         .gpu_code = {"sm_70", "sm_80", "sm_90"},
         .linkage = Linkage{{library("libcuda.so.1", "550.54.14"), library("libcudart.so.12", "12.4"),
                             library("libcudnn.so.9", "9.1.0"), library("libnccl.so.2", "2.21.5"),
                             library("libcublas.so.12", "12.4.5")}}});
  }

  Python& python() { return facts.python.value(); }
  Framework& torch() { return facts.frameworks.at(0); }

  Library& library(std::string_view soname) {
    return *std::ranges::find(torch().linkage.value().libraries, soname, &Library::soname);
  }

  Package& install(const std::string& name, std::string_view version, std::string_view requirement = "") {
    Package& package = python().packages[name] = Package{{name, version_of(version)}};
    if (!requirement.empty()) package.requirements.push_back(parse_requirement(requirement).value());
    return package;
  }

  void use_driver(std::string_view version) {
    facts.driver.version = library("libcuda.so.1").version = version_of(version);
  }

  void use_cuda(std::string_view version) { torch().cuda = library("libcudart.so.12").version = version_of(version); }

  [[nodiscard]] std::vector<Check> checks() const { return run_checks(facts, built_in_rules()); }

  /// `status: detail -> advice`, and a line for each command.
  [[nodiscard]] std::string result_of(std::string_view id) const {
    for (const Check& check : checks()) {
      if (check.id != id) continue;
      std::string text = fmt::format("{}: {} -> {}", name_of(check.status), check.detail, check.advice);
      for (const std::string& command : check.commands) text += "\n" + command;
      return text;
    }
    throw std::logic_error("there is no such check");
  }

  Facts facts{
      .timeout = 2s,
      .python = Python{.command = "/env/bin/python", .version = version_of("3.11.7"), .implementation = "CPython"},
      .driver = {.state = Driver::State::working,
                 .version = version_of("550.54.14"),
                 .gpus = {example_gpu(0), example_gpu(1)}},
      .network = {.interfaces = {{"lo", true}, {"docker0", true}, {"eth0", true, 25'000}, {"eth1", false}}},
      .host = {.dev_shm = Volume{16_GiB, 16_GiB},
               .memory = collect::HostLimit{.source = "the cgroup", .limit = 64_GiB, .headroom = 60_GiB},
               .has_cgroup = true,
               .has_proportional_sizes = true},
      .installation = {.has_probe = true, .has_hook = true, .home = "/state", .can_write_home = true}};
};

/// Matches the text that `ExampleNode::result_of` returns.
inline auto has_status(const std::string& status, const std::string& part = "") {
  return testing::AllOf(testing::StartsWith(status + ":"), testing::HasSubstr(part));
}

}  // namespace oomcast::doctor
