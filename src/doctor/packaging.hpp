// Parsers for the files of installed Python packages. Versions and version ranges follow PEP 440, which also covers
// NVIDIA's version numbers.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace oomcast::doctor {

struct Version {
  using Number = std::int64_t;

  std::string text;  ///< As it was written.
  Number epoch = 0;
  std::vector<Number> release;
  std::optional<std::pair<char, Number>> pre;  ///< `a`, `b` or `c`, and its number.
  std::optional<Number> post;
  std::optional<Number> dev;
  std::string local;  ///< What follows the `+`, such as `cu124`. It takes no part in the order.

  static std::optional<Version> parse(std::string_view written);
  static Version of(std::vector<Number> numbers);

  [[nodiscard]] Number part(std::size_t index) const { return index < release.size() ? release[index] : 0; }

  /// The first two numbers alone.
  [[nodiscard]] Version series() const { return of({part(0), part(1)}); }

  friend std::strong_ordering operator<=>(const Version& a, const Version& b);
  friend bool operator==(const Version& a, const Version& b) { return std::is_eq(a <=> b); }
};

/// A list such as `>=3.9.2,<3.20`, all of which must hold. An empty one admits any version.
class VersionRange {
 public:
  static std::optional<VersionRange> parse(std::string_view written);

  [[nodiscard]] bool admits(const Version& version) const;
  [[nodiscard]] const std::string& text() const { return text_; }

  /// The version, if the range names exactly one.
  [[nodiscard]] std::optional<Version> pin() const;

 private:
  struct Clause {
    std::string_view sign;
    Version version;
    bool is_prefix = false;  ///< It ended in `.*`.

    [[nodiscard]] bool admits(const Version& candidate) const;
  };

  std::string text_;
  std::vector<Clause> clauses_;
};

/// `python_version`, `sys_platform` and the like, as the inspected Python has them.
using MarkerValues = std::map<std::string, std::string, std::less<>>;

/// Whether a requirement's condition holds, such as `python_version < "3.12" and extra == "gpu"` (PEP 508).
/// Empty if it is malformed or names a variable that is not in `values`.
std::optional<bool> marker_holds(std::string_view marker, const MarkerValues& values);

// The metadata of an installed Python distribution.

struct Requirement {
  std::string name;
  VersionRange range;
};

struct Metadata {
  std::string name;
  Version version;
  std::vector<Requirement> requirements;  ///< Only those that apply to this Python without extras.
};

/// The normalised name: lower case, with one `-` for each run of `-`, `_` and `.`.
std::string package_name(std::string_view written);

/// `name[extras] (range)`, where all but the name may be absent.
std::optional<Requirement> parse_requirement(std::string_view text);

/// Reads a METADATA or PKG-INFO file. Requirements that cannot be understood are left out.
std::optional<Metadata> parse_metadata(std::string_view text, const MarkerValues& values);

/// The paths in a RECORD file that end in `suffix`.
std::vector<std::string> recorded_files(std::string_view record, std::string_view suffix);

// How a package was built, read from its files without running them.

/// The string or list of strings that generated Python code assigns to `key`. The forms are `key = 'a'`, `key: type =
/// 'a'`, `('key', ['a'])` and `'key': 'a'`.
std::vector<std::string> python_strings(std::string_view source, std::string_view key);

/// Like `python_strings`, for a key whose value is one version.
std::optional<Version> python_version(std::string_view source, std::string_view key);

/// GPU code of one kind, as nvcc names it: `sm_86`, `sm_90a`, `compute_90`.
struct GpuCode {
  Version capability;
  bool is_ptx = false;    ///< The driver can compile it for any later GPU.
  bool is_exact = false;  ///< It runs on that capability alone.

  static std::optional<GpuCode> parse(std::string_view name);
};

/// The list of GPU code among a library's constants, as `torch.cuda.get_arch_list()` would give it.
std::vector<std::string> find_gpu_code_list(std::string_view constants);

/// What a `_pb2.py` file requires of protobuf.
struct GeneratedCode {
  bool is_legacy = false;  ///< From protoc before 3.19: it makes its own descriptors.
  std::optional<Version> minimum_runtime;

  /// Empty if the file defines no message.
  static std::optional<GeneratedCode> parse(std::string_view source);
};

/// Whether an extension module was compiled against NumPy 1. Empty if it does not use NumPy's C interface.
std::optional<bool> is_built_for_numpy_1(std::string_view constants);

}  // namespace oomcast::doctor
