#include "doctor/gather/interpreter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "doctor/embedded.hpp"
#include "doctor/parse/loader_output.hpp"

namespace oomcast::doctor {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view answer_mark = "\noomcast-doctor: ";
constexpr std::size_t longest_reason = 400;

/// So that an import makes no CUDA context and writes nothing.
const collect::Environment& harmless_settings() {
  static const collect::Environment settings{
      {"CUDA_VISIBLE_DEVICES", ""},
      {"CUDA_CACHE_DISABLE", "1"},
      {"PYTHONDONTWRITEBYTECODE", "1"},
      // Keras goes without a settings file that it cannot make, and PyTorch without making a folder that is there.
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

/// What the script answered, and whether that is a success.
std::pair<Attempt, nlohmann::json> answer_in(const Ending& ending) {
  std::string_view rest = ending.output;
  const std::size_t mark = rest.rfind(answer_mark);
  rest = mark == std::string_view::npos ? "" : rest.substr(mark + answer_mark.size());
  const auto answer = nlohmann::json::parse(next_word(rest, "\n"), nullptr, false);
  if (!answer.is_object()) {
    Ending unanswered = ending;
    if (!ending.failure) unanswered.failure = "exited without an answer";
    return {attempt_of(unanswered), nlohmann::json::object()};
  }
  if (!answer.contains("error")) return {Attempt(), answer};
  return {{Attempt::End::failed, one_line(answer.value("error", ""))}, nlohmann::json::object()};
}

}  // namespace

Attempt attempt_of(const Ending& ending) {
  if (ending.is_late) return {Attempt::End::unfinished};
  if (!ending.failure) return {};
  const auto lines = words(trim(ending.output), "\n");
  // Python follows a fatal error with a dump of its threads.
  const auto fatal =
      std::ranges::find_if(lines, [](std::string_view line) { return line.starts_with("Fatal Python"); });
  if (lines.empty()) return {Attempt::End::failed, *ending.failure};
  return {Attempt::End::failed,
          fmt::format("{}, after \"{}\"", *ending.failure, one_line(fatal == lines.end() ? lines.back() : *fatal))};
}

std::optional<std::string> find_python(const std::optional<std::string>& named) {
  if (!named) {
    const auto python = on_the_path("python");
    return python ? python : on_the_path("python3");
  }
  if (named->find('/') == std::string::npos) {
    if (auto found = on_the_path(*named)) return found;
  }
  // Links are not followed: a virtual environment is known by the link's own place.
  for (const fs::path& path : {fs::path(*named), fs::path(*named) / "bin/python"}) {
    if (!named->empty() && is_program(path)) return fs::absolute(path);
  }
  throw UserError(fmt::format("--python: there is no program at {}; name the job's Python, such as .venv/bin/python",
                              printable(*named)));
}

Interpreter::Interpreter(std::string command, collect::Environment variables, Deadline deadline)
    : command_(std::move(command)), variables_(std::move(variables)), deadline_(deadline) {
  for (const auto& [name, value] : harmless_settings()) variables_[name] = value;
}

Ending Interpreter::run(const std::vector<std::string>& command, const collect::Environment& changes, int input) const {
  collect::Environment variables = changes;
  variables.insert(variables_.begin(), variables_.end());
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return run_until({.path = command.front(), .arguments = command, .environment = entries, .input = input}, deadline_);
}

Ending Interpreter::inspect(const std::vector<std::string>& task, const collect::Environment& changes) const {
  std::vector<std::string> command{command_, "-B", "-c", std::string(inspector_script())};
  command.insert(command.end(), task.begin(), task.end());
  const auto [lifeline, theirs] = message_pair();
  return run(command, changes, theirs.get());
}

std::optional<Layout> Interpreter::describe(const std::vector<std::string>& modules, Python& python) const {
  std::vector<std::string> task{"describe"};
  task.insert(task.end(), modules.begin(), modules.end());
  const auto [attempt, answer] = answer_in(inspect(task));
  python.start = attempt;
  if (attempt.end == Attempt::End::failed) {
    // A Python that is too old, or has lost its standard library, still knows its version.
    const Ending ending = run({command_, "--version"}, {});
    const auto said = words(ending.output);
    if (said.size() >= 2 && said[0] == "Python") python.version = Version::parse(said[1]);
    const bool lacks_library = parse_loader_output(ending.output).refusal.has_value();
    python.is_python = python.version || ending.is_late || lacks_library;
    // What another program makes of the script would only puzzle.
    if (!python.is_python)
      python.start.reason = ending.failure ? attempt_of(ending).reason : "it is some other program";
  }
  if (attempt.end != Attempt::End::succeeded) return std::nullopt;

  Layout layout{.executable = answer.at("executable"),
                .markers = answer.at("markers").get<MarkerValues>(),
                .loader_variables = answer.at("loader_variables").get<collect::Environment>()};
  for (const auto& prefix : answer.at("prefixes")) layout.prefixes.emplace_back(prefix.get<std::string>());
  for (const auto& folder : answer.at("path")) layout.path.emplace_back(folder.get<std::string>());
  for (const auto& item : answer.at("locations").items())
    layout.locations[item.key()] = item.value().get<std::string>();
  python.version = Version::parse(layout.markers["python_full_version"]);
  python.implementation = layout.markers["platform_python_implementation"];
  python.is_free_threaded = answer.at("free_threaded");
  return layout;
}

Attempt Interpreter::try_import(const std::string& module) const {
  return answer_in(inspect({"import", module})).first;
}

LibraryAnswer Interpreter::ask_library(const std::string& path, const std::vector<std::string>& functions,
                                       const collect::Environment& changes) const {
  std::vector<std::string> task{"library", path};
  task.insert(task.end(), functions.begin(), functions.end());
  const auto [attempt, answer] = answer_in(inspect(task, changes));
  return {attempt, answer.get<std::map<std::string, int>>()};
}

}  // namespace oomcast::doctor
