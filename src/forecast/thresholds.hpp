// Every number that the forecasters and the alert policy decide by. docs/forecasting.md and docs/model.md say how they
// fit together.
#pragma once

#include <cstddef>

#include "base/units.hpp"

namespace oomcast::forecast::threshold {

// What counts as growth.

/// Blocks in a window's `spread` (see `Trend`). Up to three steps stay below it.
inline constexpr double least_spread = 3.2;
/// A block rose if it gained this share of the average gain.
inline constexpr double rising_block = 0.3;
/// Growth seen in the typical level alone gives up this much spread: the troughs are the better witness.
inline constexpr double level_penalty = 0.8;
/// A block that took this many times the usual time holds a gap in the samples.
inline constexpr double gap_factor = 3;
/// With fewer samples the verdict is `unknown`.
inline constexpr unsigned least_samples = 8;
/// Importing a framework is a ramp of some seconds at the start of every job. `young_samples` will do instead.
inline constexpr Seconds least_time = 11s;
/// In an older series, growth must last this share of its age (at most `warm_up`), unless the limit is near.
inline constexpr double least_share_of_series = 0.25;
/// Less than this is heap noise in any process (or `least_rise_of_limit`, where the limit is tiny).
inline constexpr Bytes least_rise = 8_MiB;
inline constexpr double least_rise_of_limit = 0.02;
/// A rise must be noticeable beside what is used or, on a nearly full card, beside what is left.
inline constexpr double least_rise_of_usage = 0.01;
inline constexpr double least_rise_of_headroom = 0.1;
/// Growth this slow, with the limit this far away, is drift that no job lives to suffer from.
inline constexpr double drift_of_usage_per_hour = 0.005;
inline constexpr Seconds drift_horizon = 7 * 24h;
/// In a sawtooth, growth must outdo the usual tooth by this factor in height, or by that one in length.
inline constexpr double rise_over_tooth = 1.3;
inline constexpr double time_over_tooth = 2;
/// The usual tooth is this quantile of the series' own.
inline constexpr double sawtooth_quantile = 0.9;
/// With this many falls a series is noisy, and a ragged rise must be this multiple of their median.
inline constexpr unsigned habitual_falls = 4;
inline constexpr double rise_over_noise = 3;
/// Growth has stopped once it has been level for this many buckets more than twice its longest pause.
inline constexpr int level_buckets = 4;
/// Growth that slows so that it has less than this share of its rise to come is a cache that is nearly full.
inline constexpr double nearly_done = 0.5;

// How growth is extrapolated.

/// Recurring peaks are looked for in this many of the latest blocks.
inline constexpr unsigned peak_blocks = 4;
/// A change of rate within a window is believed once it is this many standard errors.
inline constexpr double bend_significance = 6;
/// Growth whose second half is slower than this share of its first is slowing, however ragged it is.
inline constexpr double plainly_slower = 0.3;
/// Usage that has not fallen below a level for this many samples is at that level, whatever the trend says.
inline constexpr unsigned settled_samples = 8;
/// Windows are weighted by e to the power of this times their merit when their rates are averaged.
inline constexpr double merit_sharpness = 3;
/// Each doubling of a window is worth this much spread when windows are compared.
inline constexpr double spread_per_doubling = 0.5;
/// The limit itself is taken to be falling (a neighbour grows too) at this spread.
inline constexpr double falling_limit_spread = 5.5;
/// No rate is known better than this, as a share of itself, however straight the line has been.
inline constexpr double least_rate_error = 0.2;

// When growth has earned a warning.

/// Nothing is raised while the last block gained less than this share of the average: the growth may be over.
inline constexpr double resting_block = 0.5;
/// Most loading is over after this long, so older growth need not be a straight line.
inline constexpr Seconds warm_up = 12min;
inline constexpr double convincing_spread = 4.0;
/// Such growth warns when the time left is within a horizon that widens with its age. Warning as soon as an hour is
/// left would mostly add caches that fill and then stop.
inline constexpr Seconds first_horizon = 35min;
inline constexpr double horizon_per_age = 0.2;
/// Nor is it extrapolated further than a multiple of its age. The multiple is 1 when the rise is this share of all
/// that is used, and less when it is more: a ramp that builds most of a job's memory is usually the job loading.
inline constexpr double even_rise_share = 0.3;
inline constexpr double least_reach = 0.4;
inline constexpr double most_reach = 1.5;
/// Other growth must be this straight, over this many samples.
inline constexpr double young_spread = 6.0;
inline constexpr double young_samples = 40;
/// It waits until little more is left than the 15 minutes that a user needs,
inline constexpr Seconds last_call = 20min;
/// and until it has lasted this share of the time left.
inline constexpr double least_age_of_time_left = 0.25;
/// At this age, growth must have lasted as long as the time left; before it, much longer. Loading a model is a
/// perfect ramp, and only its brevity tells it from a fast leak. The config can change it.
inline constexpr Seconds loading_time = 90s;
/// Straight growth needs no more samples once it has lasted this multiple of the time left.
inline constexpr double imminent = 12;

// Growth that repeats with every training step needs no age.

/// This many steps in a row, which leaves two of the first ten for a job to settle.
inline constexpr std::size_t steps_of_evidence = 8;
/// A data set that is cached as it is read gains less than this in a step, and is left to the other rules.
inline constexpr Bytes least_step_gain = 64_MiB;
/// The `spread` of the steps' gains. A prefetching pipeline moves some of a step's gain into the next.
inline constexpr double step_spread = 4;
/// Such growth is taken to go on through a pause in the steps, for this long.
inline constexpr Seconds step_silence = 10min;

/// A job will end first if memory lasts for this many times its remaining steps, and this many more: it may have a
/// second stage that it has not told of.
inline constexpr int step_margin = 2;
inline constexpr int spare_steps = 20;

/// A part with a cap of its own speaks for the whole if it has less than this share of the whole's time left.
inline constexpr double part_runs_out_first = 0.7;

// The circuit breaker.

/// The model must be this confident that memory leaks or, if it doubts the leak, that more than `time_to_spare` is
/// left. Otherwise the rules decide.
inline constexpr double least_confidence = 0.85;
inline constexpr Seconds time_to_spare = 10min;
/// With this little left, the rules warn whatever the model says.
inline constexpr Seconds urgent_time_left = 5min;
/// The model's path is checked this far ahead. It has missed if usage is outside its band by this share of the
/// headroom.
inline constexpr Seconds check_distance = 2min;
inline constexpr double check_tolerance = 0.1;
/// The weight of the latest check in the rate of misses. An 80% band may miss one time in five.
inline constexpr double check_weight = 0.15;
inline constexpr double allowed_miss_rate = 0.2;
/// Confidence falls by a factor of e where the input is this far outside the training data's range.
inline constexpr double strangeness = 10;

// When the model has earned a warning.

/// While it gives a leak less than this probability and the rules see no growth, it is asked only this often.
inline constexpr double calm_probability = 0.1;
inline constexpr Seconds calm_pace = 1min;
/// It must have thought a leak more likely than not for this long. It then warns at `last_call`, or as far ahead as
/// this multiple of that time, `most_reach` times the leak's age and `model_horizon` all allow.
inline constexpr Seconds least_suspicion = 2min;
inline constexpr double horizon_per_suspicion = 2.5;
inline constexpr Seconds model_horizon = 45min;
/// The rules' time left counts with this weight if it is within this factor of the model's. Their line is exact for
/// a steady leak, where the model hedges.
inline constexpr double weight_of_rules = 0.4;
inline constexpr double same_leak_factor = 3;

// Job profiles.

/// A run may be this much faster or slower than the earlier ones.
inline constexpr double profile_pace = 1.5;
/// Usage is as usual up to this share of the peak above the earlier runs' (and `least_rise`), but never by more than
/// that share of the room that their peak leaves.
inline constexpr double profile_margin = 0.02;
inline constexpr double profile_margin_of_headroom = 0.2;
/// Growth that departs from a profile warns once it has lasted this share of the time left.
inline constexpr double departure_age_of_time_left = 0.1;
/// A run is a baseline only if it had this many samples, made no new peak in this last share of its time, and was not
/// seen to grow in that last share.
inline constexpr int profile_samples = 60;
inline constexpr double level_share_of_run = 0.3;
inline constexpr double still_share_of_run = 0.1;

// Leaks that other jobs have had.

/// Such growth warns as soon as an hour is left, once it has lasted this share of the loading time.
inline constexpr double known_share_of_loading = 1.0 / 3;

// Alerts.

inline constexpr Seconds warning_time_left = 1h;
inline constexpr Seconds critical_time_left = 15min;
/// A level is kept until the time left is this multiple of what raised it.
inline constexpr double level_hysteresis = 1.5;
/// An alert is withdrawn or lowered when it has lacked support for this share of the growth's age, and as many samples.
inline constexpr double timeout_of_age = 0.2;
inline constexpr int timeout_samples = 3;
/// However old the growth, no longer than this.
inline constexpr Seconds most_timeout = 1h;
/// After growth has come to nothing, new growth must last this multiple of it to be worth another `info`.
inline constexpr double age_over_withdrawn = 1.5;
/// A standing alert is issued again when the time left is off by this factor from what was last said.
inline constexpr double material_change = 1.6;
/// And by this much, or by half the growth's age if that is less: in the last moments any error is a large factor.
inline constexpr Seconds least_change = 10s;
/// But not before this share of the time left has passed (of the growth's age, for `info`).
inline constexpr double quiet_share = 0.1;

// The end of a job.

/// A fall of this share of usage may be the job exiting.
inline constexpr double exit_fall = 0.02;
/// Exiting takes at most this long, and this share of the run (but may always take `exit_samples`).
inline constexpr Seconds exit_time = 2min;
inline constexpr double exit_share_of_run = 0.15;
inline constexpr int exit_samples = 2;
/// After a convincing leak it may take this long: torchrun and its ranks need 2 s to end, however short the run was.
inline constexpr Seconds least_exit_time = 3s;
/// Under this share of its earlier usage, the job is gone and only the logger goes on.
inline constexpr double idle_share = 0.05;

}  // namespace oomcast::forecast::threshold
