// operator new and delete, in all their forms.
//
// The C++ library's operators call malloc and free, which are hooked already. The operators of jemalloc and tcmalloc do
// not, so this file is only in the build of the probe for such allocators. The usual build leaves it out: Python has no
// global operators, so these would replace the operators that an extension defines for itself.
#include <algorithm>
#include <cstdlib>
#include <new>
#include <type_traits>

#include "probe/hooks/hooks.hpp"
#include "probe/tracker.hpp"

namespace oomcast::probe {
namespace {

using Alignment = std::align_val_t;
using Nothrow = const std::nothrow_t&;

void* from_heap(std::size_t size) { return std::malloc(std::max<std::size_t>(size, 1)); }
void* from_heap(std::size_t size, Nothrow /*unused*/) { return from_heap(size); }

void* from_heap(std::size_t size, Alignment alignment) {
  void* block = nullptr;
  const std::size_t least = std::max(static_cast<std::size_t>(alignment), sizeof block);
  return ::posix_memalign(&block, least, std::max<std::size_t>(size, 1)) == 0 ? block : nullptr;
}
void* from_heap(std::size_t size, Alignment alignment, Nothrow /*unused*/) { return from_heap(size, alignment); }

/// For an allocator without operators, in a program without a C++ library. Unlike the overloads, it has one address.
template <typename... More>
void* fallback_new(std::size_t size, More... more) {
  return from_heap(size, more...);
}

template <typename... More>
void fallback_delete(void* block, More... /*unused*/) {
  std::free(block);
}

/// The operator that the code at `caller` would be using without the probe.
void* operator_of_caller(const void* caller, const char* name) {
  Dl_info info{};
  const char* const callers_file = ::dladdr(caller, &info) != 0 ? info.dli_fname : nullptr;
  for (const char* const file : {callers_file, "libstdc++.so.6", "libc++.so.1"}) {
    void* const library = file != nullptr && *file != '\0' ? ::dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (library == nullptr) continue;
    void* const symbol = find_symbol(library, name);
    ::dlclose(library);
    if (symbol != nullptr && symbol != find_symbol(RTLD_DEFAULT, name)) return symbol;
  }
  return nullptr;
}

template <SymbolName Name, typename... More>
struct New : Next<Name, fallback_new<More...>> {
  static void* allocate(const void* caller, std::size_t size, More... more) {
    const std::uint64_t countdown = thread.sampler.countdown();
    void* const block = New::call(size, more...);
    if (block == nullptr) return New::get() == fallback_new<More...> ? fail(caller, size, more...) : nullptr;
    const bool is_counted_by_malloc = thread.sampler.countdown() != countdown;
    if (!is_counted_by_malloc && !block_passes(size)) remember_block(block, weigh_block(size));
    return block;
  }

