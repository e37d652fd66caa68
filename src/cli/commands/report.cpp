#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "diagnose/comparison.hpp"
#include "report/exports.hpp"
#include "report/html/page.hpp"
#include "report/json/json.hpp"
#include "report/text/comparison_text.hpp"
#include "report/text/report_text.hpp"
#include "report/words/findings.hpp"
#include "run/replay.hpp"
#include "store/recording/reader.hpp"
#include "store/recording_store.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag folded_flag{"--folded", "PATH",
                           "Write the growth as folded stacks, for a flame graph; - is standard output"};
constexpr Flag markdown_flag{.name = "--markdown",
                             .value = "[PATH]",
                             .help = "Print or write the report for an issue tracker",
                             .may_be_bare = true};
constexpr Flag csv_flag{.name = "--csv", .value = "[PATH]", .help = "Print or write every sample", .may_be_bare = true};

/// A run's id begins with a date, and has no dot or slash as a file's name would.
bool begins_as_id(std::string_view word) {
  constexpr std::size_t date_digits = 8;
  return word.size() >= date_digits && word.find_first_not_of("0123456789") >= date_digits &&
         word.find_first_of("./") == std::string_view::npos;
}

/// In `report --csv 20260314-0930`, the user means the run, and not a file of that name.
Arguments with_run_as_operand(Arguments arguments, const store::RecordingStore& catalog) {
  for (const Flag& flag : {markdown_flag, csv_flag}) {
    const std::string word = arguments.value(flag).value_or("-");
    if (!arguments.operands.empty() || word == "-" || word.empty()) continue;
    const auto is_meant = [&](const std::filesystem::path& path) { return contains(path.stem().native(), word); };
    if (!begins_as_id(word) && !store::looks_like_recording(word) && std::ranges::none_of(catalog.list(), is_meant))
      continue;
    arguments.operands.push_back(word);
    arguments.flags[flag.name] = {"-"};
  }
  return arguments;
}

std::string samples_csv(const std::filesystem::path& path) {
  std::string text(report::csv_header);
  store::read_samples(path, [&](const Reading& reading, double /*share*/) { text += report::csv_row(reading); });
  return text;
}

/// `--fail-on-leak` accepts no excuse from a profile, so a run that had one is judged again without it.
int status_of_recorded(const Arguments& arguments, const std::filesystem::path& path, const Report& recorded) {
  if (!arguments.has(flag::fail_on_leak) || !recorded.has_excused_growth())
    return verdict_status(arguments, recorded.verdict());
  run::Settings settings = configured_settings(arguments);
  run::adopt_recorded_setup(path, settings);
  run::load_models_and_profile(settings, std::nullopt);
  const Verdict verdict = run::replay(path, {.forecast = settings.forecast}, [](double /*share*/) {}).verdict();
  if (verdict == Verdict::leak) remark("without its profile, the run leaks");
  return verdict_status(arguments, verdict);
}

int report(const Arguments& given) {
  const store::RecordingStore catalog(home_folder());
  const Arguments arguments = with_run_as_operand(given, catalog);
  const ReportFiles files(arguments);
  const OutputFile folded(arguments, folded_flag);
  const OutputFile markdown(arguments, markdown_flag);
  const OutputFile csv(arguments, csv_flag);
  const auto outputs = {&files.json, &files.html, &folded, &markdown, &csv};
  OutputFile::keep_apart(outputs);
  const auto path = catalog.find(arguments.operands.empty() ? std::nullopt : std::optional(arguments.operands.front()));
  for (const OutputFile* const output : outputs) output->protect(path);

  const bool prints_text = std::ranges::none_of(outputs, &OutputFile::takes_standard_output);
  const bool draws = prints_text || files.html.is_wanted() || markdown.is_wanted();
  const Report recorded = draws ? store::read_with_curves(path) : store::read_recording(path);
  folded.write(report::folded_stacks(recorded.findings));
  if (folded.is_wanted() && recorded.findings.empty()) remark("this run has no findings, so there are no stacks");
  if (markdown.is_wanted()) markdown.write(report::report_markdown(recorded, language_of(arguments)));
  if (csv.is_wanted()) csv.write(samples_csv(path));
  files.write(recorded);
  if (prints_text) print(report::report_text(recorded, Style::of(STDOUT_FILENO)));
  return status_of_recorded(arguments, path, recorded);
}

constexpr Flag fail_if_second_leaks{flag::fail_on_leak.name, "", "Exit 3 if the second run leaks"};

std::pair<std::filesystem::path, std::filesystem::path> runs_to_compare(const std::vector<std::string>& names) {
  const store::RecordingStore catalog(home_folder());
  if (names.size() == 2) return {catalog.find(names[0]), catalog.find(names[1])};
  if (!names.empty())
    throw UserError("compare: name two runs, before and after, or none for the last two; `oomcast runs` lists them");
  const auto paths = catalog.list();
  if (paths.size() < 2)
    throw UserError("compare: this needs two recordings; make each with: oomcast run -- python train.py");
  return {paths[paths.size() - 2], paths.back()};
}

int compare(const Arguments& arguments) {
  const ReportFiles files(arguments);
  const auto [before, after] = runs_to_compare(arguments.operands);
  const Comparison comparison = diagnose::compare(store::read_with_curves(before), store::read_with_curves(after));
  if (std::error_code ignored; std::filesystem::equivalent(before, after, ignored))
    remark("both names are of the same run");
  files.json.write(report::comparison_json(comparison));
  if (files.html.is_wanted()) files.html.write(report::offline_html(report::view_json(comparison), files.language));
  if (!files.take_standard_output()) print(report::comparison_text(comparison, Style::of(STDOUT_FILENO)));
  return status_of_recorded(arguments, after, comparison.after.report);
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Report on a recorded run; by default the last",
          .operands = Operands::optional,
          .operand_usage = "[RUN]",
          .flags = {flag::html, markdown_flag, csv_flag, flag::json, folded_flag, flag::language, flag::fail_on_leak,
                    flag::config},
          .examples =
              "  oomcast report\n"
              "  oomcast report 20260314-0930    # any part of an id that fits one run, or a file\n"
              "  oomcast report --html report.html\n"
              "  oomcast report --markdown > issue.md\n"
              "  oomcast report --json - | jq '.resources[0].verdict'\n"
              "  oomcast report --folded - | flamegraph.pl > growth.svg\n",
          .run = report};
}

Command compare_command() {
  return {.name = "compare",
          .summary = "Put two recorded runs side by side, and say whether a fix worked",
          .operands = Operands::any,
          .operand_usage = "[BEFORE AFTER]",
          .flags = {flag::html, flag::json, flag::language, fail_if_second_leaks, flag::config},
          .examples =
              "  oomcast compare                 # the last two runs\n"
              "  oomcast compare 20260314-0930 20260314-1105 --html fix.html\n",
          .run = compare};
}

}  // namespace oomcast::cli
