#pragma once

#include <fmt/format.h>

#include <map>
#include <string>

#include "collect/proc/system_files.hpp"
#include "support/printers.hpp"
#include "support/scratch.hpp"

namespace oomcast::test {

struct FakeProcess {
  int pid = 0;
  int parent = 1;
  Bytes anonymous = 100_MiB;
  int forked_from = 0;  ///< If this process is a fork, the pid of its ancestor that called exec.
  int group = 1000;
  int session = 1000;
  int start = 0;  ///< By default, the pid.
  char state = 'S';
  std::string name = "python";
  Bytes shared;
};

/// A /proc and a /sys/fs/cgroup, declared in the test.
class FakeMachine : public Scratch {
 public:
  FakeMachine() {
    memory(64_GiB, 60_GiB);
    put({.pid = 1, .parent = 0, .group = 1, .session = 1, .name = "init"});
  }

  [[nodiscard]] collect::SystemFiles files() const { return collect::SystemFiles(root()); }

  void memory(Bytes total, Bytes available, Bytes swap = Bytes()) const {
    write(
        "/proc/meminfo",
        fmt::format(
            "MemTotal: {0} kB\nMemFree: 1 kB\nMemAvailable: {1} kB\nSwapTotal: {2} kB\nSwapFree: {2} kB\nShmem: 0 kB\n",
            kib(total), kib(available), kib(swap)));
  }

  /// Adds a process, or changes it.
  void put(const FakeProcess& p) const {
    write(fmt::format("/proc/{}/stat", p.pid),
          fmt::format("{} ({}) {} {} {} {} 0 -1 {} 10 0 0 0 0 0 0 0 20 0 1 0 {} 0 {} 0 0 0 {} 0 0\n", p.pid, p.name,
                      p.state, p.parent, p.group, p.session, p.forked_from != 0 ? 0x400040 : 0x400000,
                      p.start != 0 ? p.start : p.pid, kib(p.anonymous + p.shared) / 4,
                      4096 * (p.forked_from != 0 ? p.forked_from : p.pid)));
    write(fmt::format("/proc/{}/statm", p.pid),
          fmt::format("0 {} {} {}\n", kib(p.anonymous + p.shared) / 4, kib(p.shared) / 4,
                      std::ssize(p.name) + p.forked_from + p.start));
    write(fmt::format("/proc/{}/status", p.pid),
          fmt::format("Uid:\t7\t7\t7\t7\nVmSize:\t{} kB\nVmRSS:\t99999999 kB\nRssAnon:\t{} kB\nRssFile:\t9999999 "
                      "kB\nRssShmem:\t{} kB\nVmSwap:\t0 kB\n",
                      kib(2 * p.anonymous), kib(p.anonymous), kib(p.shared)));
  }

  void rollup(int pid, Bytes anonymous, Bytes exclusive, Bytes proportional, Bytes shared = Bytes()) const {
    write(fmt::format("/proc/{}/smaps_rollup", pid),
          fmt::format("00-ff ---p 0 00:00 0 [rollup]\nPss: 1 kB\nPss_Anon: {} kB\nPss_Shmem: {} kB\nPrivate_Dirty: {} "
                      "kB\nAnonymous: {} kB\nSwap: 0 kB\n",
                      kib(proportional), kib(shared), kib(exclusive), kib(anonymous)));
  }

  void end(int pid) const { std::filesystem::remove_all(path(fmt::format("/proc/{}", pid))); }

  void join_cgroup_v2(int pid, const std::string& group) const {
    write("/proc/self/mountinfo",
          "22 1 0:21 / /proc rw - proc proc rw\n30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    write(fmt::format("/proc/{}/cgroup", pid), "0::" + group + "\n");
  }

  /// Writes files in the folder of `group` under /sys/fs/cgroup.
  void cgroup(const std::string& group, const std::map<std::string, std::string>& contents) const {
    for (const auto& [name, text] : contents) write(fmt::format("/sys/fs/cgroup{}/{}", group, name), text + "\n");
  }

 private:
  static std::int64_t kib(Bytes size) { return size.rounded() / 1024; }
};

inline std::string digits(Bytes size) { return std::to_string(size.rounded()); }

}  // namespace oomcast::test
