#include "cli/command.hpp"
#include "cli/model_work.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/values.hpp"
#include "core/error.hpp"
#include "learn/evaluation.hpp"
#include "present/json.hpp"
#include "present/model_text.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag case_count{"--cases", "N", "How many traces to generate, if none is named (default 1000)"};
constexpr std::size_t most_cases = 1'000'000;

int evaluate_model(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  const std::size_t count = read_count(case_count.name, arguments.value(case_count).value_or("1000"), 2, most_cases);
  const std::uint64_t seed = seed_of(arguments);
  const auto model = monitor::Models(home_folder()).find(arguments.value(flag::model).value_or("active"));
  const auto traces = named_traces(arguments, &json).all();

  const auto cases = traces.empty() ? learn::generated_cases(count, seed) : learn::cases_from(traces, seed);
  Evaluation evaluation = learn::evaluate(model, cases, ShownWork("scoring").effort());
  if (const Score& score = evaluation.scores.front(); score.leaks + score.healthy == 0)
    throw UserError("the traces are too short to score by; a leak needs 40 min, and a false alert 100 min");
  evaluation.traces = static_cast<int>(traces.size());
  json.deliver(present::evaluation_json(evaluation), present::evaluation_text(evaluation));
  return exit_code::done;
}

}  // namespace

Command model_eval_command() {
  return {.name = "model eval",
          .summary = "Score a model beside the rules, a 90% threshold and predict_linear",
          .operands = Operands::any,
          .operand_usage = "[LOG, RECORDING or FOLDER]...",
          .flags = {flag::model, flag::kind, flag::seed, case_count, flag::json, flag::config},
          .examples =
              "  oomcast model eval                # on generated traces\n"
              "  oomcast model eval logs/          # on yours, as they are and with leaks added\n"
              "  oomcast model eval --model candidate ~/.local/state/oomcast/runs\n",
          .run = evaluate_model};
}

}  // namespace oomcast::cli
