#include "doctor/gather/interpreter.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "collect/proc/procfs.hpp"
#include "doctor/gather/loader.hpp"

namespace oomcast::doctor {
namespace {

constexpr std::size_t most_output_bytes = 1U << 20U;
/// The exit is polled, because a grandchild may keep the pipe open after the program has exited.
constexpr int exit_poll_ms = 5;
/// A process that is stuck in a driver cannot be killed, so the wait for it is limited.
constexpr auto kill_timeout = 200ms;

/// Returns false if nothing came in time.
bool read_some(Descriptor& pipe, std::string& output, int timeout_ms) {
  pollfd wanted{.fd = pipe.get(), .events = POLLIN};
  if (::poll(&wanted, 1, timeout_ms) <= 0) return false;
  std::array<char, 1U << 16U> chunk{};
  const ssize_t count = ::read(pipe.get(), chunk.data(), chunk.size());
  if (count <= 0) {
    pipe.reset();
    return false;
  }
  output.append(chunk.data(), static_cast<std::size_t>(count));
  if (output.size() > 2 * most_output_bytes) output.erase(0, output.size() - most_output_bytes);
  return true;
}

std::optional<std::string> failure_in(const siginfo_t& exit) {
  static const std::map<int, std::string_view> crashes{{SIGSEGV, "SIGSEGV, a segmentation fault"},
                                                       {SIGABRT, "SIGABRT, an abort"},
                                                       {SIGBUS, "SIGBUS, a bus error"},
                                                       {SIGFPE, "SIGFPE, an arithmetic fault"},
                                                       {SIGILL, "SIGILL, an instruction that this processor lacks"},
                                                       {SIGKILL, "SIGKILL, perhaps for lack of memory"}};
  if (exit.si_code == CLD_EXITED)
    return exit.si_status == 0 ? std::nullopt : std::optional(fmt::format("exited with status {}", exit.si_status));
  const auto crash = crashes.find(exit.si_status);
  return crash == crashes.end() ? fmt::format("killed by signal {}", exit.si_status)
                                : fmt::format("killed by {}", crash->second);
}

std::set<int> own_children() {
  std::set<int> children;
  if (siginfo_t any{}; ::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0) return children;
  const collect::SystemFiles files;
  for (const auto& entry : files.list("/proc")) {
    const auto pid = to_number<int>(entry.name);
    const auto stat = pid ? collect::read_stat(files, *pid) : std::nullopt;
    if (stat && stat->parent == ::getpid()) children.insert(stat->key.pid);
  }
  return children;
}

namespace fs = std::filesystem;

constexpr std::string_view result_mark = "\noomcast-doctor: ";
constexpr std::size_t longest_reason = 400;

/// These variables keep an import from creating a CUDA context or writing files.
const collect::Environment& isolating_settings() {
  static const collect::Environment settings{
      {"CUDA_VISIBLE_DEVICES", ""},
      {"CUDA_CACHE_DISABLE", "1"},
      {"PYTHONDONTWRITEBYTECODE", "1"},
      // Keras skips a settings file that it cannot create, and PyTorch creates no cache folder if the folder exists.
      {"KERAS_HOME", "/dev/null/keras"},
      {"TORCHINDUCTOR_CACHE_DIR", "/"}};
  return settings;
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> on_the_path(std::string_view name) {
  const std::string folders = environment_variable("PATH").value_or("");
  for (const std::string_view folder : words(folders, ":")) {
    if (fs::path path = fs::path(folder) / name; is_program(path)) return path;
  }
  return std::nullopt;
}

std::string one_line(std::string_view text) {
  return shortened(printable(fmt::format("{}", fmt::join(words(text), " "))), longest_reason);
}

/// Whether the inspector script succeeded, and the JSON that it printed.
std::pair<Attempt, nlohmann::json> result_in(const ProgramResult& result) {
  std::string_view rest = result.output;
  const std::size_t mark = rest.rfind(result_mark);
  rest = mark == std::string_view::npos ? "" : rest.substr(mark + result_mark.size());
  const auto json = nlohmann::json::parse(next_word(rest, "\n"), nullptr, false);
  if (!json.is_object()) {
    ProgramResult without_result = result;
    if (!result.failure) without_result.failure = "exited without a result";
    return {attempt_of(without_result), nlohmann::json::object()};
  }
  if (!json.contains("error")) return {Attempt(), json};
  return {{Attempt::End::failed, one_line(json.value("error", ""))}, nlohmann::json::object()};
}

}  // namespace

ProgramResult run_until(Spawn program, Deadline deadline) {
  if (has_passed(deadline)) return {.timed_out = true};
  std::array<int, 2> ends{-1, -1};
  const bool has_pipe = ::pipe2(ends.data(), O_CLOEXEC) == 0;
  Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  program.output = writer.get();
  const int pid = has_pipe ? spawn(std::move(program)) : 0;
  if (pid == 0) return {.failure = "could not be started: " + describe_errno(errno)};
  writer.reset();

  ProgramResult result;
  siginfo_t exit{};
  // The `Reaper` collects the child later, so that its pid cannot be reused before its group is killed.
  while (::waitid(P_PID, static_cast<id_t>(pid), &exit, WEXITED | WNOHANG | WNOWAIT) == 0 && exit.si_pid == 0) {
    result.timed_out = has_passed(deadline);
    if (result.timed_out) break;
    read_some(reader, result.output, exit_poll_ms);
  }
  ::kill(-pid, SIGKILL);
  if (result.timed_out) return result;
  while (read_some(reader, result.output, 0) && !has_passed(deadline)) {
  }
  result.failure = failure_in(exit);
  return result;
}

Reaper::Reaper() : inherited_(own_children()) {
  // A parent may have left SIGCHLD ignored, and then no exit status could be read.
  std::signal(SIGCHLD, SIG_DFL);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Reaper::~Reaper() {
  const Deadline deadline = std::chrono::steady_clock::now() + kill_timeout;
  while (!has_passed(deadline)) {
    std::set<int> children = own_children();
    std::erase_if(children, [&](int pid) { return inherited_.contains(pid); });
    if (children.empty()) break;
    for (const int pid : children) {
      ::kill(pid, SIGKILL);
      ::waitpid(pid, nullptr, WNOHANG);
    }
    std::this_thread::sleep_for(1ms);
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

Attempt attempt_of(const ProgramResult& result) {
  if (result.timed_out) return {Attempt::End::unfinished};
  if (!result.failure) return {};
  const auto lines = words(trim(result.output), "\n");
  // Python follows a fatal error with a dump of its threads.
  const auto fatal =
      std::ranges::find_if(lines, [](std::string_view line) { return line.starts_with("Fatal Python"); });
  if (lines.empty()) return {Attempt::End::failed, *result.failure};
  return {Attempt::End::failed,
          fmt::format("{}, after \"{}\"", *result.failure, one_line(fatal == lines.end() ? lines.back() : *fatal))};
}

std::optional<std::string> find_python(const std::optional<std::string>& named) {
  if (!named) {
    const auto python = on_the_path("python");
    return python ? python : on_the_path("python3");
  }
  if (named->find('/') == std::string::npos) {
    if (auto found = on_the_path(*named)) return found;
  }
  // Links are not resolved, because Python finds its virtual environment from the path of the link.
  for (const fs::path& path : {fs::path(*named), fs::path(*named) / "bin/python"}) {
    if (!named->empty() && is_program(path)) return fs::absolute(path);
  }
  throw UserError(fmt::format("--python: there is no program at {}; name the job's Python, such as .venv/bin/python",
                              printable(*named)));
}

Interpreter::Interpreter(std::string command, collect::Environment variables, Deadline deadline)
    : command_(std::move(command)), variables_(std::move(variables)), deadline_(deadline) {
  for (const auto& [name, value] : isolating_settings()) variables_[name] = value;
}

ProgramResult Interpreter::run(const std::vector<std::string>& command, const collect::Environment& changes,
                               int input) const {
  collect::Environment variables = changes;
  variables.insert(variables_.begin(), variables_.end());
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return run_until({.path = command.front(), .arguments = command, .environment = entries, .input = input}, deadline_);
}

ProgramResult Interpreter::inspect(const std::vector<std::string>& task, const collect::Environment& changes) const {
  std::vector<std::string> command{command_, "-B", "-c", std::string(inspector_script())};
  command.insert(command.end(), task.begin(), task.end());
  const auto [our_end, theirs] = message_pair();
  return run(command, changes, theirs.get());
}

std::optional<PythonPaths> Interpreter::describe(const std::vector<std::string>& modules, Python& python) const {
  std::vector<std::string> task{"describe"};
  task.insert(task.end(), modules.begin(), modules.end());
  const auto [attempt, json] = result_in(inspect(task));
  python.start = attempt;
  if (attempt.end == Attempt::End::failed) {
    // A Python that is too old, or has lost its standard library, still knows its version.
    const ProgramResult result = run({command_, "--version"}, {});
    const auto output = words(result.output);
    if (output.size() >= 2 && output[0] == "Python") python.version = Version::parse(output[1]);
    const bool lacks_library = parse_loader_output(result.output).error.has_value();
    python.is_python = python.version || result.timed_out || lacks_library;
    // Another program's complaints about the script would only confuse the user.
    if (!python.is_python)
      python.start.reason = result.failure ? attempt_of(result).reason : "it is some other program";
  }
  if (attempt.end != Attempt::End::succeeded) return std::nullopt;

  PythonPaths python_paths{.executable = json.at("executable"),
                           .markers = json.at("markers").get<MarkerValues>(),
                           .loader_variables = json.at("loader_variables").get<collect::Environment>()};
  for (const auto& prefix : json.at("prefixes")) python_paths.prefixes.emplace_back(prefix.get<std::string>());
  for (const auto& folder : json.at("path")) python_paths.path.emplace_back(folder.get<std::string>());
  for (const auto& item : json.at("locations").items())
    python_paths.locations[item.key()] = item.value().get<std::string>();
  python.version = Version::parse(python_paths.markers["python_full_version"]);
  python.implementation = python_paths.markers["platform_python_implementation"];
  python.is_free_threaded = json.at("free_threaded");
  return python_paths;
}

Attempt Interpreter::try_import(const std::string& module) const {
  return result_in(inspect({"import", module})).first;
}

LibraryVersions Interpreter::query_library(const std::string& path, const std::vector<std::string>& functions,
                                           const collect::Environment& changes) const {
  std::vector<std::string> task{"library", path};
  task.insert(task.end(), functions.begin(), functions.end());
  const auto [attempt, json] = result_in(inspect(task, changes));
  return {attempt, json.get<std::map<std::string, int>>()};
}

}  // namespace oomcast::doctor
