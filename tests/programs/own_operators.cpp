// A Python extension with an operator new of its own. Its blocks must never be passed to free.
#include <cstdlib>
#include <new>
#include <string>

namespace {

constexpr std::size_t header = 16;
int blocks_made = 0;

}  // namespace

void* operator new(std::size_t size) {
  ++blocks_made;
  auto* const start = static_cast<char*>(std::malloc(header + size));
  return start + header;
}

void operator delete(void* block) noexcept {
  if (block != nullptr) std::free(static_cast<char*>(block) - header);
}

void operator delete(void* block, std::size_t /*unused*/) noexcept { operator delete(block); }

/// The C++ library makes the string's block, and this file frees it.
extern "C" int uses_its_own() {
  std::string text;
  text.append(1000, 'x');
  return blocks_made;
}
