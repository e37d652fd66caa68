#include "alerts/sender/services.hpp"

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "store/json_file.hpp"
#include "support/alert_messages.hpp"
#include "support/printers.hpp"

namespace oomcast::alerts {
namespace {

using store::Json;
using test::some_day;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

AlertMessage wordy(std::string_view piece) {
  AlertMessage message{.id = "id-2", .incident = "id-1", .level = Level::critical, .time = some_day, .host = "node"};
  message.english.headline = "memory runs out";
  for (int i = 0; i < 20; ++i) message.english.lines.push_back(replaced(std::string(600, '.'), ".", piece));
  message.english.lines.emplace_back("Report: here");
  return message;
}

TEST(Signing, MatchesIndependentVectors) {
  const auto request = [](Service service) {
    return request_for({}, {.service = service, .url = "https://chat.example/send?a=b", .secret = "SECtest"}, some_day);
  };
  EXPECT_EQ(
      request(Service::dingtalk).url,
      "https://chat.example/send?a=b&timestamp=1700000000000&sign=aZLLrriXgn05YbwaGR7knYsLeJADjr9NwLaNNKpxh4g%3D");
  EXPECT_EQ(Json::parse(request(Service::feishu).body).at("sign"), "G7XpBpG8NgG02fJOAhX6FRAObIljmFoxVReo8I62pEk=");
}

TEST(Chat, ALongMessageFitsAndKeepsItsKeywordItsEndAndWholeCharacters) {
  for (const char* const piece : {"长", "\"", "&", "<", "😀"}) {
    const auto request = [&](Service service) {
      return request_for(wordy(piece), {.service = service, .keyword = "告警"}, some_day).body;
    };
    EXPECT_LE(request(Service::dingtalk).size(), 20'000);
    EXPECT_LE(request(Service::feishu).size(), 20'000);
    EXPECT_LE(Json::parse(request(Service::slack)).at("text").get<std::string>().size(), 4000);
    const std::string text = Json::parse(request(Service::wecom)).at("text").at("content");
    EXPECT_THAT(text.size(), testing::AllOf(testing::Gt(1950), testing::Le(2048)));
    EXPECT_THAT(text, StartsWith("告警 [oomcast] CRITICAL node: memory runs out\n"));
    EXPECT_THAT(text, EndsWith("...\nReport: here\nId: id-2, following id-1"));
    EXPECT_THAT(text, Not(HasSubstr("\xef\xbf\xbd")));
  }
}

TEST(Chat, ALateMessageSaysSo) {
  EXPECT_THAT(request_for(wordy("x"), {}, some_day + 3h).body, HasSubstr("It describes the job 3.0 h ago."));
  EXPECT_THAT(request_for(wordy("x"), {.language = Language::zh}, some_day + 5min).body, HasSubstr("5 分钟前的情况"));
  EXPECT_THAT(request_for(wordy("x"), {}, some_day + 1min).body, Not(HasSubstr("delayed")));
}

TEST(Email, NoTextBecomesAHeaderOrALongLine) {
  AlertMessage message = wordy("长");
  message.host = "node\r\nBcc: x@example.com =?UTF-8?B?eA==?=";
  message.id = "a>\r\nBcc: y@example.com";
  const std::string email = email_of(message, {.to = {"a@example.com"}, .from = "b@example.com"}, some_day);
  EXPECT_THAT(email, StartsWith("Date: Tue, 14 Nov 2023 22:13:20 +0000\r\n"));
  for (const std::string_view line : words(email, "\r\n")) {
    EXPECT_LE(line.size(), 76);
    EXPECT_FALSE(line.starts_with("Bcc"));
  }
}

TEST(ServiceResponses, SayWhetherToTryAgainAndWhen) {
  using enum SendResult::Status;
  const auto judged = [](Service service, const ServiceResponse& response) {
    const SendResult result = result_of(service, response);
    return std::pair(result.status, static_cast<int>(result.wait.count()));
  };
  EXPECT_EQ(judged(Service::dingtalk, {200, R"({"errcode":0})"}), std::pair(delivered, 0));
  EXPECT_EQ(judged(Service::dingtalk, {200, R"({"errcode":410100})"}), std::pair(failed, 600));
  EXPECT_EQ(judged(Service::dingtalk, {200, R"({"errcode":"310000","errmsg":7})"}), std::pair(refused, 0));
  EXPECT_EQ(judged(Service::dingtalk, {500, R"({"errcode":0})"}), std::pair(failed, 0));
  EXPECT_EQ(judged(Service::wecom, {200, R"({"errcode":45009})"}), std::pair(failed, 60));
  EXPECT_EQ(judged(Service::wecom, {200, R"({"errcode":12345})"}), std::pair(failed, 0));
  EXPECT_EQ(judged(Service::wecom, {200, "[0]"}), std::pair(failed, 0));
  EXPECT_EQ(judged(Service::feishu, {400, R"({"code":11232})", 7s}), std::pair(failed, 7));
  EXPECT_EQ(judged(Service::dingtalk, {200, R"({"errcode":130101})"}), std::pair(failed, 600));
  EXPECT_EQ(judged(Service::feishu, {400, R"({"code":9499,"msg":"too many request"})"}), std::pair(failed, 0));
  EXPECT_EQ(judged(Service::feishu, {400, R"({"code":9499,"msg":"Bad Request"})"}), std::pair(refused, 0));
  EXPECT_EQ(judged(Service::feishu, {429, R"({"code":9499})"}), std::pair(failed, 0));
  EXPECT_EQ(judged(Service::slack, {200, R"({"ok":false})"}), std::pair(failed, 0));
  EXPECT_EQ(judged(Service::slack, {200, R"({"ok":true})"}), std::pair(delivered, 0));
  EXPECT_EQ(judged(Service::slack, {410, "channel_is_archived"}), std::pair(refused, 0));
  EXPECT_EQ(judged(Service::slack, {429, ""}), std::pair(failed, 0));
  EXPECT_EQ(judged(Service::dingtalk, {200, R"({"errcode":-1,"errmsg":"system busy"})"}), std::pair(failed, 0));
  EXPECT_EQ(judged(Service::feishu, {200, R"({"code":11232,"msg":"frequency limited"})"}), std::pair(failed, 0));
  EXPECT_EQ(judged(Service::webhook, {429, "", 2s}), std::pair(failed, 2));
  EXPECT_EQ(judged(Service::webhook, {204, ""}), std::pair(delivered, 0));
  EXPECT_EQ(judged(Service::webhook, {503, "", 30s}), std::pair(failed, 30));
}

}  // namespace
}  // namespace oomcast::alerts
