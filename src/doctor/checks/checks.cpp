#include "doctor/checks/checks.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "doctor/checks/notes.hpp"

namespace oomcast::doctor {
namespace {

void add_once(std::vector<std::string>& texts, std::string_view text) {
  std::string safe = printable(text);
  if (!safe.empty() && std::ranges::count(texts, safe) == 0) texts.push_back(std::move(safe));
}

}  // namespace

void Notes::add(CheckStatus status, std::string detail, std::string advice, Commands commands) {
  const auto place = std::ranges::find_if(notes_, [&](const Check& note) { return note.status < status; });
  notes_.insert(place, {"", status, std::move(detail), std::move(advice), std::move(commands)});
}

Check Notes::summary(std::string_view id) const {
  Check check{.id = std::string(id), .status = notes_.at(0).status};
  std::vector<std::string> details;
  std::vector<std::string> advice;
  for (const Check& note : notes_) {
    if (check.status >= CheckStatus::warning && note.status < CheckStatus::warning) break;
    add_once(details, note.detail);
    add_once(advice, note.advice);
    for (const std::string& command : note.commands) add_once(check.commands, command);
  }
  check.detail = fmt::format("{}", fmt::join(details, "; "));
  check.advice = fmt::format("{}", fmt::join(advice, " "));
  return check;
}

std::vector<Check> run_checks(const Facts& facts, const Rules& rules) {
  std::vector<Check> checks;
  for (const auto list : {python_checks, gpu_checks, library_checks, nccl_checks, package_checks, host_checks}) {
    for (const CheckRow& row : list()) {
      Notes notes;
      row.run({facts, rules}, notes);
      checks.push_back(notes.summary(row.id));
    }
  }
  return checks;
}

}  // namespace oomcast::doctor
