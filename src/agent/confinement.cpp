#include "agent/confinement.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/stat.h>

#include "core/error.hpp"
#include "core/folders.hpp"
#include "core/text.hpp"

namespace oomcast::agent {

void pin_to_cpu(std::size_t cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (::sched_setaffinity(0, sizeof only, &only) != 0)
    throw UserError(fmt::format("--cpu: {} is not a CPU that this process may use; `taskset -cp $$` lists those", cpu));
}

void require_trusted_home(const std::filesystem::path& home) {
  if (::geteuid() != 0) return;
  std::error_code ignored;
  const auto whole = std::filesystem::absolute(home, ignored).lexically_normal();
  const auto check = [&](const std::filesystem::path& path) {
    std::filesystem::path partial;
    for (const auto& part : path) {
      struct stat status{};
      partial /= part;
      if (::lstat(partial.c_str(), &status) != 0) return;
      // Under a sticky folder such as /tmp, nobody can replace what is root's.
      const bool is_open = S_ISDIR(status.st_mode) && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 &&
                           ((status.st_mode & S_ISVTX) == 0 || partial == path);
      if (status.st_uid == 0 && !is_open) continue;
      throw UserError(
          fmt::format("others can change {}, so root keeps nothing there; set OOMCAST_HOME=/var/lib/oomcast",
                      printable(partial.string())));
    }
  };
  check(whole);
  // Once it is there, nobody else can make it.
  create_private_folders(whole);
  check(whole);
  check(std::filesystem::weakly_canonical(whole, ignored));
}

}  // namespace oomcast::agent
