#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/model_work.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "present/json.hpp"
#include "present/model_text.hpp"
#include "store/profile_shelf.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag force{"--force", "", "Promote it without comparing"};

int list_models(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  Inventory inventory{.models = monitor::Models(home_folder()).list()};
  for (const auto& path : store::ProfileShelf(home_folder()).list()) {
    try {
      inventory.profiles.push_back({store::ProfileShelf::read(path), printable(path.string())});
    } catch (const UserError& error) {
      remark(error.what());
    }
  }
  json.deliver(present::inventory_json(inventory), present::inventory_text(inventory));
  return exit_code::done;
}

bool is_no_worse(const monitor::Models& models, const forecast::SharedModel& model) {
  if (models.shelf().roles().worse == model->id) {
    print("It lost the comparison when it was tuned.\n");
    return false;
  }
  auto runs = monitor::learnable_runs(home_folder(), remark);
  std::erase_if(runs, std::not_fn(monitor::is_held_back));
  return wins_all(show_contests(models, model, monitor::read_runs(runs, remark).held_back, learn::usable_processors()));
}

int promote_model(const Arguments& arguments) {
  const monitor::Models models(home_folder());
  const auto model = models.find(arguments.operands.empty() ? "candidate" : arguments.operands.front());
  if (!arguments.has(force) && !is_no_worse(models, model)) {
    throw UserError(
        fmt::format("model {} is worse than the active one, and is not promoted; --force overrules this", model->id));
  }
  promote_and_say(models, *model);
  return exit_code::done;
}

int roll_back(const Arguments& /*arguments*/) {
  print(fmt::format("Model {} is active again.\n", monitor::Models(home_folder()).roll_back()));
  return exit_code::done;
}

std::vector<Command> model_actions() {
  return {{.name = "model list",
           .summary = "List the models and the job profiles",
           .flags = {flag::json, flag::config},
           .examples = "  oomcast model list\n",
           .run = list_models},
          model_eval_command(),
          model_train_command(),
          model_tune_command(),
          {.name = "model promote",
           .summary = "Make the candidate, or another model, active if it is no worse",
           .operands = Operands::optional,
           .operand_usage = "[MODEL]",
           .flags = {force, flag::config},
           .examples = "  oomcast model promote\n"
                       "  oomcast model promote cluster.safetensors\n",
           .run = promote_model},
          {.name = "model rollback",
           .summary = "Go back to the model that was active before the last promotion",
           .flags = {flag::config},
           .examples = "  oomcast model rollback\n",
           .run = roll_back}};
}

}  // namespace

Command model_command() {
  return {.name = "model",
          .summary = "Score, train and choose the learned forecaster",
          .examples =
              "  oomcast model eval logs/\n"
              "  oomcast model tune && oomcast model promote\n"
              "  oomcast model train --help\n",
          .actions = model_actions};
}

}  // namespace oomcast::cli
