#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "notify/news.hpp"
#include "present/bulletin_text.hpp"

namespace oomcast::monitor {

/// Turns what happens to one job into news for the channels: one story of host memory and one of GPU memory, each told
/// by its most pressing series. No I/O.
class Reporter {
 public:
  /// `common` has what all messages share. `topic` is the `job_topic`.
  Reporter(const present::Situation& common, std::string topic);

  /// Gives later messages the job's pid.
  void note_start(int pid);

  /// `findings` explain the series' growth. `rescue` is what the alert has set off.
  notify::News tell(const Series& series, const Alert& alert, std::vector<Finding> findings,
                    const std::optional<Event>& rescue);
  notify::News tell(const Event& event);

  /// Keeps an event that comes with the job's end, so that a death gives one message.
  void hold(const Event& event);

  /// All that is left to say.
  std::vector<notify::News> conclude(const Report& report);

 private:
  notify::News news_of(notify::News::Kind kind, Bulletin bulletin);
  [[nodiscard]] std::optional<Kind> cause_of_death(const Run& run) const;

  std::string topic_;
  std::map<Kind, present::Situation> situations_;
  std::map<Kind, Event> blows_;  ///< The last time that memory ran out.
  std::vector<Event> held_;
  int count_ = 0;
};

}  // namespace oomcast::monitor
