#include "report/html/page.hpp"

#include "base/text.hpp"

asm(".pushsection .rodata\n"
    "oomcast_front_end: .incbin \"" OOMCAST_FRONT_END_FILE
    "\"\n.byte 0\n"
    ".popsection\n");

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
extern "C" __attribute__((visibility("hidden"))) const char oomcast_front_end[];

namespace oomcast::report {
namespace {

std::string html_with(std::string_view view, Language language, std::string_view may_connect_to) {
  std::string html = &oomcast_front_end[0];
  const auto fill = [&](std::string_view placeholder, std::string_view text) {
    html.replace(html.find(placeholder), placeholder.size(), text);
  };
  fill("{{language}}", name_of(language));
  fill("{{connect}}", may_connect_to);
  // In JSON, `<` occurs only inside strings. Once it is escaped, no text can close the script element or open a
  // comment.
  fill("{{view}}", replaced(view, "<", "\\u003c"));
  return html;
}

}  // namespace

std::string offline_html(std::string_view view, Language language) { return html_with(view, language, "'none'"); }

std::string dashboard_html(Language language) { return html_with(R"({"view":"dashboard"})", language, "'self'"); }

}  // namespace oomcast::report
