#include "diagnose/ledger.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace oomcast::diagnose {
namespace {

/// So many entries are kept of 1, 2, 4... samples each. Any window that ends now thus has at least as many.
constexpr std::ptrdiff_t entries_per_scale = 12;

/// The smallest amounts of an entry beyond this number are taken as zero.
constexpr std::size_t most_amounts = 2048;

/// Without the steepest two of five rises, a straight line keeps three fifths. These leave it room for noise.
constexpr double slack_without_step = 2.5;
constexpr double slack_of_late = 3;

using Amounts = std::vector<Ledger::Amount>;

Amounts largest_of(Amounts amounts) {
  if (amounts.size() <= most_amounts) return amounts;
  const auto optional = std::ranges::lower_bound(amounts, Ledger::first_optional, {}, &Ledger::Amount::account);
  std::ranges::nth_element(optional, amounts.begin() + most_amounts, amounts.end(), std::greater(),
                           &Ledger::Amount::value);
  amounts.resize(most_amounts);
  amounts.shrink_to_fit();
  std::ranges::sort(amounts, {}, &Ledger::Amount::account);
  return amounts;
}

Amounts mean_of(const Amounts& a, const Amounts& b) {
  Amounts both(a.size() + b.size());
  std::ranges::merge(a, b, both.begin(), {}, &Ledger::Amount::account, &Ledger::Amount::account);
  Amounts mean;
  for (const auto [account, value] : both) {
    if (mean.empty() || mean.back().account != account) mean.push_back({account});
    mean.back().value += value / 2;
  }
  mean.shrink_to_fit();
  return largest_of(std::move(mean));
}

}  // namespace

Course& Course::operator+=(const Course& other) {
  std::ranges::transform(means, other.means, means.begin(), std::plus());
  return *this;
}

Course Window::of(Account account) const {
  const auto found = courses.find(account);
  return found != courses.end() ? found->second : Course();
}

double Window::slope(const Course& course) const {
  const double middle = std::accumulate(times.begin(), times.end(), 0.0) / Course::blocks;
  double covariance = 0;
  double variance = 0;
  for (std::size_t i = 0; i < Course::blocks; ++i) {
    covariance += (times.at(i) - middle) * (course.means.at(i) - course.means.front());
    variance += (times.at(i) - middle) * (times.at(i) - middle);
  }
  return covariance / variance;
}

double Window::sustained(const Course& course) const {
  const auto& means = course.means;
  // A step within a block raises that block's mean by a part, and the next one's by the rest.
  double step = 0;
  for (std::size_t i = 2; i < Course::blocks; ++i) {
    const double lowest = std::min(means.at(i - 2), means.at(i - 1));
    step = std::max({step, means.at(i) - lowest, means.at(i - 1) - lowest});
  }
  const double without_step = (means.back() - means.front() - step) / span().count();
  constexpr std::size_t late = Course::blocks - 3;
  const double of_late = (means.back() - means[late]) / (times.back() - times[late]);
  return std::max(0.0, std::min({slope(course), slack_without_step * without_step, slack_of_late * of_late}));
}

double Window::typical(const Course& course) const {
  std::array<double, Course::blocks - 1> slopes{};
  for (std::size_t i = 0; i < slopes.size(); ++i)
    slopes.at(i) = (course.means.at(i + 1) - course.means.at(i)) / (times.at(i + 1) - times.at(i));
  std::ranges::sort(slopes);
  return slopes[slopes.size() / 2];
}

void Ledger::add(Seconds time, std::vector<Amount> amounts) {
  if (!entries_.empty() && time <= entries_.back().last) return;
  entries_.push_back({.first = time, .last = time, .amounts = largest_of(std::move(amounts))});
  for (std::uint64_t samples = 1;; samples *= 2) {
    const auto scale = std::ranges::equal_range(entries_, samples, std::greater(), &Entry::samples);
    if (std::ssize(scale) <= entries_per_scale + 1) return;
    const auto older = scale.begin();
    *older = {older->first, older[1].last, 2 * samples, mean_of(older->amounts, older[1].amounts)};
    entries_.erase(older + 1);
  }
}

std::vector<Ledger::Balance> Ledger::balances(Account account, Seconds from, Seconds until) const {
  std::vector<Balance> found;
  for (const Entry& entry : entries_) {
    if (entry.last < from || entry.last > until) continue;
    const auto amount = std::ranges::find(entry.amounts, account, &Amount::account);
    found.push_back({entry.last, amount != entry.amounts.end() ? amount->value : 0});
  }
  return found;
}

std::optional<Window> Ledger::window(Seconds from, Seconds until) const {
  constexpr auto blocks = static_cast<std::ptrdiff_t>(Course::blocks);
  const auto middle = [](const Entry& entry) { return (entry.first + entry.last) / 2; };
  const auto end = std::ranges::upper_bound(entries_, until, {}, &Entry::last);
  if (end - entries_.begin() < blocks) return std::nullopt;
  auto entry = std::min(std::ranges::lower_bound(entries_, from, {}, middle), end - blocks);

  Window window;
  const Seconds start = entry->first;
  const Seconds length = (end - 1)->last - start;
  for (std::ptrdiff_t block = 0; block < blocks; ++block) {
    // Blocks are as equal in time as the entries allow, and none is empty.
    const Seconds border = start + length * (static_cast<double>(block + 1) / blocks);
    const auto block_end = std::clamp(std::ranges::upper_bound(entry, end, border + 1us, {}, middle), entry + 1,
                                      end - (blocks - 1 - block));
    double samples = 0;
    for (auto each = entry; each != block_end; ++each) samples += static_cast<double>(each->samples);
    const auto index = static_cast<std::size_t>(block);
    for (; entry != block_end; ++entry) {
      const double weight = static_cast<double>(entry->samples) / samples;
      window.times.at(index) += weight * middle(*entry).count();
      for (const auto [account, value] : entry->amounts) window.courses[account].means.at(index) += weight * value;
    }
  }
  return window;
}

}  // namespace oomcast::diagnose