  /// Only a C++ library can call the new-handler and throw bad_alloc.
  [[gnu::noinline]] static void* fail(const void* caller, std::size_t size, More... more) {
    void* const real = operator_of_caller(caller, Name.text.data());
    if (real != nullptr) return reinterpret_cast<decltype(New::get())>(real)(size, more...);
    if constexpr (!(std::is_same_v<More, Nothrow> || ...)) std::abort();
    return nullptr;
  }
};

template <SymbolName Name, typename... More>
struct Delete : Next<Name, fallback_delete<More...>> {
  static void deallocate(void* block, More... more) {
    release(key_of(block, Tag::block));
    Delete::call(block, more...);
  }
};

using NewOne = New<"_Znwm">;
using NewArray = New<"_Znam">;
using NewOneNothrow = New<"_ZnwmRKSt9nothrow_t", Nothrow>;
using NewArrayNothrow = New<"_ZnamRKSt9nothrow_t", Nothrow>;
using NewOneAligned = New<"_ZnwmSt11align_val_t", Alignment>;
using NewArrayAligned = New<"_ZnamSt11align_val_t", Alignment>;
using NewOneAlignedNothrow = New<"_ZnwmSt11align_val_tRKSt9nothrow_t", Alignment, Nothrow>;
using NewArrayAlignedNothrow = New<"_ZnamSt11align_val_tRKSt9nothrow_t", Alignment, Nothrow>;

using DeleteOne = Delete<"_ZdlPv">;
using DeleteArray = Delete<"_ZdaPv">;
using DeleteOneSized = Delete<"_ZdlPvm", std::size_t>;
using DeleteArraySized = Delete<"_ZdaPvm", std::size_t>;
using DeleteOneNothrow = Delete<"_ZdlPvRKSt9nothrow_t", Nothrow>;
using DeleteArrayNothrow = Delete<"_ZdaPvRKSt9nothrow_t", Nothrow>;
using DeleteOneAligned = Delete<"_ZdlPvSt11align_val_t", Alignment>;
using DeleteArrayAligned = Delete<"_ZdaPvSt11align_val_t", Alignment>;
using DeleteOneSizedAligned = Delete<"_ZdlPvmSt11align_val_t", std::size_t, Alignment>;
using DeleteArraySizedAligned = Delete<"_ZdaPvmSt11align_val_t", std::size_t, Alignment>;
using DeleteOneAlignedNothrow = Delete<"_ZdlPvSt11align_val_tRKSt9nothrow_t", Alignment, Nothrow>;
using DeleteArrayAlignedNothrow = Delete<"_ZdaPvSt11align_val_tRKSt9nothrow_t", Alignment, Nothrow>;

[[gnu::constructor]] void resolve_operators() {
  resolve_each<NewOne, NewArray, NewOneNothrow, NewArrayNothrow, NewOneAligned, NewArrayAligned, NewOneAlignedNothrow,
               NewArrayAlignedNothrow, DeleteOne, DeleteArray, DeleteOneSized, DeleteArraySized, DeleteOneNothrow,
               DeleteArrayNothrow, DeleteOneAligned, DeleteArrayAligned, DeleteOneSizedAligned, DeleteArraySizedAligned,
               DeleteOneAlignedNothrow, DeleteArrayAlignedNothrow>();
}

}  // namespace
}  // namespace oomcast::probe

namespace probe = oomcast::probe;
using probe::Alignment;
using probe::Nothrow;
using std::size_t;

#define CALLER __builtin_return_address(0)

// clang-format off
void* operator new(size_t s) { return probe::NewOne::allocate(CALLER, s); }
void* operator new[](size_t s) { return probe::NewArray::allocate(CALLER, s); }
void* operator new(size_t s, Nothrow n) noexcept { return probe::NewOneNothrow::allocate(CALLER, s, n); }
void* operator new[](size_t s, Nothrow n) noexcept { return probe::NewArrayNothrow::allocate(CALLER, s, n); }
void* operator new(size_t s, Alignment a) { return probe::NewOneAligned::allocate(CALLER, s, a); }
void* operator new[](size_t s, Alignment a) { return probe::NewArrayAligned::allocate(CALLER, s, a); }
void* operator new(size_t s, Alignment a, Nothrow n) noexcept {
  return probe::NewOneAlignedNothrow::allocate(CALLER, s, a, n);
}
void* operator new[](size_t s, Alignment a, Nothrow n) noexcept {
  return probe::NewArrayAlignedNothrow::allocate(CALLER, s, a, n);
}

void operator delete(void* b) noexcept { probe::DeleteOne::deallocate(b); }
void operator delete[](void* b) noexcept { probe::DeleteArray::deallocate(b); }
void operator delete(void* b, size_t s) noexcept { probe::DeleteOneSized::deallocate(b, s); }
void operator delete[](void* b, size_t s) noexcept { probe::DeleteArraySized::deallocate(b, s); }
void operator delete(void* b, Nothrow n) noexcept { probe::DeleteOneNothrow::deallocate(b, n); }
void operator delete[](void* b, Nothrow n) noexcept { probe::DeleteArrayNothrow::deallocate(b, n); }
void operator delete(void* b, Alignment a) noexcept { probe::DeleteOneAligned::deallocate(b, a); }
void operator delete[](void* b, Alignment a) noexcept { probe::DeleteArrayAligned::deallocate(b, a); }
void operator delete(void* b, size_t s, Alignment a) noexcept { probe::DeleteOneSizedAligned::deallocate(b, s, a); }
void operator delete[](void* b, size_t s, Alignment a) noexcept { probe::DeleteArraySizedAligned::deallocate(b, s, a); }
void operator delete(void* b, Alignment a, Nothrow n) noexcept { probe::DeleteOneAlignedNothrow::deallocate(b, a, n); }
void operator delete[](void* b, Alignment a, Nothrow n) noexcept {
  probe::DeleteArrayAlignedNothrow::deallocate(b, a, n);
}
// clang-format on
