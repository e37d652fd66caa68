#include "doctor/gather/gather.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <future>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "doctor/gather/frameworks.hpp"
#include "doctor/gather/gpus.hpp"
#include "doctor/gather/machine.hpp"
#include "doctor/gather/site_packages.hpp"

namespace oomcast::doctor {
namespace {

/// An import may take all the time that there is. With few cores, the loader's answers must come first.
constexpr int import_niceness = 10;

Attempt import_in_background(const Interpreter& interpreter, const std::string& module) {
  // On Linux this is the calling thread's alone, and its children inherit it.
  ::setpriority(PRIO_PROCESS, 0, ::getpriority(PRIO_PROCESS, 0) + import_niceness);
  return interpreter.try_import(module);
}

Attempt start_with_probe(const Interpreter& interpreter, const Layout& layout) {
  // The path may hold what LD_PRELOAD cannot.
  const Descriptor probe(::open(probe_file().c_str(), O_RDONLY | O_CLOEXEC));
  Ending ending = interpreter.run({layout.executable, "--version"}, {{"LD_PRELOAD", "/proc/self/fd/0"}}, probe.get());
  if (ending.output.find("cannot be preloaded") != std::string::npos) ending.failure = "the loader left it out";
  return attempt_of(ending);
}

void inspect_python(const Interpreter& interpreter, const std::shared_future<Driver>& driver, const Rules& rules,
                    Python& python, Facts& facts) {
  const auto layout = interpreter.describe(rules.imports, python);
  if (!layout) return;
  std::vector<std::pair<std::string, std::future<Attempt>>> imports;
  for (const std::string& module : rules.imports) {
    if (layout->locations.contains(module)) {
      imports.emplace_back(module,
                           std::async(std::launch::async, import_in_background, std::cref(interpreter), module));
    }
  }
  if (facts.installation.has_probe) python.with_probe = start_with_probe(interpreter, *layout);
  python.packages = read_packages(*layout, rules, interpreter.deadline());
  python.has_unread_files = has_passed(interpreter.deadline());
  facts.frameworks = read_frameworks(interpreter, *layout, python, driver, rules);
  for (auto& [module, attempt] : imports) python.imports.emplace_back(module, attempt.get());
}

}  // namespace

Facts gather(const Request& request, const Rules& rules) {
  const Deadline deadline =
      std::chrono::steady_clock::now() + std::chrono::duration_cast<Deadline::duration>(request.timeout);
  const auto command = find_python(request.python);
  const Reaper reaper;
  const std::shared_future<Driver> driver = std::async(std::launch::async, read_driver, deadline);

  const collect::SystemFiles files;
  const collect::Environment variables = collect::read_environment(files, ::getpid());
  Facts facts{.timeout = request.timeout,
              .variables = with_nccl_files(files, variables),
              .network = read_network(files),
              .host = read_host(files, variables),
              .installation = read_installation(request.home)};
  if (command) {
    Python python{.command = *command};
    inspect_python(Interpreter(*command, variables, deadline), driver, rules, python, facts);
    if (request.python && !python.is_python) {
      throw UserError(fmt::format("--python: {} is not a Python ({}); name the job's Python, such as .venv/bin/python",
                                  printable(*command), python.start.reason));
    }
    facts.python = std::move(python);
  }
  facts.driver = driver.get();
  return facts;
}

}  // namespace oomcast::doctor
