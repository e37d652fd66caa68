#include <fmt/format.h>

#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/config/values.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "forecast/model/kernels.hpp"
#include "forecast/model/model_file.hpp"
#include "report/json/json.hpp"
#include "report/text/console.hpp"
#include "report/text/model_text.hpp"
#include "store/model_store.hpp"
#include "store/profile_store.hpp"
#include "training/evaluation.hpp"
#include "training/parallel.hpp"
#include "training/trace.hpp"
#include "training/trace_files.hpp"
#include "training/trainer.hpp"
#include "training/tuning.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag force{"--force", "", "Promote the model without comparing it"};
constexpr Flag seed_flag{"--seed", "N", "The seed of all random numbers (default 1)"};

/// Shows a progress bar for long work.
class WorkProgress {
 public:
  explicit WorkProgress(std::string label, std::size_t threads = training::usable_processors())
      : bar_(STDERR_FILENO, std::move(label)), threads_(threads) {}

  [[nodiscard]] training::Execution execution() {
    return {threads_, [this](double share) { bar_.update(share); }};
  }

 private:
  report::ProgressBar bar_;
  std::size_t threads_;
};

std::uint64_t seed_of(const Arguments& arguments) {
  return read_count(seed_flag.name, arguments.value(seed_flag).value_or("1"), 0,
                    std::numeric_limits<std::uint32_t>::max());
}

std::size_t steps_of(const Arguments& arguments, const Flag& flag, std::size_t usual) {
  constexpr std::size_t most_steps = 10'000'000;
  const auto text = arguments.value(flag);
  return text ? read_count(flag.name, *text, 1, most_steps) : usual;
}

/// The traces in the files that the operands name. Throws `UserError` if there are operands but no traces, or if
/// `output` is one of those files.
training::Traces named_traces(const Arguments& arguments, const OutputFile* output = nullptr) {
  auto traces = training::read_traces(arguments.operands, log_options(arguments), remark);
  if (output != nullptr) {
    for (const auto& file : traces.files) output->protect(file);
  }
  if (!arguments.operands.empty() && traces.for_training.empty() && traces.held_back.empty()) {
    throw UserError(fmt::format("found no usable trace; name logs or recordings of {} or more, or folders of them",
                                format_duration(training::shortest_trace)));
  }
  return traces;
}

/// Compares `candidate` with the active model, and prints the result.
std::vector<ModelComparison> compare_with_active(const store::ModelStore& models,
                                                 const forecast::SharedModel& candidate,
                                                 std::span<const training::Trace> held_back, std::size_t threads) {
  forecast::SharedModel active;
  try {
    active = models.find("active");
  } catch (const UserError& error) {
    remark(fmt::format("comparing with the rules, since the active model cannot be used: {}", error.what()));
  }
  auto comparisons =
      training::compare_models(active, candidate, held_back, WorkProgress("comparing", threads).execution());
  print(report::comparisons_text(comparisons));
  if (comparisons.size() == 1) print("No held-back run is long enough for a comparison.\n");
  return comparisons;
}

void promote_and_print(const store::ModelStore& models, const forecast::Model& model) {
  models.promote(model);
  print(fmt::format("Model {} is active for jobs that start from now on. `oomcast model rollback` undoes this.\n",
                    model.id));
}

int list_models(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  ModelInventory inventory{.models = store::ModelStore(home_folder()).list()};
  for (const auto& path : store::ProfileStore(home_folder()).list()) {
    try {
      inventory.profiles.push_back({store::ProfileStore::read(path), printable(path.string())});
    } catch (const UserError& error) {
      remark(error.what());
    }
  }
  json.deliver(report::inventory_json(inventory), report::inventory_text(inventory));
  return exit_code::done;
}

bool is_no_worse(const store::ModelStore& models, const forecast::SharedModel& model) {
  if (models.roles().worse == model->id) {
    print("It lost the comparison when it was tuned.\n");
    return false;
  }
  auto runs = training::learnable_runs(home_folder(), remark);
  std::erase_if(runs, std::not_fn(training::is_held_back));
  return is_no_worse_on_all(
      compare_with_active(models, model, training::read_runs(runs, remark).held_back, training::usable_processors()));
}

int promote_model(const Arguments& arguments) {
  const store::ModelStore models(home_folder());
  const auto model = models.find(arguments.operands.empty() ? "candidate" : arguments.operands.front());
  if (!arguments.has(force) && !is_no_worse(models, model)) {
    throw UserError(fmt::format(
        "model {} is worse than the active one, and is not promoted; pass --force to promote it anyway", model->id));
  }
  promote_and_print(models, *model);
  return exit_code::done;
}

