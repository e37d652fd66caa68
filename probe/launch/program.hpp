// Decides, before a program starts, whether its loader could take the probe. When in doubt the answer is no: a program
// that runs without the probe loses nothing, and one that is given a library it cannot load may not run at all.
//
// All of this may run between vfork and exec, so it allocates nothing and takes no lock.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

namespace oomcast::probe {

inline constexpr int unknown_folder = -1;

/// A program, named in any of the ways that the exec functions allow.
struct Program {
  const char* path = "";     ///< If this is empty, `folder` is the program's own descriptor.
  int folder = AT_FDCWD;     ///< What a relative path starts from.
  bool is_searched = false;  ///< A name without a slash is looked for in this process's PATH.
};

struct FileId {
  dev_t device = 0;
  ino_t inode = 0;

  friend bool operator==(const FileId&, const FileId&) = default;
};

/// The dynamic loader of this process. Ask early, since a later chroot may put another file under its name.
FileId own_loader();

/// Whether `program`, or the interpreter of that script, is for this kind of processor and is started by `known_loader`
/// or by the loader of a glibc that is new enough.
bool has_suitable_loader(const Program& program, FileId known_loader);

/// Whether a program that this process starts could map `library`. In a sandbox or as another user, it may not.
bool can_map(const char* library);

}  // namespace oomcast::probe
