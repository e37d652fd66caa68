#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/tongue.hpp"
#include "present/bulletin_text.hpp"

namespace oomcast::present {

/// The findings that a message has room for.
std::span<const Finding> main_findings(const Situation& situation);

/// Puts a message's lines together, in one language. A part of which nothing is known adds none.
class BulletinLines {
 public:
  BulletinLines(const Situation& situation, Tongue tongue) : situation_(&situation), tongue_(tongue) {}

  void add(const std::string& line);

  /// The job, the host and the time.
  void add_job(Moment time);
  /// The use, the forecast and the steps.
  void add_figures();
  /// The same in one line, for when they are no longer current.
  void add_last_forecast();
  void add_suspects();

  /// Numbers it, under a heading.
  void add_action(const std::string& action);
  void add_advice();

  /// Ends with where the report is.
  Wording finish(const std::string& headline);

  /// The time of day, with the date unless that is soon.
  [[nodiscard]] std::string time_after(const Alert& alert, Seconds later) const;

 private:
  void add_forecast(const Alert& alert);
  void add_steps(const StepForecast& steps);

  const Situation* situation_;
  Tongue tongue_;
  std::vector<std::string> lines_;
  int actions_ = 0;
};

}  // namespace oomcast::present
