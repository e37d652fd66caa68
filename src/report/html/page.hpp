// The HTML pages. Each is one file: the front end, which cmake/FrontEnd.cmake joins from web/, and the data to draw.
#pragma once

#include <string>
#include <string_view>

#include "base/translator.hpp"
#include "data/comparison.hpp"
#include "data/node_snapshot.hpp"

namespace oomcast::report {

/// The data that the front end draws. Its format changes with the front end, so nothing else may rely on it.
/// `name` is the title of a report that has no run.
std::string view_json(const Report& report, const std::string& name);
std::string view_json(const JobView& job, bool shows_code);
std::string view_json(const Comparison& comparison);

/// A page that shows `view`, a result of `view_json`, and is not allowed to connect to anything.
std::string offline_html(std::string_view view, Language language);

/// A page that fetches its data from the server that served it.
std::string dashboard_html(Language language);

}  // namespace oomcast::report
