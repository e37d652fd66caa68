#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "base/units.hpp"

namespace oomcast::diagnose {

/// Which figure an amount belongs to: a total, a site or a process.
using Account = std::uint32_t;

/// An account's mean in each of a window's blocks. Means can be added, so accounts can be judged as a group.
struct Course {
  static constexpr std::size_t blocks = 6;

  std::array<double, blocks> means{};

  Course& operator+=(const Course& other);
};

/// All accounts over one stretch of time.
struct Window {
  std::array<double, Course::blocks> times{};  ///< The middle of each block, in seconds.
  std::map<Account, Course> courses;

  [[nodiscard]] Course of(Account account) const;
  [[nodiscard]] Seconds span() const { return Seconds(times.back() - times.front()); }

  /// Growth per second that is kept up: nothing for a large but level amount, a single step, or a rise that is over.
  /// It is forgiving of noise, as sums of few samples need.
  [[nodiscard]] double sustained(const Course& course) const;

  /// The median of the slopes from block to block, for figures that have little noise.
  [[nodiscard]] double typical(const Course& course) const;

  /// The least-squares slope.
  [[nodiscard]] double slope(const Course& course) const;
};

/// The history of many accounts at every time scale, in bounded memory: the older it is, the more samples an entry
/// averages.
class Ledger {
 public:
  struct Amount {
    Account account = 0;
    float value = 0;
  };

  /// Accounts below this number are never left out to make room.
  static constexpr Account first_optional = 64;

  /// `amounts` must be in order of account. One that is missing is zero.
  void add(Seconds time, std::vector<Amount> amounts);

  /// From `from` to `until`, or from earlier if that has too few samples. Empty if there are too few in all.
  [[nodiscard]] std::optional<Window> window(Seconds from, Seconds until) const;

  struct Balance {
    Seconds time{};
    double value = 0;
  };

  /// What one account held in each entry that ends between the two times, oldest first.
  [[nodiscard]] std::vector<Balance> balances(Account account, Seconds from, Seconds until) const;

 private:
  struct Entry {
    Seconds first{};
    Seconds last{};
    std::uint64_t samples = 1;
    std::vector<Amount> amounts;
  };

  std::deque<Entry> entries_;  ///< Oldest first.
};

}  // namespace oomcast::diagnose
