#pragma once

#include "top/sources.hpp"

namespace oomcast::top {

/// Takes over the terminal until the user quits. It begins with `first`, and looks at `sources` again every second.
void show_live(Sources sources, Snapshot first, bool has_colour, bool has_unicode);

}  // namespace oomcast::top
