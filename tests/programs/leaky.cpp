// A library for Python to call through ctypes. It takes memory in each way that the probe hooks.
#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <new>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using std::size_t;

constexpr std::align_val_t wide{256};
constexpr size_t page = 4096;

struct Way {
  void* (*take)(size_t);
  void (*give)(void*, size_t) = [](void* block, size_t) { std::free(block); };
};

void* map_pages(size_t size) {
  return ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
void unmap_pages(void* block, size_t size) { ::munmap(block, size); }

void* by_posix_memalign(size_t size) {
  void* block = nullptr;
  return ::posix_memalign(&block, 64, size) == 0 ? block : nullptr;
}

void* grown_in_steps(size_t size) {
  void* block = nullptr;
  for (size_t eighths = 1; eighths <= 8; ++eighths) {
    void* const larger = std::realloc(block, size * eighths / 8);
    block = larger != nullptr ? larger : block;
  }
  return block;
}

void* with_ends_unmapped(size_t size) {
  auto* const block = static_cast<char*>(map_pages(3 * size));
  ::munmap(block, size);
  ::munmap(block + 2 * size, size);
  return block + size;
}

const std::map<std::string_view, Way> ways{
    {"malloc", {[](size_t size) { return std::malloc(size); }}},
    {"calloc", {[](size_t size) { return std::calloc(4, size / 4); }}},
    {"realloc", {grown_in_steps}},
    {"shrinking_realloc", {[](size_t size) { return std::realloc(std::malloc(4 * size), size); }}},
    {"reallocarray", {[](size_t size) { return ::reallocarray(nullptr, 4, size / 4); }}},
    {"aligned_alloc", {[](size_t size) { return std::aligned_alloc(64, size); }}},
    {"memalign", {[](size_t size) { return ::memalign(64, size); }}},
    {"posix_memalign", {by_posix_memalign}},
    {"valloc", {[](size_t size) { return ::valloc(size); }}},
    {"new", {[](size_t size) { return ::operator new(size); }, [](void* block, size_t) { ::operator delete(block); }}},
    {"nothrow_new",
     {[](size_t size) { return ::operator new[](size, std::nothrow); },
      [](void* block, size_t) { ::operator delete[](block); }}},
    {"sized_delete",
     {[](size_t size) { return ::operator new(size); },
      [](void* block, size_t size) { ::operator delete(block, size); }}},
    {"aligned_new",
     {[](size_t size) { return ::operator new(size, wide); },
      [](void* block, size_t size) { ::operator delete(block, size, wide); }}},
    {"mmap", {map_pages, unmap_pages}},
    {"mremap", {[](size_t size) { return ::mremap(map_pages(page), page, size, MREMAP_MAYMOVE); }, unmap_pages}},
    {"partial_munmap", {with_ends_unmapped, unmap_pages}},
};

struct Held {
  const Way* way;
  void* block;
  size_t size;
};

std::vector<Held> held;
std::atomic<bool> is_decoding;
std::thread decoder;

[[gnu::noinline]] void fill_buffer(size_t size) {
  void* volatile block = std::malloc(size);
  std::memset(block, 1, size);
}

}  // namespace

extern "C" {

/// The memory is not touched.
void take(const char* way, size_t size, int count) {
  const Way& chosen = ways.at(way);
  for (int i = 0; i < count; ++i) held.push_back({&chosen, chosen.take(size), size});
}

void give_back() {
  for (const Held& each : held) each.way->give(each.block, each.size);
  held = std::vector<Held>();
}

int decode(size_t size, int count) {
  for (int i = 0; i < count; ++i) fill_buffer(size);
  return count;
}

/// Leaks 20 MiB a second on a thread that Python does not know of.
void start_decoding() {
  is_decoding = true;
  decoder = std::thread([] {
    for (auto due = std::chrono::steady_clock::now(); is_decoding; fill_buffer(1 << 20))
      std::this_thread::sleep_until(due += std::chrono::milliseconds(50));
  });
}

void stop_decoding() {
  is_decoding = false;
  decoder.join();
}

/// Takes samples without the GIL until the process ends.
void churn_for_ever() {
  for (;;) std::free(std::malloc(1 << 20));
}

/// 1 for the new-handler's call, 2 for bad_alloc, 4 for the null of the nothrow form.
int fail_to_allocate() {
  static int seen = 0;
  const volatile size_t too_much = size_t{1} << 60U;
  std::set_new_handler([] {
    seen |= 1;
    std::set_new_handler(nullptr);
  });
  try {
    ::operator delete(::operator new(too_much));
  } catch (const std::bad_alloc&) {
    seen |= 2;
  }
  return seen | (::operator new(too_much, wide, std::nothrow) == nullptr ? 4 : 0);
}
}
