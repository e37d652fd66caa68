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

#include "base/text.hpp"
#include "base/url.hpp"
#include "store/json_file.hpp"

namespace oomcast::alerts {
namespace {

using store::Json;
using Octets = std::vector<unsigned char>;

// The text of a message.

/// A message that is delayed by more than this says so, since its "in 31 min" does not count from now.
constexpr Seconds notable_delay = 2min;

std::string label_of(const AlertMessage& message, Translator translator) {
  if (message.is_outdated) return translator.say("OUTDATED", "已过时");
  if (message.stage == Stage::ended) return translator.say("ENDED", "已结束");
  if (message.stage == Stage::died) return translator.say("DIED", "已终止");
  if (message.stage == Stage::lost) return translator.say("LOST", "已失联");
  if (message.stage == Stage::test) return translator.say("TEST", "测试");
  switch (message.level) {
    case Level::resolved: return translator.say("RESOLVED", "已解除");
    case Level::info: return translator.say("INFO", "提示");
    case Level::warning: return translator.say("WARNING", "警告");
    case Level::critical: return translator.say("CRITICAL", "严重");
  }
  return {};
}

/// The first line is the title, such as `[oomcast] WARNING node7: host memory runs out in about 31 min (26-38 min)`.
std::vector<std::string> lines_of(const AlertMessage& message, Language language, Moment now) {
  const Translator translator{language};
  const MessageText& text = message.in(language);
  std::vector<std::string> lines{translator.say("[oomcast] {} {}: {}", "[oomcast] {} {}：{}",
                                                label_of(message, translator), message.host, text.headline)};
  if (const Seconds delay = now - message.time; delay > notable_delay) {
    lines.push_back(translator.say("This message was delayed. It describes the job {} ago.",
                                   "本消息有延迟，描述的是 {}前的情况。", translator.duration(delay)));
  }
  std::ranges::copy(text.lines, std::back_inserter(lines));
  lines.push_back(message.incident == message.id
                      ? translator.say("Id: {}", "编号：{}", message.id)
                      : translator.say("Id: {}, following {}", "编号：{}，接续 {}", message.id, message.incident));
  for (std::string& line : lines) line = printable(line);
  return lines;
}

/// The keyword is the user's own, and must arrive as it was typed.
std::vector<std::string> with_keyword(std::vector<std::string> lines, const Channel& channel) {
  if (!channel.keyword.empty()) lines.front().insert(0, channel.keyword + " ");
  return lines;
}

/// Replaces what a chat service would read as a mention, a link or emphasis with characters that look similar.
std::string without_markup(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> swaps{
      {{"<", "‹"}, {">", "›"}, {"@", "＠"}, {"](", "] ("}, {"***", "∗∗∗"}, {"**", "∗∗"}, {"~~", "∼∼"}}};
  std::string safe(text);
  for (const auto& [markup, lookalike] : swaps) safe = replaced(safe, markup, lookalike);
  return safe;
}

/// The lines for a service that may show them in a chat.
std::vector<std::string> chat_lines_of(const AlertMessage& message, const Channel& channel, Moment now) {
  auto lines = lines_of(message, channel.language, now);
  for (std::string& line : lines) line = without_markup(line);
  return with_keyword(std::move(lines), channel);
}

/// Joins `lines` within `most_bytes`. The longest lines are cut, so that no line is lost entirely.
std::string joined(const std::vector<std::string>& lines, std::size_t most_bytes = std::string::npos) {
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

// Each service's request.

std::string json_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// In UTC, as in RFC 3339.
std::string timestamp(Moment time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(unix_seconds(time))); }

std::string hmac_sha256(std::string_view key, std::string_view message) {
  const Octets input(message.begin(), message.end());
  Octets mac(SHA256_DIGEST_LENGTH);
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), input.data(), input.size(), mac.data(), nullptr) ==
      nullptr)
    throw std::runtime_error("OpenSSL cannot compute a signature; check its configuration");
  return {mac.begin(), mac.end()};
}

constexpr std::size_t most_wecom_bytes = 2048;
constexpr std::size_t most_slack_bytes = 3900;
/// DingTalk and Feishu accept a body of 20 kB, and JSON's escapes can double the size of a text.
constexpr std::size_t most_robot_bytes = 9000;

