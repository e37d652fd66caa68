#include "cluster/prometheus/exposition.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"

namespace oomcast::prometheus {

std::string exposition(const Measures& measures) {
  std::map<std::string_view, std::string> families;
  measures([&](const Metric& metric, const LabelList& labels, double value) {
    std::string& text = families[metric.name];
    if (text.empty()) {
      text = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric.name, metric.help,
                         metric.is_counter() ? "counter" : "gauge");
    }
    text += metric.name;
    char before = '{';
    for (const auto& [name, content] : labels) {
      if (content.empty()) continue;
      text.append(1, std::exchange(before, ',')).append(name).append("=\"");
      // One byte of broken UTF-8 in a process's name would fail the whole scrape.
      for (const char c : printable(content)) text.append(c == '\\' || c == '"' ? 1 : 0, '\\').push_back(c);
      text += '"';
    }
    fmt::format_to(std::back_inserter(text), "{} {}\n", before == ',' ? "}" : "", value);
  });
  std::string whole;
  for (const auto& [name, text] : families) whole += text;
  return whole;
}

}  // namespace oomcast::prometheus
