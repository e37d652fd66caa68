// Checks of the Python, its imports, and conflicts between its packages.
#include <set>

#include "base/command_line.hpp"
#include "doctor/checks/notes.hpp"

namespace oomcast::doctor {
namespace {

/// Even from a cold network disk a framework loads sooner, so an import that takes longer has probably hung.
constexpr Seconds longest_import = 60s;

void note_unfinished(const Python& python, const std::vector<std::string>& modules, Seconds timeout, Notes& notes) {
  const std::string detail = fmt::format("unfinished after {:g} s: {}", timeout.count(), fmt::join(modules, ", "));
  if (timeout < longest_import) {
    notes.add(CheckStatus::skipped, detail, std::string(wait_longer));
  } else {
    notes.warn(detail, "The last line that this command prints shows where the import stops:",
               {fmt::format("{} -v -c 'import {}'", shell_quoted(python.command), modules.front())});
  }
}

void check_python(const CheckInput& input, Notes& notes) {
  const auto& python = input.facts.python;
  if (!python) {
    notes.add(CheckStatus::skipped, "there is no python or python3 on the PATH",
              "Pass the job's Python with --python.");
    return;
  }
  const std::string version = python->version ? python->version->text : "of unknown version";
  if (python->start.end == Attempt::End::succeeded) {
    notes.ok(fmt::format("{} {} at {}, with {} packages", python->implementation, version, python->command,
                         python->packages.size()));
  } else if (python->start.end == Attempt::End::unfinished) {
    notes.warn(fmt::format("{} did not start within {:g} s", python->command, input.facts.timeout.count()),
               fmt::format("Its file system may be slow, or a .pth file may hang. {}", wait_longer));
  } else if (python->version && *python->version < Version::of({3, 6})) {
    notes.warn(fmt::format("{} is Python {}, which is too old to inspect", python->command, version),
               "Pass Python 3.6 or later with --python.");
  } else {
    notes.fail(fmt::format("{} does not start: {}", python->command, python->start.reason),
               "Check PYTHONHOME, PYTHONPATH and the environment's .pth files, or recreate the environment.");
  }
}

void check_imports(const CheckInput& input, Notes& notes) {
  const Python* python = inspected_python(input.facts, notes);
  if (python == nullptr) return;
  std::vector<std::string> succeeded;
  std::vector<std::string> unfinished;
  for (const auto& [module, attempt] : python->imports) {
    if (attempt.end == Attempt::End::succeeded) succeeded.push_back(module);
    if (attempt.end == Attempt::End::unfinished) unfinished.push_back(module);
    if (attempt.end != Attempt::End::failed) continue;
    notes.fail(fmt::format("import {} fails: {}", module, attempt.reason),
               "Fix the other errors first, if there are any. This command shows where the import fails:",
               {fmt::format("{} -X faulthandler -c 'import {}'", shell_quoted(python->command), module)});
  }
  if (!unfinished.empty()) note_unfinished(*python, unfinished, input.facts.timeout, notes);
  if (!succeeded.empty()) notes.ok(fmt::format("imported: {}", fmt::join(succeeded, ", ")));
  if (notes.empty()) notes.skip("no framework is installed");
}

/// Finds the conflicts between one installed package, the subject, and all the others.
class Conflicts {
 public:
  Conflicts(const Python& python, const Package& subject, Notes& notes)
      : python_(&python), subject_(&subject), notes_(&notes) {}

  /// If the package is not installed, this marks the check as skipped and returns nothing.
  static std::optional<Conflicts> of(const CheckInput& input, const std::string& name, Notes& notes) {
    const Python* python = inspected_python(input.facts, notes);
    if (python == nullptr) return std::nullopt;
    if (const Package* subject = python->package(name)) return Conflicts(*python, *subject, notes);
    notes.skip(name + " is not installed");
    return std::nullopt;
  }

  [[nodiscard]] const Python& python() const { return *python_; }
  [[nodiscard]] const Package& subject() const { return *subject_; }
  [[nodiscard]] const Version& version() const { return subject_->version; }

  /// Each other package is reported once, with the first reason that is found.
  void add(CheckStatus status, const Package& other, std::string_view effect, const std::string& install) {
    if (!reported_.insert(other.name).second) return;
    notes_->add(status,
                fmt::format("{} {} conflicts with {} {}: {}", other.name, other.version.text, subject_->name,
                            version().text, effect),
                "Change the version of either package, for example:",
                {fmt::format("{} -m pip install {}", shell_quoted(python_->command), shell_quoted(install))});
  }