ServiceRequest wecom_request(const AlertMessage& message, const Channel& channel, Moment now) {
  const std::string text = joined(chat_lines_of(message, channel, now), most_wecom_bytes);
  return {.url = channel.url, .body = json_text({{"msgtype", "text"}, {"text", {{"content", text}}}})};
}

ServiceRequest dingtalk_request(const AlertMessage& message, const Channel& channel, Moment now) {
  const std::string text = joined(chat_lines_of(message, channel, now), most_robot_bytes);
  Url url = Url::parse(channel.url).value_or(Url());
  if (!channel.secret.empty()) {
    const std::string milliseconds = std::to_string(1000 * unix_seconds(now));
    url.add_parameter("timestamp", milliseconds);
    url.add_parameter("sign", base64(hmac_sha256(channel.secret, milliseconds + "\n" + channel.secret)));
  }
  return {.url = url.text(), .body = json_text({{"msgtype", "text"}, {"text", {{"content", text}}}})};
}

ServiceRequest feishu_request(const AlertMessage& message, const Channel& channel, Moment now) {
  const std::string text = joined(chat_lines_of(message, channel, now), most_robot_bytes);
  Json body{{"msg_type", "text"}, {"content", {{"text", text}}}};
  if (!channel.secret.empty()) {
    const std::string seconds = std::to_string(unix_seconds(now));
    body["timestamp"] = seconds;
    body["sign"] = base64(hmac_sha256(seconds + "\n" + channel.secret, ""));
  }
  return {.url = channel.url, .body = json_text(body)};
}

ServiceRequest slack_request(const AlertMessage& message, const Channel& channel, Moment now) {
  auto lines = chat_lines_of(message, channel, now);
  for (std::string& line : lines) line = replaced(line, "&", "&amp;");
  return {.url = channel.url,
          .body = json_text({{"text", joined(lines, most_slack_bytes)}, {"mrkdwn", false}, {"unfurl_links", false}})};
}

Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json figure_json(const AlertMessage& message, std::string_view name) {
  const auto found = message.figures.find(std::string(name));
  if (found == message.figures.end()) return {};
  return name == "confidence" ? Json(found->second) : Json(std::llround(found->second));
}

