// Versions and ranges of them, as Python's packaging defines them (PEP 440). NVIDIA's are a subset.
#pragma once

#include <compare>
#include <cstdint>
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

}  // namespace oomcast::doctor