  /// Adds the conflicts that rules.toml lists, and the version bounds that the packages declare.
  void finish(const Rules& rules) {
    if (const auto& duplicate = subject_->duplicate) {
      notes_->warn(
          fmt::format("{} is installed twice in one folder, as {} and as {}, so its files may come from either version",
                      subject_->name, version().text, duplicate->text),
          "Uninstall it repeatedly until no copy is left, then install it once.");
    }
    for (const ConflictRule& rule : rules.conflicts) {
      const Package* other = installed(*python_, rule.package);
      if (other != nullptr && installed(*python_, rule.with) == subject_)
        add(rule.status, *other, rule.effect, rule.install);
    }
    for (const auto& [name, other] : python_->packages) {
      for (const Requirement& wanted : other.requirements) {
        // Declared bounds are often just cautious, so breaking one is only a warning.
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
  std::set<std::string> reported_;
};

/// A package may ship code for several versions of protobuf and pick one at run time. So there is a conflict only if
/// all of its code is incompatible.
void note_generated_code(const Package& package, bool is_pure_python, Conflicts& conflicts) {
  const auto& code = package.generated_code;
  if (code.empty()) return;
  const Version runtime = Version::of(conflicts.version().release);
  if (runtime.part(0) >= 4 && !is_pure_python && std::ranges::all_of(code, &GeneratedCode::is_legacy)) {
    conflicts.add(CheckStatus::error, package,
                  "its code was generated by protoc before 3.19, which protobuf 4.21 and later rejects",
                  "protobuf==3.20.*");
  }
  const auto least = std::ranges::min(code, {}, &GeneratedCode::minimum_runtime).minimum_runtime;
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
    conflicts.add(CheckStatus::error, torch, "it needs torchvision " + partner->text,
                  fmt::format("torchvision=={}.*", partner->text));
  }
  // The last digit of a tag such as `cu124` is CUDA's minor version, which may differ between the two packages.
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

void check_protobuf(const CheckInput& input, Notes& notes) {
  auto conflicts = Conflicts::of(input, "protobuf", notes);
  if (!conflicts) return;
  const bool is_pure_python = input.facts.variable("PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION") == "python";
  for (const auto& [name, package] : conflicts->python().packages)
    note_generated_code(package, is_pure_python, *conflicts);
  conflicts->finish(input.rules);
}

void check_numpy(const CheckInput& input, Notes& notes) {
  auto conflicts = Conflicts::of(input, "numpy", notes);
  if (!conflicts) return;
  for (const auto& [name, package] : conflicts->python().packages) {
    if (package.numpy_1_extension && conflicts->version().part(0) >= 2) {
      conflicts->add(CheckStatus::error, package, *package.numpy_1_extension + " was compiled against NumPy 1",
                     "numpy<2");
    }
  }
  conflicts->finish(input.rules);
}

void check_pillow(const CheckInput& input, Notes& notes) {
  if (auto conflicts = Conflicts::of(input, "pillow", notes)) conflicts->finish(input.rules);
}

void check_torchvision(const CheckInput& input, Notes& notes) {
  auto conflicts = Conflicts::of(input, "torchvision", notes);
  if (!conflicts) return;
  if (const Package* torch = conflicts->python().package("torch")) {
    note_torch_pairing(*torch, input.rules, *conflicts, notes);
    for (const Requirement& wanted : conflicts->subject().requirements) {
      if (wanted.name == "torch" && !wanted.range.admits(torch->version)) {
        conflicts->add(CheckStatus::warning, *torch, "torchvision requires torch" + wanted.range.text(),
                       "torch" + wanted.range.text());
      }
    }
  }
  conflicts->finish(input.rules);
}

void check_leaky_packages(const CheckInput& input, Notes& notes) {
  const Python* python = inspected_python(input.facts, notes);
  if (python == nullptr) return;
  for (const LeakRule& rule : input.rules.leaks) {
    if (const Package* package = Conflicts::installed(*python, rule.package))
      notes.warn(fmt::format("{} {} leaks: {}", package->name, package->version.text, rule.effect), rule.advice);
  }
  notes.ok("no package that is known to leak is installed");
}

}  // namespace

const Python* inspected_python(const Facts& facts, Notes& notes) {
  if (facts.python && facts.python->start.end == Attempt::End::succeeded) return &*facts.python;
  notes.skip("no Python could be inspected");
  return nullptr;
}

std::vector<CheckRow> python_checks() { return {{"python", check_python}, {"python.imports", check_imports}}; }

std::vector<CheckRow> package_checks() {
  return {{"package.protobuf", check_protobuf},
          {"package.numpy", check_numpy},
          {"package.pillow", check_pillow},
          {"package.torchvision", check_torchvision},
          {"package.leaks", check_leaky_packages}};
}

}  // namespace oomcast::doctor
