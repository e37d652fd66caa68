#include "data/evidence.hpp"

#include <array>
#include <span>

#include "base/digest.hpp"

namespace oomcast {

std::uint64_t digest_of(const Frame& frame) {
  const std::array<std::size_t, 4> numbers{frame.offset, static_cast<std::size_t>(frame.line), frame.module.size(),
                                           frame.function.size()};
  return Digest().add(std::as_bytes(std::span(numbers))).add(frame.module).add(frame.function).add(frame.file).value();
}

std::uint64_t digest_of(const std::vector<FrameId>& stack) {
  return Digest().add(std::as_bytes(std::span(stack))).value();
}

std::uint64_t digest_of(const Site& site) {
  return digest_of(
      std::vector{static_cast<FrameId>(site.origin), site.by_new_thread ? 1U : 0U, site.native, site.python});
}

NewSites SiteCatalog::take_new() {
  NewSites added{frames.take_new(), stacks.take_new(), sites.take_new()};
  std::erase(added.stacks, std::vector<FrameId>());  // Every catalog starts with the empty stack.
  return added;
}

void SiteCatalog::append(const NewSites& added) {
  frames.append(added.frames);
  stacks.append(added.stacks);
  sites.append(added.sites);
}

}  // namespace oomcast
