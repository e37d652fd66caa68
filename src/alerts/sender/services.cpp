#include "alerts/sender/services.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <vector>

#include "base/text.hpp"
#include "base/translator.hpp"

namespace oomcast::sender {
namespace {

/// A message that is later than this says so, since its "31 min" no longer count from now.
constexpr Seconds notable_delay = 2min;

std::string label_of(const alerts::AlertMessage& bulletin, Translator translator) {
  if (bulletin.is_overtaken) return translator.say("OUTDATED", "已过时");
  if (bulletin.stage == alerts::Stage::ended) return translator.say("ENDED", "已结束");
  if (bulletin.stage == alerts::Stage::died) return translator.say("DIED", "已终止");
  if (bulletin.stage == alerts::Stage::lost) return translator.say("LOST", "已失联");
  if (bulletin.stage == alerts::Stage::test) return translator.say("TEST", "测试");
  switch (bulletin.level) {
    case Level::resolved: return translator.say("RESOLVED", "已解除");
    case Level::info: return translator.say("INFO", "提示");
    case Level::warning: return translator.say("WARNING", "警告");
    case Level::critical: return translator.say("CRITICAL", "严重");
  }
  return {};
}

std::string title_of(const alerts::AlertMessage& bulletin, const alerts::Channel& channel) {
  const Translator translator{channel.language};
  return translator.say("[oomcast] {} {}: {}", "[oomcast] {} {}：{}", label_of(bulletin, translator), bulletin.host,
                        bulletin.in(channel.language).headline);
}

/// The keyword is the user's own, and must arrive as it was typed.
std::vector<std::string> with_keyword(std::vector<std::string> lines, const alerts::Channel& channel) {
  if (!channel.keyword.empty()) lines.front().insert(0, channel.keyword + " ");
  return lines;
}

std::vector<std::string> bare_lines(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now) {
  const Translator translator{channel.language};
  std::vector<std::string> lines{title_of(bulletin, channel)};
  if (const Seconds delay = now - bulletin.time; delay > notable_delay)
    lines.push_back(translator.say("This was so {} ago.", "这是 {}前的情况。", translator.duration(delay)));
  std::ranges::copy(bulletin.in(channel.language).lines, std::back_inserter(lines));
  lines.push_back(bulletin.incident == bulletin.id
                      ? translator.say("Id: {}", "编号：{}", bulletin.id)
                      : translator.say("Id: {}, following {}", "编号：{}，接续 {}", bulletin.id, bulletin.incident));
  for (std::string& line : lines) line = printable(line);
  return lines;
}

}  // namespace

std::vector<std::string> lines_of(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now) {
  return with_keyword(bare_lines(bulletin, channel, now), channel);
}

std::string defused(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> swaps{
      {{"<", "‹"}, {">", "›"}, {"@", "＠"}, {"](", "] ("}, {"***", "∗∗∗"}, {"**", "∗∗"}, {"~~", "∼∼"}}};
  std::string safe(text);
  for (const auto& [sign, likeness] : swaps) safe = replaced(safe, sign, likeness);
  return safe;
}

std::vector<std::string> defused_lines_of(const alerts::AlertMessage& bulletin, const alerts::Channel& channel,
                                          Moment now) {
  auto lines = bare_lines(bulletin, channel, now);
  for (std::string& line : lines) line = defused(line);
  return with_keyword(std::move(lines), channel);
}

std::string joined(const std::vector<std::string>& lines, std::size_t most_bytes) {
  // Short lines leave what they do not need of their share to the longer ones.
  std::vector<std::size_t> sizes(lines.size());
  std::ranges::transform(lines, sizes.begin(), &std::string::size);
  std::ranges::sort(sizes);
  std::size_t room = most_bytes - std::min(most_bytes, lines.size());
  std::size_t share = room;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    share = room / (sizes.size() - i);
    if (sizes[i] > share) break;
    room -= sizes[i];
  }
  std::string text;
  for (const std::string& line : lines) text.append(text.empty() ? "" : "\n").append(shortened(line, share));
  return shortened(text, most_bytes);
}

std::string timestamp(Moment time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(unix_seconds(time))); }

namespace {

using Octets = std::vector<unsigned char>;

std::string hmac_sha256(std::string_view key, std::string_view message) {
  const Octets input(message.begin(), message.end());
  Octets mac(SHA256_DIGEST_LENGTH);
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), input.data(), input.size(), mac.data(), nullptr) ==
      nullptr)
    throw std::runtime_error("OpenSSL cannot compute a signature; check its configuration");
  return {mac.begin(), mac.end()};
}

}  // namespace

