#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/model_work.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "core/unit_text.hpp"
#include "learn/hindsight.hpp"
#include "monitor/tuning.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag then_promote{monitor::promote_flag, "", "Promote the result if it is no worse, on held-back runs too"};
constexpr Flag when_due{monitor::when_due_flag, "", "Use one processor, and only after five new runs"};
constexpr Flag tuning_steps{"--steps", "N", "Batches of 192 examples to learn from (default 1000)"};

int tune_model(const Arguments& arguments) {
  if (arguments.has(when_due) && !arguments.operands.empty())
    throw UserError(fmt::format("{} goes by the recorded runs; leave it out to tune on files", when_due.name));
  const std::size_t steps = steps_of(arguments, tuning_steps, monitor::usual_tuning_steps);
  const std::size_t threads = arguments.has(when_due) ? 1 : learn::usable_processors();
  monitor::yield_to_jobs();
  const monitor::Models models(home_folder());
  const Descriptor lock = models.shelf().lock_for_tuning();
  if (!lock) throw UserError("another tuning is under way; try again when it is done");

  const auto runs =
      arguments.operands.empty() ? monitor::learnable_runs(home_folder(), remark) : std::vector<std::string>();
  if (arguments.has(when_due) && !monitor::is_tuning_due(runs, models.shelf().roles().tuned_through)) {
    print("No tuning is due.\n");
    return exit_code::done;
  }
  const auto traces = runs.empty() ? named_traces(arguments) : monitor::read_runs(runs, remark);
  if (traces.for_training.empty()) {
    throw UserError(fmt::format("there is no run to learn from; it takes {} or more, and one in four is held back",
                                format_duration(learn::shortest_trace)));
  }
  const auto active = models.find("active");
  const auto candidate =
      models.make_candidate(monitor::tune(*active, traces.for_training, steps, ShownWork("tuning", threads).effort()));
  if (auto roles = models.shelf().roles(); !runs.empty()) {
    roles.tuned_through = std::filesystem::path(runs.back()).stem();
    models.shelf().set_roles(roles);
  }
  print(fmt::format("Model {} is the candidate: {}.\n", candidate->id, candidate->origin));

  const auto contests = show_contests(models, candidate, traces.held_back, threads);
  // `promote` will not have these logs to judge by.
  if (auto roles = models.shelf().roles(); !wins_all(contests)) {
    roles.worse = candidate->id;
    models.shelf().set_roles(roles);
  }
  if (arguments.has(then_promote) && contests.size() > 1 && wins_all(contests)) {
    promote_and_say(models, *candidate);
  } else {
    print("It runs in the shadow of the active model, and alerts no one.\n");
  }
  return exit_code::done;
}

}  // namespace

Command model_tune_command() {
  return {.name = "model tune",
          .summary = "Fine-tune the active model on your finished runs, at the lowest priority",
          .operands = Operands::any,
          .operand_usage = "[LOG, RECORDING or FOLDER]...",
          .flags = {then_promote, when_due, flag::kind, tuning_steps, flag::config},
          .examples =
              "  oomcast model tune               # on the recorded runs\n"
              "  oomcast model tune --promote logs/\n",
          .run = tune_model};
}

}  // namespace oomcast::cli
