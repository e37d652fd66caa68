#include "agent/job_table.hpp"

#include <algorithm>

namespace oomcast::agent {

JobTable::JobTable(forecast::Options options, AgentOutput output) : output_(std::move(output)) {
  configure(std::move(options));
}

void JobTable::configure(forecast::Options options) {
  options_ = std::move(options);
  options_.is_compact = true;
  options_.candidate = nullptr;
}

TrackedJob& JobTable::admit(const JobIdentity& identity, Moment origin) {
  const std::string& id = identity.id;
  TrackedJob& job = jobs_.try_emplace(id, identity, options_, origin, output_).first->second;
  const auto earlier = std::ranges::find(lingering_, id, [](const Past& past) { return past.view.identity.id; });
  if (earlier != lingering_.end()) {
    job.continue_from(earlier->view);
    lingering_.erase(earlier);
  }
  return job;
}

void JobTable::dismiss(const std::string& id, Moment now) {
  auto job = jobs_.extract(id);
  if (!job) return;
  Past past{job.mapped().conclude(), now};
  past.view.report = {};
  if (!past.view.signatures.empty()) past_leaks_.push_back(past);
  if (!past.view.signatures.empty() || !past.view.events.empty()) lingering_.push_back(std::move(past));
  if (past_leaks_.size() > most_past_leaks) past_leaks_.pop_front();
  if (lingering_.size() > most_lingering) lingering_.pop_front();
}

TrackedJob* JobTable::find(const std::string& id) {
  const auto found = jobs_.find(id);
  return found != jobs_.end() ? &found->second : nullptr;
}

void JobTable::repeat_standing_alerts() {
  for (auto& [id, job] : jobs_) job.repeat_standing_alerts();
}

std::vector<JobView> JobTable::review(Moment now, const Ask& ask,
                                      const std::function<bool(const std::string&)>& is_shown) {
  std::erase_if(lingering_, [&](const Past& past) { return now - past.ended > linger_time; });
  std::erase_if(past_leaks_, [&](const Past& past) { return now - past.ended > past_leak_life; });
  std::vector<JobView> views;
  views.reserve(jobs_.size() + lingering_.size());
  cluster::PeerQuestions questions;
  bool any_grows = false;
  for (auto& [id, job] : jobs_) {
    if (is_shown && !is_shown(id)) continue;
    views.push_back(job.review());
    for (const LeakRecord& lead : job.candidates()) questions.add(job.identity(), lead);
    any_grows = any_grows || !job.candidates().empty();
  }
  cluster::PeerFacts knowledge = ask(std::move(questions));
  if (any_grows) {
    for (const JobView& view : views) knowledge.add(view);
    for (const Past& past : past_leaks_) knowledge.add(past.view, past.ended);
    for (auto& [id, job] : jobs_) job.compare(knowledge);
  }
  for (const Past& past : lingering_) views.push_back(past.view);
  return views;
}

}  // namespace oomcast::agent
