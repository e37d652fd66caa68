// Small Python objects, which come from pymalloc's arenas and never reach malloc.
//
// Hooking pymalloc all the time costs too much. So the hooks are installed only when the watcher has seen arenas grow,
// and only while it keeps asking. If the watcher is killed, they remove themselves. All of this runs under the GIL.
#include "probe/hooks/hooks.hpp"
#include "probe/stacks/python.hpp"
#include "probe/tracker.hpp"

namespace oomcast::probe {
namespace {

/// Larger requests are passed on to malloc.
constexpr std::size_t largest_small_object = 512;
constexpr std::size_t object_alignment = 16;

/// Objects are sampled for minutes rather than hours, so they are sampled this many times more often.
constexpr std::size_t object_boost = 4;

/// The hooks may still be installed while this is false, if tracemalloc has been installed on top of them.
bool is_sampling_objects = false;

/// The object that this thread sampled last. Its type was not yet written then.
struct LatestObject {
  const void* address = nullptr;
  std::size_t size = 0;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local LatestObject latest_object;

bool watcher_wants_objects() {
  return process.publisher.is_open() && monotonic_ms() / 1000 < process.publisher.sample_objects_until();
}

void stop_sampling_objects();

/// Every object is first recorded as recyclable. If it is still alive at the next sample, its type shows whether it is.
void classify_latest_object() {
  if (latest_object.address == nullptr) return;
  relabel(key_of(latest_object.address, Tag::object), [](wire::SiteKey site) {
    if (!python.has_free_list(latest_object.address, latest_object.size))
      site.origin = static_cast<unsigned>(wire::Origin::object);
    return site;
  });
}

[[gnu::noinline]] void sample_object(const void* object, std::size_t size, std::size_t footprint) {
  const std::uint64_t bytes = weigh(footprint, footprint * object_boost);
  if (!is_sampling_objects) return;
  if (!watcher_wants_objects()) {
    stop_sampling_objects();
    return;
  }
  if (object == nullptr || bytes == 0) return;
  classify_latest_object();
  latest_object = {object, size};
  remember(key_of(object, Tag::object), current_site(wire::Origin::recyclable_object), bytes);
}

void* counted(void* object, std::size_t size) {
  const std::size_t footprint = (size + object_alignment - 1) / object_alignment * object_alignment;
  if (size <= largest_small_object && !thread.sampler.passes(footprint * object_boost)) [[unlikely]]
    sample_object(object, size, footprint);
  return object;
}

/// Both of the domains that pymalloc serves use these same functions.
PythonAllocator pymalloc;

void* object_malloc(void* context, std::size_t size) { return counted(pymalloc.malloc(context, size), size); }

void* object_calloc(void* context, std::size_t count, std::size_t size) {
  return counted(pymalloc.calloc(context, count, size), count * size);
}

void* object_realloc(void* context, void* object, std::size_t size) {
  release(key_of(object, Tag::object));
  return counted(pymalloc.realloc(context, object, size), size);
}

void object_free(void* context, void* object) {
  release(key_of(object, Tag::object));
  pymalloc.free(context, object);
}

constexpr PythonAllocator object_hooks{nullptr, object_malloc, object_calloc, object_realloc, object_free};

void replace_allocator(const PythonAllocator& from, const PythonAllocator& to) {
  for (const int domain : PythonAllocator::small_domains) {
    if (python.allocator(domain) == from) python.set_allocator(domain, &to);
  }
}

void stop_sampling_objects() {
  is_sampling_objects = false;
  if (python.is_finalizing() == 0) replace_allocator(object_hooks, pymalloc);
  // Their frees will not be seen.
  forget_all(Tag::object);
}

}  // namespace

void consider_sampling_objects() {
  if (!watcher_wants_objects() || python.is_finalizing() != 0) return;
  const PythonAllocator current = python.allocator(PythonAllocator::small_domains[0]);
  if (current != python.allocator(PythonAllocator::small_domains[1])) return;
  if (current != object_hooks) {
    // Only pymalloc itself is wrapped. Another allocator might wrap these hooks, which would then call themselves.
    const bool is_plain =
        current.context == nullptr && python.module.holds(address_of(reinterpret_cast<const void*>(current.malloc)));
    if (!is_plain) return;
    if (pymalloc.malloc != nullptr) forget_all(Tag::object);
    pymalloc = current;
    replace_allocator(pymalloc, object_hooks);
  }
  is_sampling_objects = true;
}

}  // namespace oomcast::probe
