#include "cli/model_work.hpp"

#include <fmt/format.h>

#include <limits>

#include "cli/options.hpp"
#include "cli/values.hpp"
#include "core/error.hpp"
#include "core/unit_text.hpp"
#include "learn/evaluation.hpp"
#include "learn/hindsight.hpp"
#include "present/model_text.hpp"

namespace oomcast::cli {

ShownWork::ShownWork(std::string label, std::size_t threads)
    : bar_(STDERR_FILENO, std::move(label)), threads_(threads) {}

learn::Effort ShownWork::effort() {
  return {threads_, [this](double share) { bar_.update(share); }};
}

std::uint64_t seed_of(const Arguments& arguments) {
  return read_count(flag::seed.name, arguments.value(flag::seed).value_or("1"), 0,
                    std::numeric_limits<std::uint32_t>::max());
}

std::size_t steps_of(const Arguments& arguments, const Flag& flag, std::size_t usual) {
  constexpr std::size_t most_steps = 10'000'000;
  const auto text = arguments.value(flag);
  return text ? read_count(flag.name, *text, 1, most_steps) : usual;
}

monitor::Traces named_traces(const Arguments& arguments, const OutputFile* output) {
  ingest::LogOptions options;
  if (const auto text = arguments.value(flag::kind)) options.kind = read_kind(flag::kind.name, *text);
  auto traces = monitor::read_traces(arguments.operands, options, remark);
  if (output != nullptr) {
    for (const auto& file : traces.files) output->protect(file);
  }
  if (!arguments.operands.empty() && traces.for_training.empty() && traces.held_back.empty()) {
    throw UserError(fmt::format("found no usable trace; name logs or recordings of {} or more, or folders of them",
                                format_duration(learn::shortest_trace)));
  }
  return traces;
}

std::vector<Contest> show_contests(const monitor::Models& models, const forecast::SharedModel& candidate,
                                   std::span<const learn::Trace> held_back, std::size_t threads) {
  forecast::SharedModel active;
  try {
    active = models.find("active");
  } catch (const UserError& error) {
    remark(fmt::format("the rules stand in for the active model: {}", error.what()));
  }
  auto contests = learn::hold_contests(active, candidate, held_back, ShownWork("comparing", threads).effort());
  print(present::contests_text(contests));
  if (contests.size() == 1) print("No held-back run is long enough to judge by.\n");
  return contests;
}

void promote_and_say(const monitor::Models& models, const forecast::Model& model) {
  models.promote(model);
  print(fmt::format("Model {} is active for jobs that start from now on. `oomcast model rollback` undoes this.\n",
                    model.id));
}

}  // namespace oomcast::cli
