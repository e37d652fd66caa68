#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.hpp"
#include "courier/layout.hpp"
#include "courier/services.hpp"
#include "courier/signing.hpp"

namespace oomcast::courier {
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

std::string email_of(const Bulletin& bulletin, const notify::Channel& channel, Moment now) {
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

}  // namespace oomcast::courier
