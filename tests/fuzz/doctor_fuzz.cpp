// Gives the same bytes to everything that `doctor` parses.
#include <sys/mman.h>

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "base/files.hpp"
#include "base/text.hpp"
#include "doctor/checks/checks.hpp"
#include "doctor/gather/gather.hpp"
#include "doctor/gather/loader.hpp"

namespace oomcast::doctor {
namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

void fuzz_versions(std::string_view line) {
  if (const auto version = Version::parse(line)) require(Version::parse(version->text) == version);
  if (const auto range = VersionRange::parse(line)) {
    const Version candidate = range->pin().value_or(Version::of({2, 1}));
    const auto again = VersionRange::parse(range->text());
    require(again && again->admits(candidate) == range->admits(candidate));
  }
}

/// Returns the package that the text describes, if it does.
std::optional<Metadata> fuzz_metadata(std::string_view text) {
  static const MarkerValues values{{"python_version", "3.11"}, {"sys_platform", "linux"}, {"extra", ""}};
  for (const std::string_view line : words(text, "\n")) {
    fuzz_versions(line);
    if (const auto requirement = parse_requirement(line)) require(package_name(requirement->name) == requirement->name);
    if (const auto holds = marker_holds(line, values))
      require(marker_holds("(" + std::string(line) + ")", values) == holds);
  }
  for (const std::string& path : recorded_files(text, ".so")) require(path.ends_with(".so"));
  return parse_metadata(text, values);
}

void fuzz_build_files(std::string_view text) {
  for (const std::string& value : python_strings(text, "cuda")) require(text.find(value) != std::string_view::npos);
  python_version(text, "__version__");
  for (const std::string& name : find_gpu_code_list(text)) require(GpuCode::parse(name).has_value());
  GeneratedCode::parse(text);
  is_built_for_numpy_1(text);
}

void fuzz_rules(std::string_view text) try { parse_rules(text); } catch (const std::runtime_error& error) {
  require(*error.what() != '\0');
}

void fuzz_elf(std::string_view bytes, const std::string& path) {
  const ElfFile file(path);
  require(file.machine() == 0 || bytes.starts_with("\177ELF"));
  require(bytes.find(file.constants()) != std::string_view::npos);
  static_cast<void>(file.search_path());
}

/// The checks read CUDA's and NCCL's lists themselves, and compute with whatever versions were parsed.
void fuzz_checks(std::string_view text, const std::string& path, const std::optional<Metadata>& metadata) {
  const std::string_view line = text.substr(0, text.find('\n'));
  const auto version = Version::parse(line);
  Facts facts{.python = Python(),
              .frameworks = {{.name = "torch", .cuda = version, .gpu_code = python_strings(text, "cuda")}},
              .driver = {.state = Driver::State::working,
                         .version = version,
                         .gpus = {{.uuid = "GPU-0", .capability = version}, {.index = 1, .is_mig = true}}},
              .network = {.interfaces = {{"lo", true}, {"eth0", true}}, .ports = {{"mlx5_0", 1, true}}}};
  if (metadata && facts.python) {
    for (const char* name : {"numpy", "protobuf", "torch", "torchvision"})
      facts.python->packages[name] = Package{{name, metadata->version, metadata->requirements}};
  }
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", "NCCL_IB_HCA", "NNODES"})
    facts.variables[name] = line;
  facts.variables["NCCL_CONF_FILE"] = path;
  facts.variables = with_nccl_files(collect::SystemFiles(), facts.variables);
  require(facts.variables.at("NCCL_IB_HCA") == line);
  for (const Check& check : run_checks(facts, built_in_rules())) require(printable(check.detail) == check.detail);
}

}  // namespace
}  // namespace oomcast::doctor

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace doctor = oomcast::doctor;
  const std::string_view text(std::bit_cast<const char*>(data), size);
  const oomcast::Descriptor memory(::memfd_create("fuzz", 0));
  doctor::require(oomcast::write_all(memory.get(), text));
  const std::string path = "/proc/self/fd/" + std::to_string(memory.get());
  doctor::fuzz_checks(text, path, doctor::fuzz_metadata(text));
  doctor::fuzz_build_files(text);
  doctor::parse_loader_output(text);
  doctor::fuzz_rules(text);
  doctor::fuzz_elf(text, path);
  return 0;
}
