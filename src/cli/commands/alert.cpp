#include <fmt/format.h>

#include <algorithm>

#include "alerts/compose/notifier.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "report/json/json.hpp"

namespace oomcast::cli {
namespace {

int send_and_report(const Arguments& arguments,
                    alerts::DeliveryReport (*send)(const std::vector<alerts::Channel>&, const std::filesystem::path&),
                    std::string (*describe)(const alerts::DeliveryStatus&)) {
  const run::Settings settings = alerting_settings(arguments);
  if (settings.channels.empty()) {
    throw UserError(fmt::format("there is no channel; give --notify URL, or add a [[channel]] to {}",
                                printable(config_path(arguments).value_or(default_config_path()).string())));
  }
  const OutputFile json(arguments, flag::json);
  const alerts::DeliveryReport delivery = send(settings.channels, settings.home);
  for (const std::string& notice : delivery.notices) remark(notice);
  std::string text;
  for (const alerts::DeliveryStatus& status : delivery.statuses)
    text += fmt::format("{}: {}\n", status.channel, describe(status));
  json.deliver(alerts::channels_json(delivery.statuses), text);
  const bool is_success =
      delivery.notices.empty() && std::ranges::all_of(delivery.statuses, &alerts::DeliveryStatus::is_clear);
  return is_success ? exit_code::done : exit_code::failed;
}

int test_alerts(const Arguments& arguments) {
  return send_and_report(arguments, alerts::test_channels, [](const alerts::DeliveryStatus& left) {
    return left.is_clear() ? std::string("ok") : "FAILED: " + left.problem;
  });
}

int flush_alerts(const Arguments& arguments) {
  return send_and_report(arguments, alerts::flush_outboxes, [](const alerts::DeliveryStatus& left) {
    if (left.is_clear()) return fmt::format("{} delivered, none left", left.delivered);
    return fmt::format("{} delivered, {} left: {}", left.delivered, left.undelivered, left.problem);
  });
}

std::vector<Command> alert_actions() {
  const std::vector flags{flag::notify, flag::language, flag::json, flag::config};
  return {{.name = "test",
           .summary = "Send a test message to every channel, and say which failed and why",
           .flags = flags,
           .examples = "  oomcast alert test\n"
                       "  oomcast alert test --notify \"$WEBHOOK_URL\"\n",
           .run = test_alerts},
          {.name = "flush",
           .summary = "Deliver the alerts that earlier runs have left in the outbox",
           .flags = flags,
           .examples = "  oomcast alert flush\n",
           .run = flush_alerts}};
}

}  // namespace

Command alert_command() {
  static const std::vector<Command> actions = alert_actions();
  return {.name = "alert",
          .summary = "Test the alert channels, or deliver the alerts that are queued",
          .examples =
              "  oomcast alert test\n"
              "  oomcast alert flush\n",
          .subcommands = actions};
}

}  // namespace oomcast::cli
