#include "agent/state_writer.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "base/worker.hpp"
#include "store/history_store.hpp"

namespace oomcast::agent {
namespace {

constexpr std::size_t most_waiting_tasks = 16;
/// Removals wait even when the disk has hung, but not without end. The next start removes what they leave.
constexpr std::size_t most_tasks = 10'000;

}  // namespace

struct StateWriter::Desk {
  using Task = std::function<void(store::HistoryStore&)>;

  Desk(const std::filesystem::path& home, const std::string& node) : shelf(home, node), status{shelf.size()} {}

  store::HistoryStore shelf;  ///< The thread's alone.
  std::mutex mutex;           ///< Guards all below.
  std::condition_variable_any changed;
  std::deque<Task> tasks;  ///< The first stays until it is done.
  Status status;
  bool has_complained = false;

  void add(Task task) {
    const std::scoped_lock lock(mutex);
    if (tasks.size() < most_tasks) tasks.push_back(std::move(task));
    changed.notify_all();
  }

  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex);
    while (changed.wait(lock, stop, [&] { return !tasks.empty(); }) && !stop.stop_requested()) {
      const Task task = std::move(tasks.front());
      lock.unlock();
      try {
        task(shelf);
        lock.lock();
      } catch (const std::exception& error) {
        lock.lock();
        ++status.failures;
        if (!std::exchange(has_complained, true)) status.problem = error.what();
      }
      status.size = shelf.size();
      tasks.pop_front();
      changed.notify_all();
    }
  }
};

StateWriter::StateWriter(const std::filesystem::path& home, const std::string& node)
    : desk_(std::make_shared<Desk>(home, node)) {
  folder_ = desk_->shelf.folder();
  thread_ = thread_without_signals([desk = desk_](const std::stop_token& stop) { desk->work(stop); });
}

StateWriter::~StateWriter() {
  thread_.request_stop();
  if (!wait(0s)) thread_.detach();
}

std::optional<SavedState> StateWriter::recall(const std::string& job) const {
  return store::HistoryStore::read(folder_, job);
}

bool StateWriter::is_behind() const {
  const std::scoped_lock lock(desk_->mutex);
  return desk_->tasks.size() >= most_waiting_tasks;
}

void StateWriter::keep(const std::string& job, SavedState saved, Bytes most_in_all) {
  desk_->add([=, saved = std::move(saved)](store::HistoryStore& shelf) { shelf.write(job, saved, most_in_all); });
}

void StateWriter::forget(const std::string& job) {
  desk_->add([job](store::HistoryStore& shelf) { shelf.remove(job); });
}

void StateWriter::keep_only(std::set<std::string> jobs) {
  desk_->add([jobs = std::move(jobs)](store::HistoryStore& shelf) { shelf.keep_only(jobs); });
}

bool StateWriter::wait(Seconds timeout) {
  std::unique_lock lock(desk_->mutex);
  return desk_->changed.wait_for(lock, timeout, [&] { return desk_->tasks.empty(); });
}

StateWriter::Status StateWriter::take_status() {
  const std::scoped_lock lock(desk_->mutex);
  Status status = desk_->status;
  desk_->status.problem.reset();
  return status;
}

}  // namespace oomcast::agent
