#include "top/top.hpp"

#include <atomic>
#include <mutex>

#include "core/threads.hpp"
#include "top/terminal.hpp"

namespace oomcast::top {
namespace {

constexpr auto look_period = 1s;

/// Shared with the thread that looks, which is left behind at the end: it may be waiting for a disk.
struct Mailbox {
  std::mutex mutex;
  std::optional<Snapshot> latest;

  std::optional<Snapshot> swap(std::optional<Snapshot> next) {
    const std::scoped_lock lock(mutex);
    return std::exchange(latest, std::move(next));
  }
};

void keep_looking(Sources& sources, const std::weak_ptr<Mailbox>& mailbox) {
  while (!mailbox.expired()) {
    std::this_thread::sleep_for(look_period);
    Snapshot snapshot;
    try {
      snapshot = sources.look([&] { return mailbox.expired(); });
    } catch (const std::exception& error) {
      snapshot.problem = error.what();
    }
    if (const auto open = mailbox.lock()) open->swap(std::move(snapshot));
  }
}

}  // namespace

void show_live(Sources sources, Snapshot first, bool has_colour, bool has_unicode) {
  const Terminal terminal(has_colour, has_unicode);
  const auto mailbox = std::make_shared<Mailbox>();
  deaf_thread([sources = std::move(sources), box = std::weak_ptr(mailbox)]() mutable {
    keep_looking(sources, box);
  }).detach();
  Screen screen;
  screen.show(std::move(first));
  for (auto input = Terminal::Input::none; input != Terminal::Input::quit; input = terminal.listen(screen)) {
    if (auto snapshot = mailbox->swap(std::nullopt)) screen.show(std::move(*snapshot));
    terminal.paint(screen.draw(terminal.canvas()));
  }
}

}  // namespace oomcast::top
