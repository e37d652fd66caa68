// Reading and writing environment entries without libc's functions, which a shell replaces with its own.
#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string_view>

namespace oomcast::probe {

/// The entries of a list like `environ`, which may be null.
template <typename Entry>
std::span<Entry> entries_of(Entry* environment) {
  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  return {environment, count};
}

/// The value in `entry` if its name is `name`, and otherwise null.
inline char* value_in(char* entry, std::string_view name) {
  return std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=' ? &entry[name.size() + 1]
                                                                                         : nullptr;
}

/// The first value of a name is the one that getenv gives.
inline char* find_variable(char* const* environment, std::string_view name) {
  for (char* const entry : entries_of(environment)) {
    if (char* const value = value_in(entry, name)) return value;
  }
  return nullptr;
}

/// The last entry of a name is the one that the loader heeds. Null if there is none.
template <typename Entry>
Entry* find_last_entry(std::span<Entry> entries, std::string_view name) {
  Entry* last = nullptr;
  for (Entry& entry : entries) {
    if (value_in(entry, name) != nullptr) last = &entry;
  }
  return last;
}

/// Writes `parts` one after another, as a C string. False if they do not fit.
inline bool join(std::span<char> buffer, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (part.size() >= buffer.size()) return false;
    std::ranges::copy(part, buffer.begin());
    buffer = buffer.subspan(part.size());
  }
  buffer.front() = '\0';
  return true;
}

}  // namespace oomcast::probe
