#include "probe/launch/concealment.hpp"

#include <unistd.h>

#include <atomic>

#include "probe/state.hpp"
#include "probe/wire.hpp"

/// From the loader: the address of `argc`, above which the kernel has put the arguments and the environment.
extern "C" void* __libc_stack_end;

namespace oomcast::probe {
namespace {

/// /proc/PID/environ shows the strings that the process started with, whatever `environ` holds. So the probe's part of
/// LD_PRELOAD is overwritten there with a variable of this name, which has the same length.
constexpr std::string_view placeholder_variable = "OOMCAST_LD";
static_assert(placeholder_variable.size() == preload_variable.size());

constinit Injection injection;
constinit std::atomic<bool> has_searched;
constinit std::atomic<bool> was_found;

void remove_entry(char** entry) {
  if (address_of(static_cast<const void*>(environ)) > address_of(__libc_stack_end)) {
    // The end of the kernel's list must not move, because some runtimes look for the auxiliary vector behind it.
    std::rotate(environ, entry, entry + 1);
    ++environ;
  } else {
    // The start of a list that setenv has allocated must not move.
    for (; *entry != nullptr; ++entry) entry[0] = entry[1];
  }
}

/// Turns `LD_PRELOAD=probe:others` into `LD_PRELOAD=others` and `OOMCAST_LD=...`, in the same bytes.
void restore_preload(char** entry, std::size_t probe_length) {
  char* const value = value_in(*entry, preload_variable);
  char* placeholder = *entry;
  if (value[probe_length] == ':') {
    const char* const others = &value[probe_length + 1];
    const std::size_t size = std::strlen(others) + 1;
    std::memmove(value, others, size);
    placeholder = &value[size];
    std::memset(placeholder, '-', probe_length);
    placeholder[placeholder_variable.size()] = '=';
  } else {
    remove_entry(entry);
  }
  std::ranges::copy(placeholder_variable, placeholder);
}

bool take_out_of_environment() {
  char** const setting = find_last_entry(entries_of(environ), wire::probe_variable);
  char** preload = find_last_entry(entries_of(environ), preload_variable);
  if (setting == nullptr || preload == nullptr) return false;
  const std::string_view probe = probe_in(value_in(*preload, preload_variable));
  const std::size_t folder_length = probe.rfind('/');
  if (folder_length == std::string_view::npos) return false;

  // These are copied, since a job that sets its title for `ps` overwrites the originals.
  const bool fits =
      join(injection.folder, {{probe.begin(), probe.begin() + folder_length}}) && join(injection.entry, {*setting});
  injection.loader = own_loader();
  remove_entry(setting);
  preload = find_last_entry(entries_of(environ), preload_variable);
  restore_preload(preload, probe.size());
  return fits;
}

}  // namespace

const Injection* own_injection() {
  // `environ` is null until libc's own constructor has run.
  if (!has_searched && environ != nullptr && !has_searched.exchange(true)) {
    const KeepErrno keep;
    was_found = take_out_of_environment();
  }
  return was_found ? &injection : nullptr;
}

const char* probe_setting(int field) {
  const char* separator = std::strchr(injection.entry.data(), '=');
  for (; field > 0 && separator != nullptr; --field) separator = std::strchr(separator + 1, ',');
  return separator != nullptr ? separator + 1 : "";
}

}  // namespace oomcast::probe
