#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/model_work.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/values.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "forecast/model/kernels.hpp"
#include "forecast/model/model_file.hpp"
#include "learn/trainer.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag model_output{"--output", "FILE", "Write the model there, instead of making it the candidate"};
constexpr Flag training_steps{"--steps", "N", "Batches of 192 examples to learn from (default 60000)"};
constexpr Flag hidden_width{"--hidden", "N", "Width of the ConvLSTMs (default 16)"};
constexpr Flag dense_width{"--dense", "N", "Width of the dense layers (default 128)"};
constexpr Flag curvature{"--curvature", "WEIGHT", "Of the error in second differences (default 0.3)"};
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
  if (!text) return learn::usual_curvature_weight;
  const float weight = to_number<float>(*text).value_or(-1);
  if (weight < 0 || weight > most_curvature)
    throw UserError(fmt::format("{}: {} is not a number from 0 to {}", curvature.name, excerpt(*text), most_curvature));
  return weight;
}

int train_model(const Arguments& arguments) {
  const OutputFile output(arguments, model_output);
  const monitor::Models models(home_folder());
  const forecast::Widths widths{.hidden = width_of(arguments, hidden_width, forecast::Widths().hidden),
                                .dense = width_of(arguments, dense_width, forecast::Widths().dense)};
  learn::Training training{.seed = seed_of(arguments),
                           .steps = steps_of(arguments, training_steps, learn::Training().steps),
                           .curvature_weight = curvature_of(arguments)};
  // A folder that cannot take the result is better found before the work.
  if (!arguments.has(model_output)) models.shelf().set_roles(models.shelf().roles());
  auto named = named_traces(arguments, &output);
  // A candidate may come to be judged by the held-back runs.
  if (!arguments.has(model_output) && !named.for_training.empty()) named.held_back.clear();
  const auto traces = std::move(named).all();
  training.own_traces = traces;

  auto [model, loss] =
      learn::train(learn::random_weights(widths, training.seed), training, ShownWork("training").effort());
  model.origin = fmt::format("trained for {} steps from seed {} on generated traces{}", training.steps, training.seed,
                             traces.empty() ? "" : fmt::format(" and {} others", traces.size()));
  std::string text =
      fmt::format("{} weights were {}; the loss is {:.3f}.\n", model.weights.values.size(), model.origin, loss);
  if (!arguments.has(model_output)) {
    text += fmt::format(
        "Model {} is the candidate. It runs in the shadow of the active one until `oomcast model promote`.\n",
        models.make_candidate(model)->id);
  }
  output.deliver(forecast::encode_model(model), text);
  return exit_code::done;
}

}  // namespace

Command model_train_command() {
  return {.name = "model train",
          .summary = "Train a new model on generated traces, and on any that you name",
          .operands = Operands::any,
          .operand_usage = "[LOG, RECORDING or FOLDER]...",
          .flags = {model_output, flag::kind, training_steps, flag::seed, hidden_width, dense_width, curvature,
                    flag::config},
          .examples =
              "  oomcast model train logs/\n"
              "  oomcast model train --output default.safetensors    # makes the built-in model\n",
          .run = train_model};
}

}  // namespace oomcast::cli
