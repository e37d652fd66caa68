// How evidence is entered into a ledger.
#pragma once

#include <optional>

#include "data/evidence.hpp"
#include "diagnose/ledger.hpp"

namespace oomcast::diagnose::account {

inline constexpr Account used = 0;
inline constexpr Account shared = 1;
inline constexpr Account copied = 2;
inline constexpr Account in_processes = 3;
inline constexpr Account processes = 4;
inline constexpr Account most_threads = 5;
inline constexpr Account heap = 6;
inline constexpr Account probed_heap = 7;
inline constexpr Account anonymous = 8;
inline constexpr Account arenas = 9;
inline constexpr Account in_sites = 10;
inline constexpr Account in_dev_shm = 11;

inline constexpr Account first_site = Ledger::first_optional;
inline constexpr Account first_process = 1U << 24U;

constexpr Account of_site(SiteId site) { return first_site + site; }
constexpr Account of_process(int pid) { return first_process + static_cast<Account>(pid); }

constexpr std::optional<SiteId> site_in(Account account) {
  return account >= first_site && account < first_process ? std::optional(account - first_site) : std::nullopt;
}

constexpr std::optional<int> pid_in(Account account) {
  return account >= first_process ? std::optional(static_cast<int>(account - first_process)) : std::nullopt;
}

}  // namespace oomcast::diagnose::account
