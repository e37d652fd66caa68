#include "process.hpp"

#include <pthread.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "device_memory.hpp"

namespace simulated_gpu {
namespace {

constexpr std::size_t context_bytes = 400 * mebibyte;

struct GuardedProcess {
  std::mutex mutex;
  Process process;
};

/// Never destroyed, because PyTorch calls CUDA from destructors at exit. A forked child starts with nothing.
GuardedProcess*& guarded_process() {
  static GuardedProcess* only = [] {
    ::pthread_atfork(nullptr, nullptr, [] { std::exchange(only, new GuardedProcess)->process.close_ledger(); });
    return new GuardedProcess;
  }();
  return only;
}

std::size_t card_index(int device) { return visible_cards().at(static_cast<std::size_t>(device)).index; }

}  // namespace

bool Process::make_context(int device) { return has_context(device) || charge(device, context_bytes); }

bool Process::take(int device, std::size_t bytes) { return make_context(device) && charge(device, bytes); }

bool Process::charge(int device, std::size_t bytes) {
  const std::scoped_lock lock(ledger_);
  if (bytes > free_bytes(device)) return false;
  ledger_.write(card_index(device), held_[device] += bytes);
  return true;
}

void Process::give_back(int device, std::size_t bytes) {
  const std::scoped_lock lock(ledger_);
  ledger_.write(card_index(device), held_.at(device) -= bytes);
}

std::size_t Process::free_bytes(int device) {
  const Card& card = scenario.read().cards.at(card_index(device));
  return card.total - std::min(card.total, card.scripted_bytes + ledger_bytes(card.index));
}

std::optional<Address> Process::allocate(int device, std::size_t bytes) {
  bytes = round_up(bytes, device_page);
  if (!take(device, bytes)) return std::nullopt;
  if (bytes == 0) return 0;
  const auto address = reserve_addresses(bytes);
  if (address) {
    blocks[*address] = {Block::Kind::plain, device, bytes};
  } else {
    give_back(device, bytes);
  }
  return address;
}

bool Process::free(Address address) {
  const auto found = blocks.find(address);
  if (found == blocks.end()) return false;
  const Block block = found->second;
  if (block.kind == Block::Kind::plain) {
    give_back(block.device, block.bytes);
  } else if (block.kind == Block::Kind::pooled) {
    pools[block.device].used -= block.bytes;
  } else {
    return false;
  }
  release_addresses(address, block.bytes);
  blocks.erase(found);
  return true;
}

std::optional<Block> Process::block_around(Address address) const {
  const auto after = blocks.upper_bound(address);
  if (after == blocks.begin()) return std::nullopt;
  const auto& [start, block] = *std::prev(after);
  return address < start + block.bytes ? std::optional(block) : std::nullopt;
}

LockedProcess::LockedProcess() : lock_(guarded_process()->mutex), process_(&guarded_process()->process) {}

int& current_device() {
  thread_local int device = 0;
  return device;
}

bool free_and_wait(Address address) {
  const auto time = LockedProcess()->scenario.read().free_time;
  std::this_thread::sleep_for(time);
  return LockedProcess()->free(address);
}

}  // namespace simulated_gpu
