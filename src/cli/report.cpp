#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/options.hpp"
#include "cli/report_files.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "present/finding_text.hpp"
#include "present/markdown.hpp"
#include "present/report_text.hpp"
#include "present/series_csv.hpp"
#include "store/catalog.hpp"
#include "store/recording_reader.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag folded_flag{"--folded", "PATH",
                           "Write the growth as folded stacks, for a flame graph; - is standard output"};
constexpr Flag markdown_flag{.name = "--markdown",
                             .value = "[PATH]",
                             .help = "Print or write the report for an issue tracker",
                             .may_be_bare = true};
constexpr Flag csv_flag{.name = "--csv", .value = "[PATH]", .help = "Print or write every sample", .may_be_bare = true};

/// With a date, and with nothing that marks a file.
bool begins_as_id(std::string_view word) {
  constexpr std::size_t date_digits = 8;
  return word.size() >= date_digits && word.find_first_not_of("0123456789") >= date_digits &&
         word.find_first_of("./") == std::string_view::npos;
}

/// In `report --csv 20260314-0930`, the user surely means the run, and not a file of that name.
Arguments with_run_as_operand(Arguments arguments, const store::Catalog& catalog) {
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
  std::string text(present::csv_header);
  store::read_samples(path, [&](const Reading& reading, double /*share*/) { text += present::csv_row(reading); });
  return text;
}

int report(const Arguments& given) {
  const store::Catalog catalog(home_folder());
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
  folded.write(present::folded_stacks(recorded.findings));
  if (folded.is_wanted() && recorded.findings.empty()) remark("this run has no findings, so there are no stacks");
  if (markdown.is_wanted()) markdown.write(present::report_markdown(recorded, language_of(arguments)));
  if (csv.is_wanted()) csv.write(samples_csv(path));
  files.write(recorded);
  if (prints_text) print(present::report_text(recorded, present::Style::of(STDOUT_FILENO)));
  return verdict_status(arguments, recorded.verdict());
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

}  // namespace oomcast::cli
