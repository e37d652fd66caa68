#include <cstdint>
#include <stdexcept>

#include "support/explanations.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string flaw = oomcast::test::invalid_output_for(std::string(data, data + size));
  if (!flaw.empty()) throw std::logic_error(flaw);
  return 0;
}