std::string base64(std::string_view bytes) {
  const Octets input(bytes.begin(), bytes.end());
  Octets output(((input.size() + 2) / 3 * 4) + 1);
  const int size = EVP_EncodeBlock(output.data(), input.data(), static_cast<int>(input.size()));
  return {output.begin(), output.begin() + size};
}

std::string dingtalk_signature(std::string_view secret, std::int64_t unix_milliseconds) {
  return base64(hmac_sha256(secret, fmt::format("{}\n{}", unix_milliseconds, secret)));
}

std::string feishu_signature(std::string_view secret, std::int64_t unix_seconds) {
  return base64(hmac_sha256(fmt::format("{}\n{}", unix_seconds, secret), ""));
}

std::string webhook_signature(std::string_view secret, std::int64_t unix_seconds, std::string_view body) {
  std::string text = "sha256=";
  for (const char byte : hmac_sha256(secret, fmt::format("{}.{}", unix_seconds, body)))
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

namespace {

constexpr std::size_t most_wecom_bytes = 2048;
constexpr std::size_t most_slack_bytes = 3900;
/// DingTalk and Feishu take a body of 20 kB, and JSON's escapes can double a text.
constexpr std::size_t most_robot_bytes = 9000;

std::string robot_body(const std::string& text) {
  return text_of({{"msgtype", "text"}, {"text", {{"content", text}}}});
}

std::string dingtalk_url(const alerts::Channel& channel, Moment now) {
  if (channel.secret.empty()) return channel.url;
  const std::int64_t milliseconds = 1000 * unix_seconds(now);
  return fmt::format("{}{}timestamp={}&sign={}", channel.url, channel.url.find('?') == std::string::npos ? '?' : '&',
                     milliseconds, percent_encoded(dingtalk_signature(channel.secret, milliseconds)));
}

std::string feishu_body(const std::string& text, const std::string& secret, Moment now) {
  Json body{{"msg_type", "text"}, {"content", {{"text", text}}}};
  if (!secret.empty()) {
    body["timestamp"] = std::to_string(unix_seconds(now));
    body["sign"] = feishu_signature(secret, unix_seconds(now));
  }
  return text_of(body);
}

std::string slack_body(std::vector<std::string> lines) {
  for (std::string& line : lines) line = replaced(line, "&", "&amp;");
  return text_of({{"text", joined(lines, most_slack_bytes)}, {"mrkdwn", false}, {"unfurl_links", false}});
}

}  // namespace

Request chat_request(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now) {
  const auto lines = defused_lines_of(bulletin, channel, now);
  switch (channel.service) {
    case alerts::Service::wecom: return {.url = channel.url, .body = robot_body(joined(lines, most_wecom_bytes))};
    case alerts::Service::dingtalk:
      return {.url = dingtalk_url(channel, now), .body = robot_body(joined(lines, most_robot_bytes))};
    case alerts::Service::feishu:
      return {.url = channel.url, .body = feishu_body(joined(lines, most_robot_bytes), channel.secret, now)};
    default: return {.url = channel.url, .body = slack_body(lines)};
  }
}

namespace {

Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json figure_json(const alerts::AlertMessage& bulletin, std::string_view name) {
  const auto found = bulletin.figures.find(std::string(name));
  if (found == bulletin.figures.end()) return {};
  return name == "confidence" ? Json(found->second) : Json(std::llround(found->second));
}

}  // namespace

Request webhook_request(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now) {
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
            {"kind", bulletin.stage == alerts::Stage::test ? Json() : Json(name_of(bulletin.kind))},
            {"resource", unless_empty(bulletin.resource)},
            {"event", unless_empty(bulletin.event)}};
  for (const std::string_view name : alerts::figure_names) body[std::string(name)] = figure_json(bulletin, name);
  Json& findings = body["findings"] = Json::array();
  for (const alerts::FindingSummary& suspect : bulletin.suspects) {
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

namespace {

/// An alert outlasts this many missed reminders, as Prometheus's own do.
constexpr int reminders_of_grace = 4;
/// For how long a thing that has happened counts as firing: long enough for any usual `group_interval`.
constexpr Seconds happening_fires_for = 15min;

std::string_view alert_name(alerts::Stage stage) {
  switch (stage) {
    case alerts::Stage::died: return "OomcastJobDied";
    case alerts::Stage::lost: return "OomcastWatcherLost";
    case alerts::Stage::event: return "OomcastEvent";
    case alerts::Stage::test: return "OomcastTest";
    default: return "OomcastForecast";
  }
}

/// Labels are an alert's identity, so they hold only what stays the same throughout an incident.
Json labels_of(const alerts::AlertMessage& bulletin, alerts::Stage stage, Level level) {
  Json labels{{"alertname", alert_name(stage)},
              {"severity", name_of(level)},
              {"instance", defused(bulletin.host)},
              {"incident", bulletin.incident}};
  if (stage == alerts::Stage::test) return labels;
  labels["job"] = defused(bulletin.job);
  labels["kind"] = name_of(bulletin.kind);
  if (stage == alerts::Stage::event) {
    labels["event"] = bulletin.event;
    labels["id"] = bulletin.id;
  }
  return labels;
}

}  // namespace

Request alertmanager_request(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now) {
  const auto lines = defused_lines_of(bulletin, channel, now);
  const Json annotations{{"summary", lines.front()}, {"description", joined(lines)}, {"id", bulletin.id}};
  Json alerts = Json::array();
  const auto add = [&](alerts::Stage stage, Level level, Moment start, Moment end) {
    alerts.push_back({{"labels", labels_of(bulletin, stage, level)},
                      {"annotations", annotations},
                      {"startsAt", timestamp(std::min(start, now))},
                      {"endsAt", timestamp(end)}});
  };
  if (bulletin.previous != Level::resolved && !bulletin.is_overtaken)
    add(alerts::Stage::opened, bulletin.previous, bulletin.since, now);
  if (bulletin.is_forecast()) {
    const bool fires = !bulletin.is_overtaken && bulletin.level >= channel.min_level;
    const Seconds rest = fires ? reminders_of_grace * channel.resend_interval : 0s;
    add(bulletin.stage, bulletin.level, bulletin.since, now + rest);
  } else if (!bulletin.is_all_clear()) {
    add(bulletin.stage, bulletin.level, now, now + happening_fires_for);
  }

  Request request{.url = channel.url, .body = text_of(alerts)};
  if (!channel.secret.empty()) request.headers.push_back("Authorization: Bearer " + channel.secret);
  return request;
}

namespace {

constexpr std::size_t longest_subject = 300;
/// So many bytes make the 76 columns that MIME allows a line, of the body and of a subject.
constexpr std::size_t body_line_bytes = 57;
constexpr std::size_t subject_word_bytes = 39;

/// By RFC 2047, unless it is plain ASCII that no reader would try to decode.
std::string subject_header(const std::string& title) {
  const std::string subject = shortened(title, longest_subject);
  const bool is_ascii = std::ranges::all_of(subject, [](char c) { return c >= ' ' && c <= '~'; });
  if (is_ascii && subject.find("=?") == std::string::npos) return "Subject: " + subject + "\r\n";
  std::string header = "Subject:";
  for (std::string_view rest = subject; !rest.empty();) {
    const std::string_view piece = whole_characters(rest, subject_word_bytes);
    header += fmt::format(" =?UTF-8?B?{}?=\r\n", base64(piece));
    rest.remove_prefix(piece.size());
  }
  return header;
}

}  // namespace

std::string email_of(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now) {
  const auto lines = lines_of(bulletin, channel, now);
  const auto message_id = [&](const std::string& id) {
    return fmt::format("<oomcast.{}{}>", percent_encoded(id), channel.from.substr(channel.from.find('@')));
  };
  std::string email = fmt::format("Date: {:%a, %d %b %Y %T} +0000\r\nFrom: oomcast <{}>\r\nTo: {}\r\n",
                                  fmt::gmtime(unix_seconds(now)), channel.from, fmt::join(channel.to, ",\r\n "));
  email += subject_header(lines.front()) + "Message-ID: " + message_id(bulletin.id) + "\r\n";
  if (bulletin.incident != bulletin.id)
    email += fmt::format("In-Reply-To: {0}\r\nReferences: {0}\r\n", message_id(bulletin.incident));
  email +=
      "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\nContent-Type: text/plain; charset=UTF-8\r\n"
      "Content-Transfer-Encoding: base64\r\n\r\n";
  const std::string body = replaced(joined(lines) + "\n", "\n", "\r\n");
  for (std::size_t at = 0; at < body.size(); at += body_line_bytes)
    email += base64(body.substr(at, body_line_bytes)) + "\r\n";
  return email;
}

namespace {

using alerts::Outcome;
using alerts::Service;
using enum Outcome::Result;

/// An error that a robot reports in its body, mostly under HTTP 200. The first row that fits counts, and an error
/// that is not listed is tried again.
struct RobotError {
  Service service;
  std::int64_t code;
  Outcome::Result result;
  std::string_view meaning;
  Seconds wait{};
  std::string_view if_said;  ///< For a code with several meanings: words of its message, in lower case.
};

constexpr std::array robot_errors{
    RobotError{Service::dingtalk, 410100, failed, "too many messages, so the robot is blocked for 10 minutes", 10min},
    RobotError{Service::dingtalk, 130101, failed, "too many messages, so the robot is blocked for 10 minutes", 10min},
    RobotError{Service::dingtalk, 310000, refused, "check the secret, the keyword, the IP list and this host's clock"},
    RobotError{Service::dingtalk, 460101, refused, "the message is too long"},
    RobotError{Service::wecom, 45009, failed, "too many messages", 1min},
    RobotError{Service::wecom, 93000, refused, "check the URL"},
    RobotError{Service::wecom, 40058, refused, "the message is too long"},
    RobotError{Service::feishu, 11232, failed, "too many messages"},
    RobotError{Service::feishu, 9499, failed, "too many messages", 0s, "too many"},
    RobotError{Service::feishu, 19021, refused, "check the secret and this host's clock"},
    RobotError{Service::feishu, 19022, refused, "add this host to the robot's IP list"},
    RobotError{Service::feishu, 19024, refused, "set `keyword` to one of the robot's keywords"},
    RobotError{Service::feishu, 9499, refused, "the message was not understood"}};

bool is_robot(Service service) {
  return service == Service::dingtalk || service == Service::wecom || service == Service::feishu;
}

/// Empty if the body has no code.
std::optional<Outcome> robot_outcome(Service service, const Json& body) {
  const bool is_feishu = service == Service::feishu;
  const auto field = body.find(is_feishu ? "code" : "errcode");
  if (field == body.end() || field->is_structured()) return std::nullopt;
  const auto code = to_number<std::int64_t>(field->is_string() ? field->get<std::string>() : text_of(*field));
  if (!code) return std::nullopt;
  if (*code == 0) return Outcome();

  const auto said = body.find(is_feishu ? "msg" : "errmsg");
  const std::string quote = said != body.end() && said->is_string() ? ": " + said->get<std::string>() : "";
  for (const RobotError& error : robot_errors) {
    if (error.service == service && error.code == *code && contains(lowercase(quote), error.if_said))
      return Outcome{error.result, fmt::format("error {} ({}){}", *code, error.meaning, quote), error.wait};
  }
  return Outcome{failed, fmt::format("error {}{}", *code, quote)};
}

Outcome http_failure(const Response& response) {
  const long status = response.status;
  if (status / 100 == 3) return {refused, fmt::format("HTTP {}, a redirect; give the URL that it leads to", status)};
  const bool may_pass = status >= 500 || status == 408 || status == 425 || status == 429;
  const std::string_view body = trim(response.body);
  const bool is_page = body.starts_with('<');
  return {may_pass ? failed : refused,
          body.empty() || is_page ? fmt::format("HTTP {}", status) : fmt::format("HTTP {}: {}", status, body)};
}

/// Slack's workflows answer in JSON, and its webhooks in a word.
bool is_slack_ok(std::string_view text, const Json& body) {
  return trim(text) == "ok" || (body.contains("ok") && body.at("ok") == true);
}

}  // namespace

Outcome outcome_of(Service service, const Response& response) {
  const Json body = Json::parse(response.body, nullptr, false);
  const auto coded = is_robot(service) ? robot_outcome(service, body) : std::nullopt;
  Outcome outcome;
  if (coded && coded->result != delivered) {
    outcome = *coded;
  } else if (response.status / 100 != 2) {
    outcome = http_failure(response);
  } else if (is_robot(service) ? !coded : service == Service::slack && !is_slack_ok(response.body, body)) {
    outcome = {failed, fmt::format("HTTP {}, but not {}'s word of success: {}", response.status, name_of(service),
                                   trim(response.body))};
  }
  // HTTP 429 is a rate limit, whatever the code in its body means otherwise.
  if (response.status == 429) outcome.result = failed;
  if (outcome.result != delivered) outcome.wait = std::max(outcome.wait, response.retry_after);
  return outcome;
}

}  // namespace oomcast::sender
