#include "doctor/gather/mending.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/command_line.hpp"
#include "base/text.hpp"
#include "doctor/gather/folders.hpp"
#include "doctor/library_faults.hpp"

namespace oomcast::doctor {
namespace {

/// What goes in front of LD_LIBRARY_PATH and of LD_PRELOAD.
using Additions = std::map<std::string, std::vector<std::string>>;

class Mender {
 public:
  Mender(const MendRequest& request, Linkage linkage) : request_(&request), linkage_(std::move(linkage)) {}

  Mend search() {
    const std::set<std::string> before = faulty(linkage_);
    if (before.empty()) return {};
    try_all_at_once();
    // A library that is found at last may need another that is not.
    for (std::set<std::string> tried;;) {
      const std::set<std::string> left = faulty(linkage_);
      const auto next = std::ranges::find_if(left, [&](const std::string& soname) { return !tried.contains(soname); });
      if (next == left.end()) break;
      tried.insert(*next);
      try_one(*next);
    }
    Mend mend{.is_late = request_->loader->is_out_of_time()};
    std::ranges::set_difference(before, faulty(linkage_), std::back_inserter(mend.sonames));
    for (const auto& [name, paths] : additions_) {
      mend.commands.push_back(fmt::format(R"(export {0}={1}"${{{0}:+:${0}}}")", name,
                                          shell_quoted(fmt::format("{}", fmt::join(paths, ":")))));
    }
    return mend;
  }

 private:
  [[nodiscard]] bool is_faulty(const Library& library) const {
    return fault_of(library, *request_->framework, *request_->driver).has_value();
  }

  [[nodiscard]] std::set<std::string> faulty(const Linkage& linkage) const {
    std::set<std::string> sonames;
    for (const Library& library : linkage.libraries) {
      if (is_faulty(library)) sonames.insert(library.soname);
    }
    return sonames;
  }

  [[nodiscard]] collect::Environment variables_with(const Additions& additions) const {
    collect::Environment variables = request_->variables;
    for (const auto& [name, paths] : additions) {
      std::string& value = variables[name];
      value = fmt::format("{}{}{}", fmt::join(paths, ":"), value.empty() ? "" : ":", value);
    }
    return variables;
  }

  /// The files of that name that a list of paths can hold. The one that the loader picks now comes last: its fault may
  /// be that it gets its own parts from another folder, as cuDNN can.
  [[nodiscard]] std::vector<std::filesystem::path> alternatives(const std::string& soname) const {
    std::set<std::filesystem::path> seen;
    std::vector<std::filesystem::path> files;
    for (const std::filesystem::path& folder : request_->folders) {
      const std::filesystem::path file = folder / soname;
      const bool fits = file.native().find_first_of(":;$") == std::string::npos && printable(file.native()) == file;
      if (fits && is_file(file) && seen.insert(real_path(file)).second) files.push_back(file);
    }
    if (const auto current = std::ranges::find(linkage_.libraries, soname, &Library::soname);
        current != linkage_.libraries.end())
      std::ranges::stable_partition(files, [&](const auto& file) { return real_path(file).native() != current->path; });
    return files;
  }

  /// Takes `additions` on if, with them, all of `sonames` are sound and nothing that was sound is not.
  bool adopt(const Additions& additions, const std::set<std::string>& sonames) {
    const auto linkage = request_->loader->link(*request_->plan, variables_with(additions));
    if (!linkage || linkage->refusal || request_->loader->is_out_of_time()) return false;
    const std::set<std::string> before = faulty(linkage_);
    for (const std::string& soname : faulty(*linkage)) {
      const bool was_listed = std::ranges::count(linkage_.libraries, soname, &Library::soname) > 0;
      if (sonames.contains(soname) || (was_listed && !before.contains(soname))) return false;
    }
    additions_ = additions;
    linkage_ = *linkage;
    return true;
  }

  /// Most often one folder is missing from the path, or the wheels are shadowed. One trial then does for all.
  void try_all_at_once() {
    std::vector<std::string> folders;
    std::set<std::string> sonames;
    for (const std::string& soname : faulty(linkage_)) {
      const auto files = alternatives(soname);
      if (files.empty()) continue;
      sonames.insert(soname);
      if (std::ranges::count(folders, files[0].parent_path().native()) == 0) folders.push_back(files[0].parent_path());
    }
    if (sonames.size() > 1) adopt({{"LD_LIBRARY_PATH", folders}}, sonames);
  }

  [[nodiscard]] Additions led_by(const std::string& variable, const std::string& path) const {
    Additions additions = additions_;
    std::erase(additions[variable], path);
    additions[variable].insert(additions[variable].begin(), path);
    return additions;
  }

  void try_one(const std::string& soname) {
    for (const std::filesystem::path& file : alternatives(soname)) {
      const Additions by_folder = led_by("LD_LIBRARY_PATH", file.parent_path());
      if (is_faulty(request_->loader->identify(soname, file, variables_with(by_folder)))) continue;
      if (adopt(by_folder, {soname})) return;
      // Only this beats a DT_RPATH, or takes one file from a folder whose others would do harm.
      if (file.native().find(' ') == std::string::npos && adopt(led_by("LD_PRELOAD", file), {soname})) return;
    }
  }

  const MendRequest* request_;
  Linkage linkage_;  ///< With `additions_`.
  Additions additions_;
};

}  // namespace

Mend find_mend(const MendRequest& request) {
  const auto& linkage = request.framework->linkage;
  return linkage ? Mender(request, *linkage).search() : Mend();
}

}  // namespace oomcast::doctor
