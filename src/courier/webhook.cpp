#include <fmt/format.h>

#include <cmath>

#include "core/text.hpp"
#include "courier/json_text.hpp"
#include "courier/layout.hpp"
#include "courier/services.hpp"
#include "courier/signing.hpp"

namespace oomcast::courier {
namespace {

Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json figure_json(const Bulletin& bulletin, std::string_view name) {
  const auto found = bulletin.figures.find(std::string(name));
  if (found == bulletin.figures.end()) return {};
  return name == "confidence" ? Json(found->second) : Json(std::llround(found->second));
}

}  // namespace

Request webhook_request(const Bulletin& bulletin, const notify::Channel& channel, Moment now) {
  const auto lines = defused_lines_of(bulletin, channel, now);
  Json body{{"schema", 1},
            {"id", bulletin.id},
            {"incident", bulletin.incident},
            {"stage", name_of(bulletin.stage)},
            {"level", name_of(bulletin.level)},
            {"outdated", bulletin.is_overtaken},
            {"time", timestamp(bulletin.time)},
            {"host", bulletin.host},
            {"job", unless_empty(bulletin.job)},
            {"run", unless_empty(bulletin.run)},
            {"kind", bulletin.stage == Stage::test ? Json() : Json(name_of(bulletin.kind))},
            {"resource", unless_empty(bulletin.resource)},
            {"event", unless_empty(bulletin.event)}};
  for (const std::string_view name : figure_names) body[std::string(name)] = figure_json(bulletin, name);
  Json& findings = body["findings"] = Json::array();
  for (const Suspect& suspect : bulletin.suspects) {
    findings.push_back({{"cause", name_of(suspect.cause)},
                        {"file", unless_empty(suspect.file)},
                        {"line", suspect.line > 0 ? Json(suspect.line) : Json()},
                        {"library", unless_empty(suspect.library)}});
  }
  body["title"] = lines.front();
  body["text"] = joined(lines);

  Request request{channel.url, {"Idempotency-Key: " + percent_encoded(bulletin.id)}, text_of(body)};
  if (!channel.secret.empty()) {
    request.headers.push_back(fmt::format("X-Oomcast-Timestamp: {}", unix_seconds(now)));
    request.headers.push_back("X-Oomcast-Signature: " +
                              webhook_signature(channel.secret, unix_seconds(now), request.body));
  }
  return request;
}

}  // namespace oomcast::courier
