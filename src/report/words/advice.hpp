#pragma once

#include <string>
#include <string_view>

#include "base/translator.hpp"
#include "data/advice.hpp"

namespace oomcast::report {

std::string describe(const Advice& advice, Translator translator = {});

/// `{0}` and `{1}` are the arguments.
std::string_view chinese_wording_of(AdviceId id);

}  // namespace oomcast::report