int roll_back(const Arguments& /*arguments*/) {
  print(fmt::format("Model {} is active again.\n", store::ModelStore(home_folder()).roll_back()));
  return exit_code::done;
}

constexpr Flag case_count{"--cases", "N", "How many traces to generate, if none is named (default 1000)"};
constexpr std::size_t most_cases = 1'000'000;

int evaluate_model(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  const std::size_t count = read_count(case_count.name, arguments.value(case_count).value_or("1000"), 2, most_cases);
  const std::uint64_t seed = seed_of(arguments);
  const auto model = store::ModelStore(home_folder()).find(arguments.value(flag::model).value_or("active"));
  const auto traces = named_traces(arguments, &json).all();

  const auto cases = traces.empty() ? training::generated_cases(count, seed) : training::cases_from(traces, seed);
  Evaluation evaluation = training::evaluate(model, cases, WorkProgress("scoring").execution());
  if (const Score& score = evaluation.scores.front(); score.leaks + score.healthy == 0)
    throw UserError("the traces are too short to score; scoring needs 40 min for leaks and 100 min for false alerts");
  evaluation.traces = static_cast<int>(traces.size());
  json.deliver(report::evaluation_json(evaluation), report::evaluation_text(evaluation));
  return exit_code::done;
}

constexpr Flag model_output{"--output", "FILE", "Write the model there, instead of making it the candidate"};
constexpr Flag training_steps{"--steps", "N", "Batches of 192 examples to learn from (default 60000)"};
constexpr Flag hidden_width{"--hidden", "N", "Width of the ConvLSTMs (default 16)"};
constexpr Flag dense_width{"--dense", "N", "Width of the dense layers (default 128)"};
constexpr Flag curvature{"--curvature", "WEIGHT", "The weight of the error in second differences (default 0.3)"};
constexpr float most_curvature = 100;

std::size_t width_of(const Arguments& arguments, const Flag& flag, std::size_t usual) {
  const auto text = arguments.value(flag);
  const std::size_t width =
      text ? read_count(flag.name, *text, forecast::widest_vector, forecast::widest_layer) : usual;
  if (width % forecast::widest_vector != 0)
    throw UserError(fmt::format("{}: {} is not a multiple of {}", flag.name, width, forecast::widest_vector));
  return width;
}

float curvature_of(const Arguments& arguments) {
  const auto text = arguments.value(curvature);
  if (!text) return training::usual_curvature_weight;
  const float weight = to_number<float>(*text).value_or(-1);
  if (weight < 0 || weight > most_curvature)
    throw UserError(fmt::format("{}: {} is not a number from 0 to {}", curvature.name, excerpt(*text), most_curvature));
  return weight;
}

int train_model(const Arguments& arguments) {
  const OutputFile output(arguments, model_output);
  const store::ModelStore models(home_folder());
  const forecast::Widths widths{.hidden = width_of(arguments, hidden_width, forecast::Widths().hidden),
                                .dense = width_of(arguments, dense_width, forecast::Widths().dense)};
  training::Training training{.seed = seed_of(arguments),
                              .steps = steps_of(arguments, training_steps, training::Training().steps),
                              .curvature_weight = curvature_of(arguments)};
  // Find out before the long work whether the result can be saved.
  if (!arguments.has(model_output)) models.set_roles(models.roles());
  auto named = named_traces(arguments, &output);
  // The held-back runs may be used later to judge the candidate, so it must not learn from them.
  if (!arguments.has(model_output) && !named.for_training.empty()) named.held_back.clear();
  const auto traces = std::move(named).all();
  training.own_traces = traces;

  auto [model, loss] =
      training::train(training::random_weights(widths, training.seed), training, WorkProgress("training").execution());
  model.origin = fmt::format("trained for {} steps from seed {} on generated traces{}", training.steps, training.seed,
                             traces.empty() ? "" : fmt::format(" and {} others", traces.size()));
  std::string text =
      fmt::format("{} weights were {}; the loss is {:.3f}.\n", model.weights.values.size(), model.origin, loss);
  if (!arguments.has(model_output)) {
    text += fmt::format(
        "Model {} is the candidate. It runs in shadow mode, beside the active one, until `oomcast model promote`.\n",
        models.make_candidate(model)->id);
  }
  output.deliver(forecast::encode_model(model), text);
  return exit_code::done;
}

constexpr Flag then_promote{training::promote_flag, "", "Promote the result if it is no worse, on held-back runs too"};
constexpr Flag when_due{training::when_due_flag, "", "Use one processor, and only after five new runs"};
constexpr Flag tuning_steps{"--steps", "N", "Batches of 192 examples to learn from (default 1000)"};

