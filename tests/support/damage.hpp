#pragma once

#include <rapidcheck.h>

#include <string>

namespace oomcast::test {

/// `text` with a few pieces lost, repeated or replaced. For use within a property.
inline std::string damaged(std::string text) {
  const auto below = [](std::size_t end) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end));
  };
  for (std::size_t edits = 1 + below(4); edits > 0; --edits) {
    const std::string piece = text.substr(below(text.size() + 1), below(40));
    const std::string noise = *rc::gen::resize(8, rc::gen::arbitrary<std::string>());
    text.replace(below(text.size() + 1), below(20),
                 *rc::gen::element<std::string>("", piece, noise, "-", "\"", "e308", "\n"));
  }
  return text;
}

}  // namespace oomcast::test
