// What the readers of the config's parts share.
#pragma once

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace oomcast::cli {

/// One key's value, and where it stands. Each function throws `UserError` if it has another type.
struct Value {
  const toml::node* node;
  std::string place;

  [[nodiscard]] std::string string() const;
  /// Sizes and durations may be numbers as well as strings.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool boolean() const;
  /// An array, or one string with commas.
  [[nodiscard]] std::vector<std::string> strings() const;

  /// What the variable or the file that it names holds. `folder` is the config's, which relative paths start from.
  [[nodiscard]] std::string from_variable() const;
  [[nodiscard]] std::string from_file(const std::filesystem::path& folder) const;
  /// The whole path of the readable file that it names.
  [[nodiscard]] std::string certificates(const std::filesystem::path& folder) const;

  /// For a secret, which may be given in several ways.
  void set_once(std::string& field, std::string_view content) const;

  [[nodiscard]] UserError error(std::string_view problem) const;
};

template <typename Target>
struct Key {
  std::string_view name;
  void (*apply)(const Value&, Target&);
};

/// `config.toml line 7`
std::string line_of(const toml::node& node, const std::string& file);

UserError unknown_key(const std::string& line, std::string_view name, std::span<const std::string_view> known);

template <typename Target, std::size_t Count>
void apply_key(const std::array<Key<Target>, Count>& keys, const std::string& name, const toml::node& node,
               const std::string& file, Target& target) {
  const auto* const key = std::ranges::find(keys, name, &Key<Target>::name);
  if (key == keys.end()) {
    std::array<std::string_view, Count> known;
    std::ranges::transform(keys, known.begin(), &Key<Target>::name);
    throw unknown_key(line_of(node, file), name, known);
  }
  key->apply({&node, line_of(node, file) + ", " + name}, target);
}

}  // namespace oomcast::cli
