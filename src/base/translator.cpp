#include "base/translator.hpp"

#include <array>

#include "base/text.hpp"
#include "base/units.hpp"

namespace oomcast {
namespace {

std::string with_units_in(Language language, std::string text) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> units{
      {{" ms", " 毫秒"}, {" s", " 秒"}, {" min", " 分钟"}, {" h", " 小时"}, {" days", " 天"}, {" to", "至"}}};
  if (language == Language::en) return text;
  for (const auto& [english, chinese] : units) text = replaced(text, english, chinese);
  return text;
}

}  // namespace

std::string Translator::duration(Seconds time) const { return with_units_in(language, format_duration(time)); }

std::string Translator::range(Seconds low, Seconds high) const {
  return with_units_in(language, format_range(low, high));
}

}  // namespace oomcast
