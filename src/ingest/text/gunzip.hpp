#pragma once

#include "ingest/text/input.hpp"

namespace oomcast::ingest {

bool is_gzip(Input& input);

/// The content of one or more gzips in a row. One that ends early gives what it has, and marks its `Origin`.
std::unique_ptr<Stream> gunzip(Input packed);

}  // namespace oomcast::ingest
