#include "collect/cgroup_hierarchy.hpp"

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"

namespace oomcast::collect {
namespace {

using Place = CgroupHierarchy::Place;

bool lists_memory(std::string_view controllers) { return std::ranges::count(words(controllers, ","), "memory") > 0; }

/// Lines are `ID:CONTROLLERS:PATH`. Where both versions are mounted, memory belongs to version 1 if it is named there.
std::optional<Place> find_membership(std::string_view text) {
  std::optional<Place> unified;
  for (const std::string_view line : words(text, "\n")) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string path(line.substr(second + 1));
    if (lists_memory(line.substr(first + 1, second - first - 1))) return Place{false, path};
    if (line.starts_with("0::")) unified = Place{true, path};
  }
  return unified;
}

/// The kernel shows what is outside our cgroup namespace as `/../name`.
bool leads_up(std::string_view path) { return path == "/.." || path.starts_with("/../"); }

}  // namespace

CgroupHierarchy::CgroupHierarchy(SystemFiles files) : files_(std::move(files)) {
  const std::string table = files_.read("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : words(table, "\n")) {
    // ID PARENT DEVICE ROOT MOUNT OPTIONS... - TYPE SOURCE SUPER_OPTIONS
    const auto parts = words(line, " ");
    if (parts.size() < 10) continue;
    const std::string_view type = parts[parts.size() - 3];
    if (type == "cgroup2" || (type == "cgroup" && lists_memory(parts.back())))
      mounts_.push_back({type == "cgroup2", std::string(parts[3] == "/" ? "" : parts[3]), std::string(parts[4])});
  }
  const auto host = std::ranges::find_if(mounts_, [&](const Mount& mount) {
    if (leads_up(mount.root)) find_own_root(mount);
    return own_root_.has_value();
  });
  if (host != mounts_.end()) mounts_ = {Mount{host->is_v2, "", host->folder}};
}

/// The mount tells how deep our namespace's root lies, but not where. It is the group at that depth that has us in it.
void CgroupHierarchy::find_own_root(const Mount& host) {
  const auto own = find_membership(files_.read("/proc/self/cgroup").value_or(""));
  const auto levels = words(host.root, "/");
  if (!own || own->is_v2 != host.is_v2 || std::ranges::count(levels, "..") != std::ssize(levels)) return;
  std::vector<std::string> paths{""};
  for (std::size_t depth = 0; depth < levels.size(); ++depth) {
    for (const std::string& path : std::exchange(paths, {})) {
      for (const auto& entry : files_.list(host.folder + path)) paths.push_back(path + "/" + entry.name);
    }
  }
  const std::string pid = files_.read_link("/proc/self").value_or("");
  for (const std::string& path : paths) {
    const std::string members = files_.read(host.folder + path + own->path + "/cgroup.procs").value_or("");
    if (std::ranges::count(words(members), pid) > 0) own_root_ = {host.is_v2, path};
  }
}

std::optional<Place> CgroupHierarchy::place_of(int pid) const {
  auto place = find_membership(files_.read(proc_path(pid, "cgroup")).value_or(""));
  if (place && own_root_) place->path = std::filesystem::path(own_root_->path + place->path).lexically_normal();
  return place;
}

std::optional<Cgroup> CgroupHierarchy::group_at(const Place& place) const {
  for (const auto& [is_v2, root, folder] : mounts_) {
    // A container has only its own part of the hierarchy mounted.
    if (is_v2 == place.is_v2 && !leads_up(place.path) && (place.path + "/").starts_with(root + "/"))
      return Cgroup(files_, is_v2, folder, place.path.substr(root.size()));
  }
  return std::nullopt;
}

}  // namespace oomcast::collect
