// What a column is, as far as its first values tell.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "logs/columns/meaning.hpp"

namespace oomcast::logs {

/// `index` may number the rows, and `gpu` may say how busy it is. A column tells subjects apart if they take turns.
bool tells_apart(const Meaning& meaning, const std::vector<std::string_view>& cells);

/// A column that is just called `time` may hold how long each step took.
bool runs_one_way(const std::vector<std::string_view>& cells);

std::size_t count_distinct(const std::vector<std::string_view>& cells);
std::vector<double> numbers_in(const std::vector<std::string_view>& cells);

/// Of `3`, `cuda:3` or `GPU 3`.
std::optional<int> gpu_number_in(std::string_view cell);

}  // namespace oomcast::logs
