#include "cli/command.hpp"
#include "cli/options.hpp"
#include "cli/report_files.hpp"
#include "core/error.hpp"
#include "diagnose/comparer.hpp"
#include "present/comparison_text.hpp"
#include "present/json.hpp"
#include "present/page/html.hpp"
#include "present/page/view_json.hpp"
#include "store/catalog.hpp"
#include "store/recording_reader.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag fail_if_second_leaks{flag::fail_on_leak.name, "", "Exit 3 if the second run leaks"};

std::pair<std::filesystem::path, std::filesystem::path> runs_to_compare(const std::vector<std::string>& names) {
  const store::Catalog catalog(home_folder());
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
  files.json.write(present::comparison_json(comparison));
  if (files.html.is_wanted()) files.html.write(present::offline_html(present::view_json(comparison), files.language));
  if (!files.take_standard_output()) print(present::comparison_text(comparison, present::Style::of(STDOUT_FILENO)));
  return verdict_status(arguments, comparison.after.report.verdict());
}

}  // namespace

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
