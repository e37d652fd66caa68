#pragma once

#include <re2/re2.h>

#include <string_view>

namespace oomcast::explain {

inline RE2::Options pattern_options() {
  constexpr std::int64_t memory_of_each = 1U << 20U;
  RE2::Options options;
  options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_case_sensitive(false);
  options.set_log_errors(false);
  options.set_max_mem(memory_of_each);
  return options;
}

inline re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace oomcast::explain
