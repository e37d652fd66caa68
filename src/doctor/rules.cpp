#include "doctor/rules.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <stdexcept>

namespace oomcast::doctor {
namespace {

/// One table of rules.toml. Reading a value that is missing or malformed throws.
class RuleRow {
 public:
  explicit RuleRow(const toml::table& table) : table_(&table) {}

  [[nodiscard]] std::optional<std::string> optional_text(std::string_view key) const {
    return (*table_)[key].value<std::string>();
  }
  [[nodiscard]] std::string text(std::string_view key) const { return valid(key, optional_text(key)); }
  [[nodiscard]] Version version(std::string_view key) const { return valid(key, Version::parse(text(key))); }
  [[nodiscard]] VersionRange range(std::string_view key) const { return valid(key, VersionRange::parse(text(key))); }
  [[nodiscard]] CheckStatus status(std::string_view key) const { return valid(key, from_name<CheckStatus>(text(key))); }
  [[nodiscard]] Requirement package(std::string_view key) const { return valid(key, parse_requirement(text(key))); }

  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const {
    std::vector<std::string> all;
    for (const toml::node* node : elements(key)) all.push_back(valid(key, node->value<std::string>()));
    return all;
  }

  [[nodiscard]] std::vector<Version> versions(std::string_view key) const {
    std::vector<Version> all;
    for (const std::string& each : texts(key)) all.push_back(valid(key, Version::parse(each)));
    return all;
  }

  [[nodiscard]] std::vector<RuleRow> rows(std::string_view key) const {
    std::vector<RuleRow> all;
    for (const toml::node* node : elements(key)) {
      if (!node->is_table()) refuse(key);
      all.emplace_back(*node->as_table());
    }
    return all;
  }

  [[nodiscard]] VersionTable version_table(std::string_view key) const {
    VersionTable versions;
    if (const toml::table* pairs = (*table_)[key].as_table()) {
      const RuleRow row(*pairs);
      for (const auto& [from, to] : *pairs) versions[row.valid(from, Version::parse(from))] = row.version(from);
    }
    return versions;
  }

 private:
  [[noreturn]] void refuse(std::string_view key) const {
    throw std::runtime_error(
        fmt::format("rules.toml, table at line {}: {} is missing or malformed", table_->source().begin.line, key));
  }

  template <typename Value>
  [[nodiscard]] Value valid(std::string_view key, std::optional<Value> value) const {
    if (!value) refuse(key);
    return std::move(*value);
  }

  [[nodiscard]] std::vector<const toml::node*> elements(std::string_view key) const {
    std::vector<const toml::node*> nodes;
    if (!table_->contains(key)) return nodes;
    const toml::array* array = (*table_)[key].as_array();
    if (array == nullptr) refuse(key);
    for (const toml::node& node : *array) nodes.push_back(&node);
    return nodes;
  }

  const toml::table* table_;
};

}  // namespace

Rules parse_rules(std::string_view text) {
  const toml::table table = toml::parse(text);
  const RuleRow file(table);
  Rules rules{.imports = file.texts("imports"),
              .probe_pythons = file.range("probe_pythons"),
              .library_folders = file.texts("library_folders"),
              .toolkit_driver = file.version_table("toolkit_driver"),
              .first_toolkit = file.version_table("first_toolkit"),
              .torchvision = file.version_table("torchvision"),
              .renamed_capability = file.version_table("renamed_capability"),
              .jetson_capabilities = file.versions("jetson_capabilities")};
  for (const RuleRow& row : file.rows("alias")) {
    for (const std::string& name : row.texts("names")) rules.aliases[name] = row.text("of");
  }
  for (const RuleRow& row : file.rows("cuda")) {
    rules.cuda.push_back(
        {row.range("versions"), row.version("driver"), row.version("capability"), row.texts("libraries")});
  }
  for (const RuleRow& row : file.rows("cudnn"))
    rules.cudnn.push_back({row.range("versions"), row.version("capability")});
  for (const RuleRow& row : file.rows("tensorflow"))
    rules.tensorflow.push_back({row.range("versions"), row.version("cuda"), row.version("cudnn")});
  for (const RuleRow& row : file.rows("conflict")) {
    rules.conflicts.push_back(
        {row.package("package"), row.package("with"), row.status("status"), row.text("effect"), row.text("install")});
  }
  for (const RuleRow& row : file.rows("leak"))
    rules.leaks.push_back({row.package("package"), row.text("effect"), row.text("advice")});
  for (const RuleRow& row : file.rows("slow_setting"))
    rules.slow_settings.push_back({row.text("name"), row.optional_text("value"), row.text("effect")});
  return rules;
}

const Rules& built_in_rules() {
  static const Rules rules = parse_rules(rules_file());
  return rules;
}

std::optional<Version> look_up(const VersionTable& table, const Version& version) {
  const auto found = table.find(version.series());
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace oomcast::doctor
