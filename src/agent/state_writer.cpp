#include "agent/state_writer.hpp"

#include <utility>

namespace oomcast::agent {
namespace {

constexpr std::size_t most_waiting_saves = 16;

/// Removals are queued even when the disk has hung, up to this many. The next start removes what is left over.
constexpr std::size_t most_waiting_changes = 10'000;

}  // namespace

StateWriter::StateWriter(const std::filesystem::path& home, const std::string& node)
    : shared_(std::make_shared<Shared>(home, node)), folder_(shared_->store.folder()) {}

std::optional<SavedState> StateWriter::load(const std::string& job) const {
  return store::HistoryStore::read(folder_, job);
}

bool StateWriter::is_behind() const { return worker_.backlog() >= most_waiting_saves; }

void StateWriter::save(const std::string& job, SavedState state, Bytes most_in_all) {
  post([=, state = std::move(state)](store::HistoryStore& store) { store.write(job, state, most_in_all); });
}

void StateWriter::remove(const std::string& job) {
  post([job](store::HistoryStore& store) { store.remove(job); });
}

void StateWriter::keep_only(std::set<std::string> jobs) {
  post([jobs = std::move(jobs)](store::HistoryStore& store) { store.keep_only(jobs); });
}

void StateWriter::post(std::function<void(store::HistoryStore&)> change) {
  if (worker_.backlog() >= most_waiting_changes) return;
  worker_.post([shared = shared_, change = std::move(change)](const std::stop_token&) {
    try {
      change(shared->store);
    } catch (const std::exception&) {
      shared->size = shared->store.size();  // A history that does not fit has been removed.
      throw;
    }
    shared->size = shared->store.size();
  });
}

}  // namespace oomcast::agent
