#include <set>

#include "base/command_line.hpp"
#include "doctor/checks/families.hpp"

namespace oomcast::doctor {
namespace {

/// The checks of one installed package against the others.
class Conflicts {
 public:
  Conflicts(const Python& python, const Package& subject, Notes& notes)
      : python_(&python), subject_(&subject), notes_(&notes) {}

  /// Empty, and the check is skipped, if the package is not installed.
  static std::optional<Conflicts> of(const Case& given, const std::string& name, Notes& notes) {
    const Python* python = inspected_python(given.facts, notes);
    if (python == nullptr) return std::nullopt;
    if (const Package* subject = python->package(name)) return Conflicts(*python, *subject, notes);
    notes.skip(name + " is not installed");
    return std::nullopt;
  }

  [[nodiscard]] const Python& python() const { return *python_; }
  [[nodiscard]] const Package& subject() const { return *subject_; }
  [[nodiscard]] const Version& version() const { return subject_->version; }

  /// Each other package is told of once, with the first reason that is found.
  void add(CheckStatus status, const Package& other, std::string_view effect, const std::string& install) {
    if (!told_.insert(other.name).second) return;
    notes_->add(status,
                fmt::format("{} {} does not go with {} {}: {}", other.name, other.version.text, subject_->name,
                            version().text, effect),
                "Change either version. One way:",
                {fmt::format("{} -m pip install {}", shell_quoted(python_->command), shell_quoted(install))});
  }

  /// Adds what the rules know and what the packages declare.
  void finish(const Rules& rules) {
    if (const auto& rival = subject_->rival) {
      notes_->warn(fmt::format("{} is installed twice in one folder, as {} and as {}, so its files may be of either",
                               subject_->name, version().text, rival->text),
                   "Uninstall it until none is left, and install it once.");
    }
    for (const ConflictRule& rule : rules.conflicts) {
      const Package* other = installed(*python_, rule.package);
      if (other != nullptr && installed(*python_, rule.with) == subject_)
        add(rule.status, *other, rule.effect, rule.install);
    }
    for (const auto& [name, other] : python_->packages) {
      for (const Requirement& wanted : other.requirements) {
        // Such bounds are often only caution, so this alone is no error.
        if (wanted.name == subject_->name && !wanted.range.admits(version())) {
          add(CheckStatus::warning, other, "it requires " + wanted.name + wanted.range.text(),
              wanted.name + wanted.range.text());
        }
      }
    }
    if (python_->has_unread_files) {
      notes_->add(CheckStatus::skipped, "there was no time to read every package's files", std::string(wait_longer));
    } else {
      notes_->ok(fmt::format("{} {} has no known conflict", subject_->name, version().text));
    }
  }

  /// A nightly build counts as the release that it leads to.
  static const Package* installed(const Python& python, const Requirement& wanted) {
    const Package* package = python.package(wanted.name);
    return package != nullptr && wanted.range.admits(Version::of(package->version.release)) ? package : nullptr;
  }

 private:
  const Python* python_;
  const Package* subject_;
  Notes* notes_;
  std::set<std::string> told_;
};

/// A package may carry code for several versions of protobuf and pick one, so all of it must be unfit.
void note_generated_code(const Package& package, bool is_pure_python, Conflicts& conflicts) {
  const auto& code = package.generated_code;
  if (code.empty()) return;
  const Version runtime = Version::of(conflicts.version().release);
  if (runtime.part(0) >= 4 && !is_pure_python && std::ranges::all_of(code, &GeneratedCode::is_legacy)) {
    conflicts.add(CheckStatus::error, package,
                  "its code is from protoc before 3.19, which protobuf refuses from 4.21 on", "protobuf==3.20.*");
  }
  const auto least = std::ranges::min(code, {}, &GeneratedCode::least_runtime).least_runtime;
  if (least && runtime < *least) {
    conflicts.add(CheckStatus::error, package,
                  fmt::format("its code was generated for protobuf {} or later", least->text),
                  "protobuf>=" + least->text);
  }
}

void note_torch_pairing(const Package& torch, const Rules& rules, Conflicts& conflicts, Notes& notes) {
  const Version& vision = conflicts.version();
  const auto partner = look_up(rules.torchvision, torch.version);
  // A build from source or a vendor's image may pair any two.
  const auto is_release = [](const Version& version) { return !version.pre && !version.dev; };
  if (partner && vision.series() != *partner && is_release(vision) && is_release(torch.version)) {
    conflicts.add(CheckStatus::error, torch, "its partner is torchvision " + partner->text,
                  fmt::format("torchvision=={}.*", partner->text));
  }
  // A tag such as `cu124` ends in the minor version, in which the two may differ.
  const auto cuda_major = [](const std::string& tag) {
    return tag.starts_with("cu") ? tag.substr(0, tag.size() - 1) : "";
  };
  const std::string& ours = conflicts.subject().build_tag;
  const std::string& theirs = torch.build_tag;
  const auto is_plain = [&](const std::string& tag) { return tag == "cpu" || !cuda_major(tag).empty(); };
  if (is_plain(ours) && is_plain(theirs) && cuda_major(ours) != cuda_major(theirs)) {
    notes.add(ours == "cpu" ? CheckStatus::warning : CheckStatus::error,
              fmt::format("torchvision is a {} build, and torch a {} build", ours, theirs),
              "Install both from the same index.");
  }
}

}  // namespace

void check_protobuf(const Case& given, Notes& notes) {
  auto conflicts = Conflicts::of(given, "protobuf", notes);
  if (!conflicts) return;
  const bool is_pure_python = given.facts.variable("PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION") == "python";
  for (const auto& [name, package] : conflicts->python().packages)
    note_generated_code(package, is_pure_python, *conflicts);
  conflicts->finish(given.rules);
}

void check_numpy(const Case& given, Notes& notes) {
  auto conflicts = Conflicts::of(given, "numpy", notes);
  if (!conflicts) return;
  for (const auto& [name, package] : conflicts->python().packages) {
    if (package.numpy_1_extension && conflicts->version().part(0) >= 2) {
      conflicts->add(CheckStatus::error, package, *package.numpy_1_extension + " was compiled against NumPy 1",
                     "numpy<2");
    }
  }
  conflicts->finish(given.rules);
}

void check_pillow(const Case& given, Notes& notes) {
  if (auto conflicts = Conflicts::of(given, "pillow", notes)) conflicts->finish(given.rules);
}

void check_torchvision(const Case& given, Notes& notes) {
  auto conflicts = Conflicts::of(given, "torchvision", notes);
  if (!conflicts) return;
  if (const Package* torch = conflicts->python().package("torch")) {
    note_torch_pairing(*torch, given.rules, *conflicts, notes);
    for (const Requirement& wanted : conflicts->subject().requirements) {
      if (wanted.name == "torch" && !wanted.range.admits(torch->version)) {
        conflicts->add(CheckStatus::warning, *torch, "torchvision requires torch" + wanted.range.text(),
                       "torch" + wanted.range.text());
      }
    }
  }
  conflicts->finish(given.rules);
}

void check_leaky_packages(const Case& given, Notes& notes) {
  const Python* python = inspected_python(given.facts, notes);
  if (python == nullptr) return;
  for (const LeakRule& rule : given.rules.leaks) {
    if (const Package* package = Conflicts::installed(*python, rule.package))
      notes.warn(fmt::format("{} {} leaks: {}", package->name, package->version.text, rule.effect), rule.advice);
  }
  notes.ok("no package that is known to leak is installed");
}

}  // namespace oomcast::doctor
