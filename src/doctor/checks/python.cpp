#include "base/command_line.hpp"
#include "doctor/checks/families.hpp"

namespace oomcast::doctor {
namespace {

/// Even from a cold network disk a framework loads sooner, so an import that takes longer has probably hung.
constexpr Seconds longest_import = 60s;

void note_unfinished(const Python& python, const std::vector<std::string>& modules, Seconds timeout, Notes& notes) {
  const std::string detail = fmt::format("unfinished after {:g} s: {}", timeout.count(), fmt::join(modules, ", "));
  if (timeout < longest_import) {
    notes.add(CheckStatus::skipped, detail, std::string(wait_longer));
  } else {
    notes.warn(detail, "The last line of this shows how far it gets:",
               {fmt::format("{} -v -c 'import {}'", shell_quoted(python.command), modules.front())});
  }
}

}  // namespace

const Python* inspected_python(const Facts& facts, Notes& notes) {
  if (facts.python && facts.python->start.end == Attempt::End::succeeded) return &*facts.python;
  notes.skip("no Python could be inspected");
  return nullptr;
}

void check_python(const Case& given, Notes& notes) {
  const auto& python = given.facts.python;
  if (!python) {
    notes.add(CheckStatus::skipped, "there is no python or python3 on the PATH", "Name the job's with --python.");
    return;
  }
  const std::string version = python->version ? python->version->text : "of unknown version";
  if (python->start.end == Attempt::End::succeeded) {
    notes.ok(fmt::format("{} {} at {}, with {} packages", python->implementation, version, python->command,
                         python->packages.size()));
  } else if (python->start.end == Attempt::End::unfinished) {
    notes.warn(fmt::format("{} did not start within {:g} s", python->command, given.facts.timeout.count()),
               fmt::format("Its file system may be slow, or a .pth file may hang. {}", wait_longer));
  } else if (python->version && *python->version < Version::of({3, 6})) {
    notes.warn(fmt::format("{} is Python {}, which is too old to inspect", python->command, version),
               "Name a Python of 3.6 or later with --python.");
  } else {
    notes.fail(fmt::format("{} does not start: {}", python->command, python->start.reason),
               "Look at PYTHONHOME, PYTHONPATH and the environment's .pth files, or make the environment again.");
  }
}

void check_imports(const Case& given, Notes& notes) {
  const Python* python = inspected_python(given.facts, notes);
  if (python == nullptr) return;
  std::vector<std::string> succeeded;
  std::vector<std::string> unfinished;
  for (const auto& [module, attempt] : python->imports) {
    if (attempt.end == Attempt::End::succeeded) succeeded.push_back(module);
    if (attempt.end == Attempt::End::unfinished) unfinished.push_back(module);
    if (attempt.end != Attempt::End::failed) continue;
    notes.fail(fmt::format("import {} fails: {}", module, attempt.reason),
               "Mend the other errors first, if there are any. This shows where it fails:",
               {fmt::format("{} -X faulthandler -c 'import {}'", shell_quoted(python->command), module)});
  }
  if (!unfinished.empty()) note_unfinished(*python, unfinished, given.facts.timeout, notes);
  if (!succeeded.empty()) notes.ok(fmt::format("imported: {}", fmt::join(succeeded, ", ")));
  if (notes.empty()) notes.skip("no framework is installed");
}

}  // namespace oomcast::doctor
