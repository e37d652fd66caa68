// The front end as one file. cmake/FrontEnd.cmake puts it together from web/.
#pragma once

#include <string>
#include <string_view>

#include "base/translator.hpp"

namespace oomcast::report {

/// A page that shows `view`, which is from `view_json`, and may connect to nothing.
std::string offline_html(std::string_view view, Language language);

/// A page that asks the server that it came from.
std::string dashboard_html(Language language);

}  // namespace oomcast::report
