#include "doctor/gather/site_packages.hpp"

#include "doctor/gather/elf.hpp"
#include "doctor/gather/folders.hpp"

namespace oomcast::doctor {
namespace {

/// One build made all of a package's files, so a few tell for the rest.
constexpr std::size_t most_files_sampled = 12;
/// Searching a larger one, such as a framework's own, takes too long from a cold disk. OpenCV has some 60 MiB, but few
/// of them are constants.
constexpr std::size_t most_constants_searched = 16U << 20U;

std::string metadata_text(const std::filesystem::path& entry) {
  if (entry.extension() == ".dist-info") return text_of_file(entry / "METADATA");
  if (entry.extension() == ".egg-info") return text_of_file(is_file(entry) ? entry : entry / "PKG-INFO");
  return "";
}

bool depends_on(const Package& package, std::string_view name) {
  return std::ranges::count(package.requirements, name, &Requirement::name) > 0;
}

/// Spread evenly over the package, which may keep a folder for each version of protobuf.
std::vector<std::string> sample_of_files(const std::filesystem::path& entry, std::string_view suffix) {
  const auto all = recorded_files(text_of_file(entry / "RECORD"), suffix);
  const std::size_t count = std::min(all.size(), most_files_sampled);
  std::vector<std::string> sample;
  sample.reserve(count);
  for (std::size_t i = 0; i < count; ++i) sample.push_back(all[i * all.size() / count]);
  return sample;
}

std::vector<GeneratedCode> generated_code_of(const std::filesystem::path& entry) {
  std::vector<GeneratedCode> found;
  for (const std::string& file : sample_of_files(entry, "_pb2.py")) {
    if (const auto code = GeneratedCode::parse(text_of_file(entry.parent_path() / file))) found.push_back(*code);
  }
  return found;
}

std::optional<std::string> numpy_1_extension_of(const std::filesystem::path& entry) {
  for (const std::string& file : sample_of_files(entry, ".so")) {
    const ElfFile library(entry.parent_path() / file);
    if (library.constants().size() > most_constants_searched) continue;
    if (const auto is_old = is_built_for_numpy_1(library.constants()))
      return *is_old ? std::optional(file) : std::nullopt;
  }
  return std::nullopt;
}

/// PyPI allows no tag such as `+cu124` in a version, so these have theirs only in their own files.
void read_build_tags(const Layout& layout, std::map<std::string, Package>& packages) {
  for (const char* name : {"torch", "torchvision"}) {
    if (!packages.contains(name) || !layout.locations.contains(name)) continue;
    const auto own = python_version(text_of_file(layout.locations.at(name) / "version.py"), "__version__");
    if (own) packages.at(name).build_tag = own->local;
  }
}

}  // namespace

std::map<std::string, Package> read_packages(const Layout& layout, const Rules& rules, Deadline deadline) {
  std::map<std::string, Package> packages;
  std::map<std::string, std::filesystem::path> entries;
  for (const std::filesystem::path& folder : layout.path) {
    for (const std::filesystem::path& entry : entries_of(folder)) {
      auto metadata = parse_metadata(metadata_text(entry), layout.markers);
      if (!metadata) continue;
      if (const auto alias = rules.aliases.find(metadata->name); alias != rules.aliases.end())
        metadata->name = alias->second;
      const auto [place, is_new] = packages.try_emplace(metadata->name, Package{*metadata});
      if (is_new) entries[metadata->name] = entry;
      if (entries.at(metadata->name).parent_path() == entry.parent_path() && place->second.version != metadata->version)
        place->second.rival = metadata->version;
    }
  }
  read_build_tags(layout, packages);
  const bool has_numpy_2 = packages.contains("numpy") && packages.at("numpy").version.part(0) >= 2;
  for (auto& [name, package] : packages) {
    if (has_passed(deadline)) break;
    if (depends_on(package, "protobuf")) package.generated_code = generated_code_of(entries.at(name));
    if (has_numpy_2 && depends_on(package, "numpy")) package.numpy_1_extension = numpy_1_extension_of(entries.at(name));
  }
  return packages;
}

}  // namespace oomcast::doctor
