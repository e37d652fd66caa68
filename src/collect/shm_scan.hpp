// What lies in /dev/shm, and what of it a process holds.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "collect/system_files.hpp"

namespace oomcast::collect {

struct ShmSpace {
  Bytes used;
  Bytes free;
};

struct ShmFile {
  Bytes size;  ///< What it occupies, which for a sparse file is less than its length.
  unsigned owner = 0;
};

struct HeldFile {
  Bytes size;
  bool unlinked = false;
};

/// Files by inode number.
using ShmFiles = std::map<std::uint64_t, ShmFile>;

struct Holdings {
  std::map<std::uint64_t, HeldFile> files;  ///< In /dev/shm, open or mapped.
  std::map<std::uint64_t, Bytes> memfds;    ///< Open.
};

std::optional<ShmSpace> read_shm_space(const SystemFiles& files);
ShmFiles list_shm(const SystemFiles& files);
void add_holdings(const SystemFiles& files, int pid, Holdings& holdings);

}  // namespace oomcast::collect
