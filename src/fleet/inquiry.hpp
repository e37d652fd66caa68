// Reads back what other watchers have published.
#pragma once

#include "fleet/knowledge.hpp"
#include "prometheus/client.hpp"

namespace oomcast::fleet {

/// Peers are those that the same kind of watcher has, since an agent also sees what `run` does. Throws `QueryError`.
Knowledge inquire(const prometheus::Client& client, const Questions& questions, Watcher watcher, Moment now);

}  // namespace oomcast::fleet
