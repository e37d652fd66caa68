// Sizes and durations as people write and read them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace oomcast {

/// The size of `B`, `KiB`, `MB` and so on, in any case. A bare `K`, `M`, `G` or `T` is binary, as in Slurm and Docker.
std::optional<Bytes> size_unit(std::string_view name);

/// `2GiB`, `500M`, `1.5 GB`, or a number of `bare` units.
std::optional<Bytes> parse_size(std::string_view text, Bytes bare = Bytes(1));

/// `10ms`, `1.5s`, `5min`, `2h`, `1d`, or a number of seconds.
std::optional<Seconds> parse_duration(std::string_view text);

std::string format_size(Bytes size);

/// Per second, minute or hour: whichever first gives a mebibyte.
std::string format_rate(BytesPerSecond rate);

/// Rounded to what a forecast can tell: `45 s`, `31 min`, `2.5 h`, `3.1 days`.
std::string format_duration(Seconds duration);

/// `26-38 min`, or both ends with their own units where those differ.
std::string format_range(Seconds low, Seconds high);

}  // namespace oomcast
