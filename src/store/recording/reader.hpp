#pragma once

#include <filesystem>
#include <functional>

#include "data/report.hpp"
#include "store/recording/tick_codec.hpp"

namespace oomcast::store {

/// A live watcher brings its recording up to date this often.
inline constexpr Seconds flush_period = 5s;

/// Whether the file begins as an SQLite database does.
bool looks_like_recording(const std::filesystem::path& path);

/// The report that a recording holds. Its run is `interrupted` if the recording has no end and no watcher.
/// Throws `UserError` if the file is not a recording, is damaged, or is of a later format.
Report read_recording(const std::filesystem::path& path);

/// Calls `take` with each recorded sample in order of time, and the share done. A merged point comes as one sample,
/// with its lowest value as `used` and its highest as `peak`. Throws as `read_recording` does.
void read_samples(const std::filesystem::path& path, const std::function<void(const Reading&, double)>& take);

/// What the run's analyzer was started with. Empty for a recording of version 1. Throws as `read_recording` does.
std::optional<AnalyzerSetup> read_setup(const std::filesystem::path& path);

/// Calls `take` with the run's ticks in order, and the share done. Where the recording no longer has the ticks, or
/// never had them, they are made from its samples and events. Returns the time from which they are the real ones, if
/// any are. Throws as `read_recording` does.
std::optional<Seconds> read_ticks(const std::filesystem::path& path, const std::function<void(Tick, double)>& take);

inline constexpr Seconds before_any_sample = -1ms;

/// Adds to `curve_store` what was recorded after `since`, and returns the `since` for the next call. Throws as
/// `read_recording` does.
Seconds read_curves(const std::filesystem::path& path, CurveStore& curve_store, Seconds since);

/// This reads every point in the file.
std::shared_ptr<CurveStore> read_all_curves(const std::filesystem::path& path);

/// Like `read_recording`, but the report has all its curves too.
Report read_with_curves(const std::filesystem::path& path);

}  // namespace oomcast::store
