#include "diagnose/host/reconcile.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "data/evidence.hpp"
#include "diagnose/host/accounts.hpp"

namespace oomcast::diagnose {
namespace {

/// A count must rise by this much over the window to be a pile-up.
constexpr double fewest_piled_processes = 2.5;
constexpr double fewest_piled_threads = 4;

/// A suspect with less of the growth is not worth a line, and may be sampling noise.
constexpr double least_share = 0.04;
constexpr std::size_t most_suspects = 8;

/// Growth that no site explains is put down to new threads up to this much each: the usual limit of a stack.
constexpr Bytes most_unseen_per_thread = 8_MiB;

constexpr double most_modest_claim = 1.5;
constexpr double least_share_of_heap = 0.25;

/// Under a sawtooth, the window's slope is less sure than the forecaster's, and is believed only down to this share.
constexpr double least_of_forecast = 0.5;

double rise_of(const Window& window, Account number) {
  return window.sustained(window.of(number)) * window.span().count();
}

/// What the processes grow by together, less what those that have long been there still do: the workers of a pool that
/// is filling may leak as well.
double growth_by_newcomers(const Window& window) {
  constexpr std::size_t last = Course::blocks - 1;
  double still_growing = 0;
  for (const auto& [number, course] : window.courses) {
    if (account::pid_in(number) && course.means[last - 2] > 0 && course.means[last] > 0)
      still_growing += (course.means[last] - course.means[last - 1]) / (window.times[last] - window.times[last - 1]);
  }
  return window.sustained(window.of(account::in_processes)) - std::max(0.0, still_growing);
}

double total_of(const std::vector<Suspect>& suspects) {
  double total = 0;
  for (const Suspect& suspect : suspects) total += suspect.rate;
  return total;
}

/// Scales the suspects' rates to a sum of `granted`. One that alone asks for far more is mostly memory that is never
/// touched, and gets only what the others leave.
void share_out(std::vector<Suspect>& suspects, double granted) {
  const auto is_modest = [&](const Suspect& suspect) { return suspect.rate <= most_modest_claim * granted; };
  double modest = 0;
  double greedy = 0;
  for (const Suspect& suspect : suspects) (is_modest(suspect) ? modest : greedy) += suspect.rate;
  const double for_modest = greedy > 0 ? std::min(modest, granted) : granted;
  for (Suspect& suspect : suspects) {
    if (suspect.rate > 0) suspect.rate *= is_modest(suspect) ? for_modest / modest : (granted - for_modest) / greedy;
  }
}

/// Takes the suspects of `cause` out of `suspects`, as one.
Suspect take_all(std::vector<Suspect>& suspects, Cause cause) {
  Suspect all{.cause = cause};
  for (const Suspect& suspect : suspects) {
    if (suspect.cause != cause) continue;
    all.rate += suspect.rate;
    all.parts.insert(all.parts.end(), suspect.parts.begin(), suspect.parts.end());
  }
  std::erase_if(suspects, [&](const Suspect& suspect) { return suspect.cause == cause; });
  return all;
}

/// Blocks that stay leave holes between them, often as large as themselves, and the cure is to free the blocks. So if
/// they are a good part of the heap's growth, the holes are theirs. Returns the rate of holes that are nobody's.
double charge_holes(std::vector<Suspect>& suspects, double holes) {
  double blocks = 0;
  for (const Suspect& suspect : suspects) blocks += suspect.rate * suspect.heap_share;
  if (blocks <= least_share_of_heap * (blocks + holes)) return holes;
  for (Suspect& suspect : suspects) suspect.rate += holes * suspect.rate * suspect.heap_share / blocks;
  return 0;
}

}  // namespace

bool threads_pile_up(const Window& window) { return rise_of(window, account::most_threads) >= fewest_piled_threads; }

std::vector<Suspect> reconcile(const Window& window, std::vector<Suspect> suspects, BytesPerSecond growth) {
  const double whole =
      std::clamp(window.typical(window.of(account::used)), least_of_forecast * growth.count(), growth.count());
  double rest = whole;
  const auto claim = [&](double rate) {
    const double granted = std::clamp(rate, 0.0, rest);
    rest -= granted;
    return granted;
  };

  // The kernel's own figures come first. The probe only says where shared memory was mapped, if it saw enough of it.
  Suspect shared = take_all(suspects, Cause::shared_memory);
  const double mapped = std::exchange(shared.rate, claim(window.sustained(window.of(account::shared))));
  if (mapped < shared.rate / 2) shared.parts.clear();
  const bool processes_pile_up = rise_of(window, account::processes) >= fewest_piled_processes;
  const Suspect piled{Cause::process_pileup, processes_pile_up ? claim(growth_by_newcomers(window)) : 0};

  // Sites count what was asked for, whether it was touched or not, and also what the causes above have claimed. So
  // they are scaled down to what is left; and up, if no more is left than sampling can miss.
  const double missed = 2 * std::sqrt(total_of(suspects) * sample_weight.count() / window.span().count());
  suspects.push_back({Cause::copy_on_write, window.sustained(window.of(account::copied))});
  const double asked = total_of(suspects);
  if (asked > 0) share_out(suspects, claim(rest - asked <= missed ? rest : asked));

  // Threads' stacks are mapped out of the probe's sight.
  Suspect threads = take_all(suspects, Cause::thread_pileup);
  if (threads_pile_up(window))
    threads.rate += claim(window.sustained(window.of(account::most_threads)) * most_unseen_per_thread.count());

  // What the heap grows by with no block to show for it is holes.
  const double heap = window.sustained(window.of(account::probed_heap));
  const Suspect holes{Cause::fragmentation, charge_holes(suspects, heap >= rest / 2 ? claim(heap) : 0)};
  suspects.insert(suspects.end(), {shared, piled, threads, holes});

  std::ranges::sort(suspects, std::greater(), &Suspect::rate);
  while (!suspects.empty() && (suspects.size() > most_suspects || suspects.back().rate < least_share * whole)) {
    rest += suspects.back().rate;
    suspects.pop_back();
  }
  if (rest >= least_share * whole) suspects.push_back({Cause::unattributed, rest});
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::rate);
  for (Suspect& suspect : suspects) suspect.rate *= growth.count() / whole;
  return suspects;
}

}  // namespace oomcast::diagnose
