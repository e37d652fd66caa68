// The thresholds of the forecasters and of the alert policy, each with its reason.
#pragma once

#include <cstddef>

#include "base/units.hpp"

namespace oomcast::forecast::threshold {

// What counts as growth. A window is cut into eight blocks, and a gain is the change from one block to the next.

/// The rise must be spread over this many gains (see `spread_of`), so that up to three steps are not growth.
inline constexpr double least_spread = 3.2;
/// A block counts as rising if it gained this share of the average gain.
inline constexpr double rising_block = 0.3;
/// The spread of the blocks' means is lowered by this much, because their minima are better evidence.
inline constexpr double level_penalty = 0.8;
/// A block that took this many times the usual time contains a gap in the samples.
inline constexpr double gap_factor = 3;
/// With fewer samples than this, the verdict is `unknown`.
inline constexpr unsigned least_samples = 8;
/// Growth must last this long, or for `young_samples`, because importing a framework is a ramp of some seconds.
inline constexpr Seconds least_time = 11s;
/// In an older series, growth must last this share of the series' age (at most `warm_up`), unless the limit is near.
inline constexpr double least_share_of_series = 0.25;
/// A smaller rise is heap noise in any process. Under a very small limit, the share of the limit applies instead.
inline constexpr Bytes least_rise = 8_MiB;
inline constexpr double least_rise_of_limit = 0.02;
/// A rise must be this share of the used memory or, on a nearly full card, that share of the free memory.
inline constexpr double least_rise_of_usage = 0.01;
inline constexpr double least_rise_of_headroom = 0.1;
/// Growth that is this slow, with the limit this far away, is drift. No job runs long enough to suffer from it.
inline constexpr double drift_of_usage_per_hour = 0.005;
inline constexpr Seconds drift_horizon = 7 * 24h;
/// In a sawtooth, growth must exceed the usual tooth by the first factor in height, or by the second in duration.
inline constexpr double rise_over_tooth = 1.3;
inline constexpr double time_over_tooth = 2;
/// The usual tooth is this quantile of the series' teeth, so a sawtooth is recognised after its first tooth.
inline constexpr double sawtooth_quantile = 0.9;
/// A series with this many falls is noisy. An uneven rise must then be this multiple of the median fall.
inline constexpr unsigned frequent_falls = 4;
inline constexpr double rise_over_noise = 3;
/// Growth has stopped once usage has been level for twice its longest pause, plus this many buckets.
inline constexpr int level_buckets = 4;
/// Growth that is slowing down, with less than this share of its rise still to come, is a cache that is nearly full.
inline constexpr double nearly_done = 0.5;

// How growth is extrapolated.

/// Recurring peaks are looked for in this many of the latest blocks.
inline constexpr unsigned peak_blocks = 4;
/// A change of rate within a window counts once it is this many standard errors.
inline constexpr double bend_significance = 6;
/// Growth is slowing down, however noisy it is, if the rate of its second half is below this share of the first half's.
inline constexpr double clearly_slower = 0.3;
/// The present usage is at least the minimum of this many latest samples, whatever the trend predicts.
inline constexpr unsigned settled_samples = 8;
/// When the windows' rates are averaged, each has the weight exp(`merit_sharpness` × merit). The merit is the window's
/// spread, plus `spread_per_doubling` for each doubling of its length.
inline constexpr double merit_sharpness = 3;
inline constexpr double spread_per_doubling = 0.5;
/// The limit counts as falling, because another job or rank grows too, if its losses have this spread.
inline constexpr double falling_limit_spread = 5.5;
/// The relative error of a rate is at least this, however straight the line has been.
inline constexpr double least_rate_error = 0.2;

// When growth justifies a warning. Loading a model looks exactly like a fast leak, so growth alone does not.

/// There is no warning while the last gain is below this share of the average gain, since the growth may be over.
inline constexpr double pausing_gain = 0.5;
/// Most loading is over after this long. Older growth need not be straight: this spread is enough.
inline constexpr Seconds warm_up = 12min;
inline constexpr double convincing_spread = 4.0;
/// Such growth gets a warning when the time left is below `first_horizon` plus this share of its age. Warning as soon
/// as an hour is left would mostly add false warnings about caches that fill and then stop.
inline constexpr Seconds first_horizon = 35min;
inline constexpr double horizon_per_age = 0.2;
/// The time left must also be below a multiple of the age, between `least_reach` and `most_reach`. The multiple is 1
/// when the rise is `even_rise_share` of the used memory. It is less for a larger rise, because a ramp that makes up
/// most of a job's memory is usually the job loading.
inline constexpr double even_rise_share = 0.3;
inline constexpr double least_reach = 0.4;
inline constexpr double most_reach = 1.5;
/// All other growth must be this straight, over this many samples.
inline constexpr double young_spread = 6.0;
inline constexpr double young_samples = 40;
/// Its warning waits until this much time is left, which is a little more than the 15 minutes that a user needs.
inline constexpr Seconds latest_warning = 20min;
/// The growth must also have lasted for this share of the time left.
inline constexpr double least_age_of_time_left = 0.25;
/// Loading a model is a perfect ramp, and differs from a fast leak only in being short. So growth of this age must have
/// lasted as long as the time left, and growth of a third of this age five times as long. From about 4 minutes on,
/// `least_age_of_time_left` applies. This is the default of `loading_time` in the config.
inline constexpr Seconds loading_time = 90s;
/// Straight growth needs no more samples once it has lasted this multiple of the time left.
inline constexpr double imminent = 12;

// Growth that repeats with every training step may be of any age, since loading takes no steps.

/// The growth must show in this many steps in a row. That leaves a job two of its first ten steps to settle.
inline constexpr std::size_t steps_of_evidence = 8;
/// The average gain per step. A data set that is cached as it is read gains less, and is left to the other rules.
inline constexpr Bytes least_step_gain = 64_MiB;
/// The gains must be spread over more than half of the steps. Prefetching moves part of a step's gain into the next.
inline constexpr double step_spread = 4;
/// When the steps pause, as for validation, the forecast stays valid for this long.
inline constexpr Seconds longest_step_pause = 10min;

/// A process may have a limit of its own on a GPU. Its forecast replaces the GPU's if it has less than this share of
/// the GPU's time left.
inline constexpr double part_runs_out_first = 0.7;

// Ceilings.

/// The job is asked about growth as soon as it is seen, or after this many samples have each gained this much
/// within this time.
inline constexpr int steep_gains = 3;
inline constexpr Bytes steep_gain = 32_MiB;
inline constexpr Seconds longest_steep_rise = 1min;
/// The second survey follows the first after this share of the growth's age. A warning waits for the two of them, but
/// for no more than the second share of the time left.
inline constexpr double survey_share_of_age = 0.25;
inline constexpr double survey_share_of_time_left = 0.1;
/// A job gets this many surveys at any pace, and then one in each period. A survey pauses it for 50 ms at most.
inline constexpr double first_surveys = 10;
inline constexpr Seconds survey_period = 10s;
/// A process may answer late, as when it is inside a native call. Its last answer stands until a request has gone
/// unanswered for this long.
inline constexpr Seconds slowest_answer = 10s;
/// Imports explain growth if they account for this share of it. The probe does not see the data of the libraries.
inline constexpr double least_import_share = 0.3;
/// A job starts its processes in a few rounds: a launcher, the ranks and their workers. More rounds may be a pile-up.
inline constexpr int most_launches = 3;
/// Buffers explain growth if they fill at this share of its rate. Those that fill far slower than the fastest are left
/// out, since their room would not be used in the same time.
inline constexpr double least_buffer_share = 0.5;
inline constexpr double least_share_of_fastest_buffer = 0.05;
/// A loop explains growth once it has advanced by this many items, if it has run for this share of the growth's age.
inline constexpr double least_loop_advance = 2;
inline constexpr double least_loop_share = 0.5;
/// The rise up to a ceiling may be larger than estimated by this share.
inline constexpr double ceiling_error = 0.1;
/// A ceiling above the limit is believed once the rise so far is this share of the rise to come. It justifies a warning
/// once the rise so far is the second share of the free memory, which few warm-ups take.
inline constexpr double least_share_seen = 0.01;
inline constexpr double least_share_of_free = 0.05;
/// If the loop has advanced by too few items for a precise ceiling, the warning waits for this share.
inline constexpr double rough_share_of_free = 0.2;

// The verdict on a run that has ended. Growth that has stopped is still a leak if it ran through the job's work.

/// Unless it has had an alert, the forecaster must have seen growth for this share of the time that it lasted, or
/// have this confidence in it, which takes a nearly straight line.
inline constexpr double least_seen_share = 0.2;
inline constexpr double straight_confidence = 0.7;
/// It must have taken this share of the training steps, and training must have ended within the second share of the
/// growth's steps after it.
inline constexpr double least_steps_of_leak = 0.25;
inline constexpr double most_steps_after_leak = 0.1;
/// Without steps, it must have taken this share of the run's time.
inline constexpr double least_time_of_leak = 2.0 / 3;
/// A loop that had a ceiling was a load if the job then kept its memory for this long, and this share of the loop's
/// time.
inline constexpr Seconds least_use_of_load = 10s;
inline constexpr double use_share_of_load = 0.1;

/// A heap grows for a while before it reuses its gaps. So growth that is younger than `warm_up` is not yet a leak if it
/// is all fragmentation, and is below both this size and this share of the peak.
inline constexpr Bytes warm_up_of_fragmentation = 128_MiB;
inline constexpr double warm_up_share_of_fragmentation = 1.0 / 3;
/// Growth with no known cause may also be a leak that the probe cannot see, so it gets this share of that allowance.
inline constexpr double warm_up_without_cause = 0.25;

// The circuit breaker.

/// The model must be this confident that memory leaks or, if it sees no leak, that more than `time_to_spare` is left.
/// Otherwise the rules decide.
inline constexpr double least_confidence = 0.85;
inline constexpr Seconds time_to_spare = 10min;
/// With this little time left, the rules warn whatever the model predicts.
inline constexpr Seconds urgent_time_left = 5min;
/// The usage that the model predicts this far ahead is checked. It is a miss if the real usage is outside the predicted
/// band by more than this share of the headroom.
inline constexpr Seconds check_distance = 2min;
inline constexpr double check_tolerance = 0.1;
/// The weight of the latest check in the miss rate. Three misses in a row trip the breaker, and a few hits reset it.
inline constexpr double check_weight = 0.15;
/// An 80% band may miss one time in five. Confidence falls by the excess over this rate.
inline constexpr double allowed_miss_rate = 0.2;
/// Confidence falls by a factor of e when the input's summary is this far outside the range of the training data.
inline constexpr double out_of_range_scale = 10;

// When the model's prediction justifies a warning.

/// While a leak has less than this probability and the rules see no growth, the model runs only this often.
inline constexpr double calm_probability = 0.1;
inline constexpr Seconds calm_interval = 1min;
/// A leak must have been more likely than not for this long. The warning then comes at `latest_warning`, or earlier if
/// three bounds all allow it: a multiple of that time, `most_reach` times the leak's age, and `model_horizon`.
inline constexpr Seconds least_likely_time = 2min;
inline constexpr double horizon_per_likely_time = 2.5;
inline constexpr Seconds model_horizon = 45min;
/// The rules' time left is mixed in with this weight if it is within this factor of the model's. For a steady leak, the
/// rules' line is exact and the model is cautious.
inline constexpr double weight_of_rules = 0.4;
inline constexpr double same_leak_factor = 3;

// Job profiles.

/// A run may be faster or slower than the earlier ones by this factor.
inline constexpr double profile_pace = 1.5;
/// Usage may exceed that of earlier runs by this share of their peak (at least `least_rise`). So that a nearly full job
/// is still warned, the margin is at most the second share of the memory that their peak leaves free.
inline constexpr double profile_margin = 0.02;
inline constexpr double profile_margin_of_headroom = 0.2;
/// Growth beyond the profile gets a warning once it has lasted this share of the time left, and `loading_time`.
inline constexpr double departure_age_of_time_left = 0.1;
/// A run joins its profile only if it has this many samples, and no new peak in this last share of its time.
inline constexpr int profile_samples = 60;
inline constexpr double level_share_of_run = 0.3;

/// A leak that other jobs have had gets a warning as soon as an hour is left, once it has lasted this share of
/// `loading_time`.
inline constexpr double known_share_of_loading = 1.0 / 3;

// Alerts.

inline constexpr Seconds warning_time_left = 1h;
inline constexpr Seconds critical_time_left = 15min;
/// So that alerts do not flap, a level is kept until the time left is this multiple of the level's threshold.
inline constexpr double level_hysteresis = 1.5;
/// An alert is lowered or withdrawn when no forecast has supported it for this share of the growth's age (at most
/// `most_timeout`), and for this many samples.
inline constexpr double timeout_of_age = 0.2;
inline constexpr Seconds most_timeout = 1h;
inline constexpr int timeout_samples = 3;
/// Growth gets an `info` at this multiple of `loading_time`, which by default is `warm_up`, or when the job ends. An
/// earlier one would mostly be about loading, compiling or warming up, and would soon be withdrawn.
inline constexpr double info_age_of_loading = 8;
/// After an alert was withdrawn, new growth must last this many times as long as the old growth to get another `info`.
inline constexpr double age_over_withdrawn = 1.5;
/// An alert is repeated when the time left differs from the announced one by this factor.
inline constexpr double material_change = 1.6;
/// The difference must also be this long, or half the growth's age, since near the end any error is a large factor.
inline constexpr Seconds least_change = 10s;
/// A warning is not repeated before this share of the time left, or of the growth's age, has passed.
inline constexpr double quiet_share = 0.1;

// The end of a job.

/// A fall by this share of the usage may be the job exiting.
inline constexpr double exit_fall = 0.02;
/// An exit takes at most this long, and at most this share of the run, but may always take `exit_samples`.
inline constexpr Seconds exit_time = 2min;
inline constexpr double exit_share_of_run = 0.15;
inline constexpr int exit_samples = 2;
/// After a convincing leak, an exit may take this long even in a short run: torchrun and its ranks need 2 s to end.
inline constexpr Seconds least_exit_time = 3s;
/// In a log, usage below this share of the earlier usage means that the job has ended and only the logger still runs.
inline constexpr double idle_share = 0.05;

}  // namespace oomcast::forecast::threshold
