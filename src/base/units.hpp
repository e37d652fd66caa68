// Sizes, rates and durations as types, so that one cannot be passed for another.
#pragma once

#include <chrono>
#include <cmath>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace oomcast {

using namespace std::chrono_literals;

using Seconds = std::chrono::duration<double>;

/// A time on the wall clock, which means the same to another process and after a restart.
using Moment = std::chrono::time_point<std::chrono::system_clock, Seconds>;

inline std::int64_t unix_seconds(Moment time) { return static_cast<std::int64_t>(time.time_since_epoch() / 1s); }

/// An amount of some unit. A double counts bytes exactly up to 8 PiB, and lets curve fitting use the same type.
template <typename Unit>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(double count) : count_(count) {}

  [[nodiscard]] constexpr double count() const { return count_; }
  [[nodiscard]] std::int64_t rounded() const { return std::llround(count_); }

  friend constexpr auto operator<=>(Quantity, Quantity) = default;
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return Quantity(a.count_ + b.count_); }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return Quantity(a.count_ - b.count_); }
  friend constexpr Quantity operator*(Quantity a, double factor) { return Quantity(a.count_ * factor); }
  friend constexpr Quantity operator*(double factor, Quantity a) { return a * factor; }
  friend constexpr Quantity operator/(Quantity a, double divisor) { return Quantity(a.count_ / divisor); }
  friend constexpr double operator/(Quantity a, Quantity b) { return a.count_ / b.count_; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }

 private:
  double count_ = 0;
};

using Bytes = Quantity<struct BytesUnit>;
using BytesPerSecond = Quantity<struct BytesPerSecondUnit>;

constexpr BytesPerSecond operator/(Bytes size, Seconds time) { return BytesPerSecond(size.count() / time.count()); }
constexpr Bytes operator*(BytesPerSecond rate, Seconds time) { return Bytes(rate.count() * time.count()); }
constexpr Seconds operator/(Bytes size, BytesPerSecond rate) { return Seconds(size.count() / rate.count()); }

constexpr Bytes operator""_KiB(unsigned long long count) { return Bytes(static_cast<double>(count) * 1024); }
constexpr Bytes operator""_MiB(unsigned long long count) { return 1024_KiB * static_cast<double>(count); }
constexpr Bytes operator""_GiB(unsigned long long count) { return 1024_MiB * static_cast<double>(count); }

/// The largest size that input may give. A larger one must be a mistake, and could not be counted exactly.
inline constexpr Bytes largest_size = 8'388'608_GiB;

template <typename Integer>
constexpr Bytes bytes(Integer count) {
  return Bytes(static_cast<double>(count));
}

constexpr Bytes at_least_zero(Bytes size) { return size > Bytes() ? size : Bytes(); }

// Sizes and durations as people write and read them.

/// The size of `B`, `KiB`, `MB` and so on, in any case. A bare `K`, `M`, `G` or `T` is binary, as in Slurm and Docker.
std::optional<Bytes> size_unit(std::string_view name);

/// `2GiB`, `500M`, `1.5 GB`, or a number of `bare` units.
std::optional<Bytes> parse_size(std::string_view text, Bytes bare = Bytes(1));

/// `10ms`, `1.5s`, `5min`, `2h`, `1d`, or a number of seconds.
std::optional<Seconds> parse_duration(std::string_view text);

std::string format_size(Bytes size);

/// Uses the shortest of a second, a minute and an hour in which the growth is at least 1 MiB.
std::string format_rate(BytesPerSecond rate);

/// Rounded to the precision of a forecast: `45 s`, `31 min`, `2.5 h`, `3.1 days`.
std::string format_duration(Seconds duration);

/// `26-38 min`, or both ends with their own units where those differ.
std::string format_range(Seconds low, Seconds high);

}  // namespace oomcast
