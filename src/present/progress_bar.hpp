#pragma once

#include <chrono>
#include <string>

namespace oomcast::present {

/// A bar on a terminal for work that turns out to be long. It is wiped when the work is done.
class ProgressBar {
 public:
  ProgressBar(int descriptor, std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// `share` is from 0 to 1.
  void update(double share);

 private:
  int descriptor_;
  std::string label_;
  bool is_terminal_;
  std::chrono::steady_clock::time_point next_draw_;
  std::size_t drawn_ = 0;
};

}  // namespace oomcast::present