int tune_model(const Arguments& arguments) {
  if (arguments.has(when_due) && !arguments.operands.empty())
    throw UserError(fmt::format("{} works only with recorded runs; leave it out to tune on files", when_due.name));
  const std::size_t steps = steps_of(arguments, tuning_steps, training::usual_tuning_steps);
  const std::size_t threads = arguments.has(when_due) ? 1 : training::usable_processors();
  training::yield_to_jobs();
  const store::ModelStore models(home_folder());
  const Descriptor lock = models.lock_for_tuning();
  if (!lock) throw UserError("another tuning is under way; try again when it is done");

  const auto runs =
      arguments.operands.empty() ? training::learnable_runs(home_folder(), remark) : std::vector<std::string>();
  if (arguments.has(when_due) && !training::is_tuning_due(runs, models.roles().tuned_through)) {
    print("No tuning is due.\n");
    return exit_code::done;
  }
  const auto traces = runs.empty() ? named_traces(arguments) : training::read_runs(runs, remark);
  if (traces.for_training.empty()) {
    throw UserError(
        fmt::format("there is no run to learn from; a run must last {} or more, and one in four is kept for testing",
                    format_duration(training::shortest_trace)));
  }
  const auto active = models.find("active");
  const auto candidate = models.make_candidate(
      training::tune(*active, traces.for_training, steps, WorkProgress("tuning", threads).execution()));
  if (auto roles = models.roles(); !runs.empty()) {
    roles.tuned_through = std::filesystem::path(runs.back()).stem();
    models.set_roles(roles);
  }
  print(fmt::format("Model {} is the candidate: {}.\n", candidate->id, candidate->origin));

  const auto comparisons = compare_with_active(models, candidate, traces.held_back, threads);
  // Remember a loss, since `promote` will not have these logs to compare on.
  if (auto roles = models.roles(); !is_no_worse_on_all(comparisons)) {
    roles.worse = candidate->id;
    models.set_roles(roles);
  }
  if (arguments.has(then_promote) && comparisons.size() > 1 && is_no_worse_on_all(comparisons)) {
    promote_and_print(models, *candidate);
  } else {
    print("It runs in shadow mode, beside the active model, and raises no alerts.\n");
  }
  return exit_code::done;
}

std::vector<Command> model_actions() {
  return {{.name = "list",
           .summary = "List the models and the job profiles",
           .flags = {flag::json, flag::config},
           .examples = "  oomcast model list\n",
           .run = list_models},
          {.name = "eval",
           .summary = "Score a model beside the rules, a 90% threshold and predict_linear",
           .operands = Operands::any,
           .operand_usage = "[LOG, RECORDING or FOLDER]...",
           .flags = {flag::model, flag::kind, log_flag::encoding, seed_flag, case_count, flag::json, flag::config},
           .examples = "  oomcast model eval                # on generated traces\n"
                       "  oomcast model eval logs/          # on yours, as they are and with leaks added\n"
                       "  oomcast model eval --model candidate ~/.local/state/oomcast/runs\n",
           .run = evaluate_model},
          {.name = "train",
           .summary = "Train a new model on generated traces, and on any that you name",
           .operands = Operands::any,
           .operand_usage = "[LOG, RECORDING or FOLDER]...",
           .flags = {model_output, flag::kind, log_flag::encoding, training_steps, seed_flag, hidden_width, dense_width,
                     curvature, flag::config},
           .examples = "  oomcast model train logs/\n"
                       "  oomcast model train --output default.safetensors    # makes the built-in model\n",
           .run = train_model},
          {.name = "tune",
           .summary = "Fine-tune the active model on your finished runs, at the lowest priority",
           .operands = Operands::any,
           .operand_usage = "[LOG, RECORDING or FOLDER]...",
           .flags = {then_promote, when_due, flag::kind, log_flag::encoding, tuning_steps, flag::config},
           .examples = "  oomcast model tune               # on the recorded runs\n"
                       "  oomcast model tune --promote logs/\n",
           .run = tune_model},
          {.name = "promote",
           .summary = "Make the candidate, or another model, active if it is no worse",
           .operands = Operands::optional,
           .operand_usage = "[MODEL]",
           .flags = {force, flag::config},
           .examples = "  oomcast model promote\n"
                       "  oomcast model promote cluster.safetensors\n",
           .run = promote_model},
          {.name = "rollback",
           .summary = "Go back to the model that was active before the last promotion",
           .flags = {flag::config},
           .examples = "  oomcast model rollback\n",
           .run = roll_back}};
}

}  // namespace

Command model_command() {
  static const std::vector<Command> actions = model_actions();
  return {.name = "model",
          .summary = "Score, train and choose the learned forecaster",
          .examples =
              "  oomcast model eval logs/\n"
              "  oomcast model tune && oomcast model promote\n"
              "  oomcast model train --help\n",
          .subcommands = actions};
}

}  // namespace oomcast::cli
