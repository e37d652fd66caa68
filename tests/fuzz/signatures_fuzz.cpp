// The bytes are a user's table, and then also the log that it is tried on.

#include <cstdint>

#include "support/explanations.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace oomcast;
  const std::string text(data, data + size);
  try {
    explain::Signatures signatures;
    signatures.add(text, "table");
    explain::Explainer explainer(std::move(signatures));
    test::explanation_of(text, explainer);
  } catch (const UserError& error) {
    if (printable(error.what()) != error.what()) throw;
  }
  return 0;
}
