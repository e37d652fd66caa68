// One job as a row of the list, and as a page of its own.
#pragma once

#include "top/screen.hpp"

namespace oomcast::top {

/// `train.py` for `/opt/conda/bin/python /home/me/train.py`.
std::string short_name(const present::Glance& job);

std::string list_headings(const Canvas& canvas);
Line list_row(const present::Glance& job, bool is_selected, const Canvas& canvas);

/// The chart takes the height that the words leave, so there may be more lines than fit.
std::vector<Line> job_lines(const present::Glance& job, const Canvas& canvas);

}  // namespace oomcast::top
