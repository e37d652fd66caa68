// Finds the frames of a stack that matter to the user.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/evidence.hpp"

namespace oomcast::diagnose {

/// What a site's stack shows without any symbol lookup.
struct SiteLocation {
  std::optional<FrameId> place;  ///< The innermost frame in the user's own code.
  std::string library;           ///< The outermost native library that is not a runtime, without its folder.
  std::string allocator;         ///< The innermost such library, which requested the memory.
  bool by_interpreter = false;   ///< The Python interpreter itself requested the memory.
};

SiteLocation locate(const Site& site, const SiteCatalog& catalog);

/// Whether the site belongs to the import of a package. The user's own modules may do all their work while they are
/// imported, so they do not count.
bool is_import(const Site& site, const SiteCatalog& catalog);

/// The innermost frame in the user's own code. `stack` must not be empty, and has its outermost frame first.
const Frame& user_frame(const std::vector<Frame>& stack);

/// The site's frames, outermost first, without the native frames of runtimes and of the interpreter.
std::vector<Frame> relevant_frames(const Site& site, const SiteCatalog& catalog);

}  // namespace oomcast::diagnose
