#include <fmt/format.h>

#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "explain/explainer.hpp"
#include "explain/printer.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag signatures_flag{"--signatures", "FILE", "Try this table of signatures first; may be repeated", true};

int explain_log(const Arguments& arguments) {
  const std::string& log = arguments.operands.front();
  const OutputFile json(arguments, flag::json);
  json.protect(log);
  std::vector<std::filesystem::path> tables;
  for (const std::string& table : arguments.values(signatures_flag)) tables.emplace_back(table);
  std::ranges::move(signature_files(), std::back_inserter(tables));
  for (const auto& table : tables) json.protect(table);
  const std::string encoding = log_options(arguments).encoding;
  logs::Input input = logs::Input::open(log);
  logs::require_text(input, encoding);
  const auto status = input.status();
  const Explanation explanation = explain::Explainer(explain::load_signatures(tables)).explain(std::move(input));
  if (status->encoding_problem) remark(fmt::format("{} {}", status->name, *status->encoding_problem));
  json.deliver(explain::explanation_json(explanation),
               explain::explanation_text(explanation, Style::of(STDOUT_FILENO)));
  return exit_code::done;
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .summary = "Name the root cause in a dead job's log",
          .operands = Operands::one,
          .operand_usage = "LOG",
          .flags = {signatures_flag, log_flag::encoding, flag::json},
          .examples =
              "  oomcast explain slurm-4242.out\n"
              "  kubectl logs trainer-0 --previous | oomcast explain -\n"
              "  cat train.log <(dmesg -T | tail) | oomcast explain - --json -\n",
          .run = explain_log};
}

}  // namespace oomcast::cli
