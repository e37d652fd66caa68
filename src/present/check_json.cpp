#include "present/check_json.hpp"

#include <nlohmann/json.hpp>

namespace oomcast::present {

std::string checks_json(std::span<const Check> checks) {
  nlohmann::ordered_json result{{"schema", 1}, {"checks", nlohmann::ordered_json::array()}};
  for (const Check& check : checks) {
    std::string advice = check.advice;
    for (const std::string& command : check.commands) advice += "\n" + command;
    result["checks"].push_back({{"id", check.id},
                                {"status", name_of(check.status)},
                                {"detail", check.detail},
                                {"advice", advice.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(advice)},
                                {"commands", check.commands}});
  }
  return result.dump(2) + "\n";
}

}  // namespace oomcast::present
