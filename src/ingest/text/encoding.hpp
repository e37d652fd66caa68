// Text as other systems save it, into UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "ingest/text/input.hpp"

namespace oomcast::ingest {

/// iconv's name for the UTF-16 or UTF-32 that `input` begins in, with or without a byte-order mark. Null if neither.
const char* wide_encoding_of(Input& input);

std::unique_ptr<Stream> recode(Input input, const char* encoding);

/// `line` itself if it is UTF-8, and otherwise read as GBK or, failing that, as Windows-1252. This goes by the line,
/// since a job's log mixes what Python and the system's own programs write.
std::string as_utf8(std::string_view line);

}  // namespace oomcast::ingest