/// Our own scheme: `sha256=`, and the HMAC of `SECONDS.BODY` in hexadecimal.
std::string webhook_signature(std::string_view secret, std::int64_t unix_seconds, std::string_view body) {
  std::string text = "sha256=";
  for (const char byte : hmac_sha256(secret, fmt::format("{}.{}", unix_seconds, body)))
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

ServiceRequest webhook_request(const AlertMessage& message, const Channel& channel, Moment now) {
  const auto lines = chat_lines_of(message, channel, now);
  const auto& neighbour = message.neighbour;
  Json body{{"schema", 1},
            {"id", message.id},
            {"incident", message.incident},
            {"stage", name_of(message.stage)},
            {"level", name_of(message.level)},
            {"outdated", message.is_outdated},
            {"time", timestamp(message.time)},
            {"host", message.host},
            {"job", unless_empty(message.job)},
            {"run", unless_empty(message.run)},
            {"kind", message.stage == Stage::test ? Json() : Json(name_of(message.kind))},
            {"resource", unless_empty(message.resource)},
            {"event", unless_empty(message.event)},
            {"reason", message.reason ? Json(name_of(*message.reason)) : Json()},
            {"neighbour", neighbour ? Json{{"pid", neighbour->pid}, {"name", neighbour->name}} : Json()}};
  for (const std::string_view name : figure_names) body[std::string(name)] = figure_json(message, name);
  Json& findings = body["findings"] = Json::array();
  for (const FindingSummary& finding : message.findings) {
    findings.push_back({{"cause", name_of(finding.cause)},
                        {"file", unless_empty(finding.file)},
                        {"line", finding.line > 0 ? Json(finding.line) : Json()},
                        {"library", unless_empty(finding.library)}});
  }
  body["title"] = lines.front();
  body["text"] = joined(lines);

  ServiceRequest request{channel.url, {"Idempotency-Key: " + percent_encoded(message.id)}, json_text(body)};
  if (!channel.secret.empty()) {
    request.headers.push_back(fmt::format("X-Oomcast-Timestamp: {}", unix_seconds(now)));
    request.headers.push_back("X-Oomcast-Signature: " +
                              webhook_signature(channel.secret, unix_seconds(now), request.body));
  }
  return request;
}

/// An alert survives this many missed reminders, as Prometheus's own alerts do.
constexpr int missed_reminders_allowed = 4;
/// How long a death or an event counts as firing. This is long enough for any usual `group_interval`.
constexpr Seconds one_time_alert_duration = 15min;

std::string_view alert_name(Stage stage) {
  switch (stage) {
    case Stage::died: return "OomcastJobDied";
    case Stage::lost: return "OomcastWatcherLost";
    case Stage::event: return "OomcastEvent";
    case Stage::test: return "OomcastTest";
    default: return "OomcastForecast";
  }
}

/// Labels are an alert's identity, so they hold only what stays the same throughout an incident.
Json labels_of(const AlertMessage& message, Stage stage, Level level) {
  Json labels{{"alertname", alert_name(stage)},
              {"severity", name_of(level)},
              {"instance", without_markup(message.host)},
              {"incident", message.incident}};
  if (stage == Stage::test) return labels;
  labels["job"] = without_markup(message.job);
  labels["kind"] = name_of(message.kind);
  if (stage == Stage::event) {
    labels["event"] = message.event;
    labels["id"] = message.id;
  }
  return labels;
}

ServiceRequest alertmanager_request(const AlertMessage& message, const Channel& channel, Moment now) {
  const auto lines = chat_lines_of(message, channel, now);
  const Json annotations{{"summary", lines.front()}, {"description", joined(lines)}, {"id", message.id}};
  Json alerts = Json::array();
  const auto add = [&](Stage stage, Level level, Moment start, Moment end) {
    alerts.push_back({{"labels", labels_of(message, stage, level)},
                      {"annotations", annotations},
                      {"startsAt", timestamp(std::min(start, now))},
                      {"endsAt", timestamp(end)}});
  };
  if (message.previous != Level::resolved && !message.is_outdated)
    add(Stage::opened, message.previous, message.since, now);
  if (message.is_forecast()) {
    const bool fires = !message.is_outdated && message.level >= channel.min_level;
    const Seconds rest = fires ? missed_reminders_allowed * channel.resend_interval : 0s;
    add(message.stage, message.level, message.since, now + rest);
  } else if (!message.is_all_clear()) {
    add(message.stage, message.level, now, now + one_time_alert_duration);
  }

  ServiceRequest request{.url = channel.url, .body = json_text(alerts)};
  if (!channel.secret.empty()) request.headers.push_back("Authorization: Bearer " + channel.secret);
  return request;
}

/// Slack's workflows respond in JSON, and its webhooks with one word.
bool is_slack_ok(std::string_view text, const Json& body) {
  return trim(text) == "ok" || (body.contains("ok") && body.at("ok") == true);
}

// The table of services.

struct WebApi {
  Service service;
  ServiceRequest (*request)(const AlertMessage&, const Channel&, Moment);
  /// For a chat robot, which reports errors in its JSON body: the field with the code (0 is success) and with the text.
  std::string_view code_field;
  std::string_view text_field;
  /// For another service that confirms a message in its body. Without either check, any 2xx status is a success.
  bool (*is_confirmation)(std::string_view, const Json&) = nullptr;
};

constexpr std::array web_apis{
    WebApi{Service::wecom, wecom_request, "errcode", "errmsg"},
    WebApi{Service::dingtalk, dingtalk_request, "errcode", "errmsg"},
    WebApi{Service::feishu, feishu_request, "code", "msg"},
    WebApi{.service = Service::slack, .request = slack_request, .is_confirmation = is_slack_ok},
    WebApi{Service::webhook, webhook_request},
    WebApi{Service::alertmanager, alertmanager_request},
};
static_assert(web_apis.size() + 1 == services.size(), "every service except email needs a row");

const WebApi& api_of(Service service) { return *std::ranges::find(web_apis, service, &WebApi::service); }

// What a response means.

using enum SendResult::Status;

/// An error that a robot reports in its body, mostly with HTTP 200. The first row that matches counts. After an error
/// that is not listed, the message is tried again.
struct RobotError {
  Service service;
  std::int64_t code;
  SendResult::Status status;
  std::string_view meaning;
  Seconds wait{};
  std::string_view if_text_has;  ///< For a code with several meanings: words in its text, in lower case.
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

/// Empty if the body has no code.
std::optional<SendResult> robot_result(const WebApi& api, const Json& body) {
  const auto field = body.find(api.code_field);
  if (field == body.end() || field->is_structured()) return std::nullopt;
  const auto code = to_number<std::int64_t>(field->is_string() ? field->get<std::string>() : json_text(*field));
  if (!code) return std::nullopt;
  if (*code == 0) return SendResult();

  const auto text = body.find(api.text_field);
  const std::string quote = text != body.end() && text->is_string() ? ": " + text->get<std::string>() : "";
  for (const RobotError& error : robot_errors) {
    if (error.service == api.service && error.code == *code && contains(lowercase(quote), error.if_text_has))
      return SendResult{error.status, fmt::format("error {} ({}){}", *code, error.meaning, quote), error.wait};
  }
  return SendResult{failed, fmt::format("error {}{}", *code, quote)};
}

SendResult http_failure(const ServiceResponse& response) {
  const long status = response.status;
  if (status / 100 == 3) return {refused, fmt::format("HTTP {}, a redirect; give the URL that it leads to", status)};
  const bool is_temporary = status >= 500 || status == 408 || status == 425 || status == 429;
  const std::string_view body = trim(response.body);
  const bool is_page = body.starts_with('<');
  return {is_temporary ? failed : refused,
          body.empty() || is_page ? fmt::format("HTTP {}", status) : fmt::format("HTTP {}: {}", status, body)};
}

// Email.

constexpr std::size_t longest_subject = 300;
/// In base64, these many bytes fill the 76 columns that MIME allows in a line of the body and of the subject.
constexpr std::size_t body_line_bytes = 57;
constexpr std::size_t subject_word_bytes = 39;

/// Encoded by RFC 2047, unless the title is plain ASCII that no reader would try to decode.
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

ServiceRequest request_for(const AlertMessage& message, const Channel& channel, Moment now) {
  return api_of(channel.service).request(message, channel, now);
}

SendResult result_of(Service service, const ServiceResponse& response) {
  const WebApi& api = api_of(service);
  const Json body = Json::parse(response.body, nullptr, false);
  const bool is_robot = !api.code_field.empty();
  const auto coded = is_robot ? robot_result(api, body) : std::nullopt;
  const bool is_confirmed =
      is_robot ? coded.has_value() : api.is_confirmation == nullptr || api.is_confirmation(response.body, body);
  SendResult result;
  if (coded && coded->status != delivered) {
    result = *coded;
  } else if (response.status / 100 != 2) {
    result = http_failure(response);
  } else if (!is_confirmed) {
    result = {failed, fmt::format("HTTP {}, but the response is not a confirmation from {}: {}", response.status,
                                  name_of(service), trim(response.body))};
  }
  // HTTP 429 is a rate limit, whatever the code in its body means otherwise.
  if (response.status == 429) result.status = failed;
  if (result.status != delivered) result.wait = std::max(result.wait, response.retry_after);
  return result;
}

std::string email_of(const AlertMessage& message, const Channel& channel, Moment now) {
  const auto lines = with_keyword(lines_of(message, channel.language, now), channel);
  const auto message_id = [&](const std::string& id) {
    return fmt::format("<oomcast.{}{}>", percent_encoded(id), channel.from.substr(channel.from.find('@')));
  };
  std::string email = fmt::format("Date: {:%a, %d %b %Y %T} +0000\r\nFrom: oomcast <{}>\r\nTo: {}\r\n",
                                  fmt::gmtime(unix_seconds(now)), channel.from, fmt::join(channel.to, ",\r\n "));
  email += subject_header(lines.front()) + "Message-ID: " + message_id(message.id) + "\r\n";
  if (message.incident != message.id)
    email += fmt::format("In-Reply-To: {0}\r\nReferences: {0}\r\n", message_id(message.incident));
  email +=
      "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\nContent-Type: text/plain; charset=UTF-8\r\n"
      "Content-Transfer-Encoding: base64\r\n\r\n";
  const std::string body = replaced(joined(lines) + "\n", "\n", "\r\n");
  for (std::size_t at = 0; at < body.size(); at += body_line_bytes)
    email += base64(body.substr(at, body_line_bytes)) + "\r\n";
  return email;
}

std::string base64(std::string_view bytes) {
  const Octets input(bytes.begin(), bytes.end());
  Octets output(((input.size() + 2) / 3 * 4) + 1);
  const int size = EVP_EncodeBlock(output.data(), input.data(), static_cast<int>(input.size()));
  return {output.begin(), output.begin() + size};
}

}  // namespace oomcast::alerts
