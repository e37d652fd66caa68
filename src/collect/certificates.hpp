#pragma once

#include <optional>
#include <string>

#include "collect/procfs.hpp"

namespace oomcast::collect {

/// The file of CA certificates that this machine trusts. One build serves every distribution, so it is looked for at
/// run time: where `SSL_CERT_FILE` or `CURL_CA_BUNDLE` says, and then where the distributions keep it.
std::optional<std::string> find_certificates(const SystemFiles& files, const Environment& environment);

}  // namespace oomcast::collect
