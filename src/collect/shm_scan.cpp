#include "collect/shm_scan.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "collect/memory_map.hpp"
#include "collect/procfs.hpp"
#include "core/text.hpp"

namespace oomcast::collect {
namespace {

constexpr std::string_view shm_prefix = "/dev/shm/";
constexpr std::string_view unlinked_suffix = " (deleted)";

/// Bounds the time and memory that a neighbour's files can cost.
constexpr std::size_t most_entries = 200'000;

Bytes occupied(const struct stat& status) { return bytes(status.st_blocks) * 512; }

void add_descriptors(const SystemFiles& files, int pid, Holdings& holdings) {
  for (const auto& entry : files.list(proc_path(pid, "fd"))) {
    const std::string link = proc_path(pid, "fd/" + entry.name);
    const std::string target = files.read_link(link).value_or("");
    const bool is_memfd = target.starts_with("/memfd:");
    // The name comes first, since `stat` on a file of a dead NFS server never returns.
    struct stat status{};
    if ((!is_memfd && !target.starts_with(shm_prefix)) || ::stat(files.path(link).c_str(), &status) != 0) continue;
    if (is_memfd) {
      holdings.memfds[status.st_ino] = occupied(status);
    } else {
      holdings.files[status.st_ino] = {occupied(status), status.st_nlink == 0};
    }
  }
}

void add_mappings(const SystemFiles& files, int pid, Holdings& holdings) {
  const std::string text = files.read(proc_path(pid, "maps")).value_or("");
  for (std::size_t at = text.find(" /dev/shm/"); at != std::string::npos; at = text.find(" /dev/shm/", at + 1)) {
    const std::size_t start = text.rfind('\n', at) + 1;
    const MapEntry entry = parse_map_entry(std::string_view(text).substr(start, text.find('\n', at) - start));
    if (entry.inode == 0) continue;
    holdings.files.try_emplace(
        entry.inode, HeldFile{bytes(entry.offset + entry.end - entry.first), entry.name.ends_with(unlinked_suffix)});
  }
}

}  // namespace

std::optional<ShmSpace> read_shm_space(const SystemFiles& files) {
  struct statvfs space{};
  // A tmpfs without a size has no blocks, and keeps no count.
  if (::statvfs(files.path(shm_prefix).c_str(), &space) != 0 || space.f_blocks == 0) return std::nullopt;
  const Bytes block = bytes(space.f_frsize);
  return ShmSpace{block * static_cast<double>(space.f_blocks - space.f_bfree),
                  block * static_cast<double>(space.f_bavail)};
}

ShmFiles list_shm(const SystemFiles& files) {
  ShmFiles found;
  std::vector<std::string> folders{std::string(shm_prefix)};
  for (std::size_t seen = 0; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    for (const auto& entry : files.list(folder)) {
      if (++seen > most_entries) return found;
      struct stat status{};
      if (::lstat(files.path(folder + entry.name).c_str(), &status) != 0) continue;
      if (S_ISDIR(status.st_mode)) folders.push_back(folder + entry.name + "/");
      if (S_ISREG(status.st_mode)) found[status.st_ino] = {occupied(status), status.st_uid};
    }
  }
  return found;
}

void add_holdings(const SystemFiles& files, int pid, Holdings& holdings) {
  add_descriptors(files, pid, holdings);
  add_mappings(files, pid, holdings);
}

}  // namespace oomcast::collect
