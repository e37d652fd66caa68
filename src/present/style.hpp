#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace oomcast::present {

enum class Tone : std::uint8_t { plain, good, warning, bad };

/// Whether text may carry terminal codes.
class Style {
 public:
  /// Plain text.
  Style() = default;

  /// Codes go only to a terminal that understands them, and never if `NO_COLOR` is set.
  static Style of(int descriptor);

  [[nodiscard]] bool has_codes() const { return has_codes_; }
  [[nodiscard]] std::string paint(Tone tone, std::string_view text) const;

 private:
  bool has_codes_ = false;
};

}  // namespace oomcast::present
