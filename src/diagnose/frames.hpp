// Whose code a frame is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/evidence.hpp"

namespace oomcast::diagnose {

/// What a site's stack says, before any symbol is known.
struct Location {
  std::optional<FrameId> place;  ///< The innermost frame in the user's own code.
  std::string library;           ///< The outermost native library that is not plumbing, without its folder.
  std::string allocator;         ///< The innermost one, which asked for the memory.
  bool by_interpreter = false;   ///< Python itself asked for the memory.
};

Location locate(const Site& site, const SiteCatalog& catalog);

/// The innermost frame in the user's own code, of a Python stack that is not empty and has its outermost frame first.
const Frame& own_frame(const std::vector<Frame>& stack);

/// The site's frames that are not plumbing, outermost first.
std::vector<Frame> telling_frames(const Site& site, const SiteCatalog& catalog);

}  // namespace oomcast::diagnose
