#include "probe/launch/injection.hpp"

namespace oomcast::probe {
namespace {

/// Allocators whose operator new does not call malloc. They need the build that hooks the operators too.
constexpr std::array<std::string_view, 4> cxx_allocators{"jemalloc", "tcmalloc", "mimalloc", "tbbmalloc"};

/// With one of these, the loader prints the libraries that it loads.
constexpr std::array<std::string_view, 2> loader_listings{"LD_TRACE_LOADED_OBJECTS", "LD_DEBUG"};

/// The most that is taken from the caller's stack. It is enough for 30,000 variables.
constexpr std::size_t most_stack_bytes = 256 * 1024;

/// The entry of `wire::probe_variable`, that of LD_PRELOAD, and the null at the end.
constexpr std::size_t added_entries = 3;

}  // namespace

std::string_view probe_in(std::string_view preloaded) {
  const std::string_view first(preloaded.begin(), std::ranges::find(preloaded, ':'));
  std::string_view name = first;
  name.remove_prefix(first.rfind('/') + 1);
  return name.starts_with(probe_stem) ? first : "";
}

InjectedEnvironment::InjectedEnvironment(const Injection& injection, char* const* environment)
    : injection_(injection),
      entries_(entries_of(environment)),
      preload_entry_(find_last_entry(entries_, preload_variable)),
      preloaded_(preload_entry_ != nullptr ? value_in(*preload_entry_, preload_variable) : "") {
  const bool hooks_operators = std::ranges::any_of(
      cxx_allocators, [&](std::string_view name) { return preloaded_.find(name) != std::string_view::npos; });
  join(library_, {injection.folder.data(), "/", probe_stem, hooks_operators ? "_cxx.so" : ".so"});
}

bool InjectedEnvironment::suits(const Program& program) const {
  const auto is_set = [&](std::string_view name) { return find_variable(entries_.data(), name) != nullptr; };
  return program.path != nullptr && probe_in(preloaded_).empty() && std::ranges::none_of(loader_listings, is_set) &&
         bytes_needed() <= most_stack_bytes && has_suitable_loader(program, injection_.loader) &&
         can_map(library_.data());
}

std::size_t InjectedEnvironment::bytes_needed() const {
  return (entries_.size() + added_entries) * sizeof(char*) + preload_variable.size() + std::strlen(library_.data()) +
         preloaded_.size() + sizeof("=:");
}

char* const* InjectedEnvironment::write_to(void* memory) const {
  const std::span list(static_cast<char**>(memory), entries_.size() + added_entries);
  const std::span text = std::span(static_cast<char*>(memory), bytes_needed()).subspan(list.size_bytes());
  // The colon tells the probe that the job has this variable too, even if it is empty.
  join(text, {preload_variable, "=", library_.data(), preload_entry_ != nullptr ? ":" : "", preloaded_});

  char** end = std::ranges::copy(entries_, list.data()).out;
  *(preload_entry_ != nullptr ? &list[static_cast<std::size_t>(preload_entry_ - entries_.data())] : end++) =
      text.data();
  *end++ = const_cast<char*>(injection_.entry.data());  // NOLINT(*-const-cast): exec takes a list of `char*`.
  *end = nullptr;
  return list.data();
}

}  // namespace oomcast::probe
