// Curves for the front end, thinned to a size that any browser draws at once. No peak is lost.
#pragma once

#include "core/chronicle.hpp"
#include "present/page/parts.hpp"

namespace oomcast::present::page {

/// `t` and `high`, in no more than `most` points.
Json outline_json(const Curve& curve, std::size_t most);

/// The same with `low`, `limit` and `step`.
Json curve_json(const Curve& curve, std::size_t most);

/// The points that each of `count` curves may have, of all that a page has for whole resources or for their parts.
std::size_t points_for_wholes(std::size_t count);
std::size_t points_for_parts(std::size_t count);

Json kinds_json(const Curves& curves);
Json processes_json(const Curves& curves);
Json phases_json(const Curves& curves);

}  // namespace oomcast::present::page
