#include "logs/formats/json_events.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace oomcast::logs {

bool JsonEvents::string(std::string& text) { return scalar(to_number<double>(text), text); }

bool JsonEvents::key(std::string& name) {
  path_.back().swap(name);
  return true;
}

bool JsonEvents::parse_error(std::size_t /*position*/, const std::string& /*token*/, const std::exception& /*error*/) {
  path_.clear();
  return false;
}

bool JsonEvents::scalar(std::optional<double> number, const std::string& text) {
  on_scalar(number, text);
  return true;
}

bool JsonEvents::enter() {
  if (path_.size() == deepest)
    throw remarks_->error(fmt::format("is JSON nested more than {} deep; check that it is a memory log", deepest));
  path_.emplace_back();
  return true;
}

bool JsonEvents::leave() {
  path_.pop_back();
  on_leave();
  return true;
}

}  // namespace oomcast::logs
