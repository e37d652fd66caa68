#include "store/recording/live_mark.hpp"

#include <fcntl.h>

namespace oomcast::store {
namespace {

constexpr struct flock first_byte{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};

}  // namespace

bool take_live_mark(const Descriptor& recording) { return ::fcntl(recording.get(), F_OFD_SETLK, &first_byte) == 0; }

LiveMark test_live_mark(const Descriptor& recording) {
  struct flock lock = first_byte;
  if (::fcntl(recording.get(), F_OFD_GETLK, &lock) != 0) return LiveMark::unsupported;
  return lock.l_type == F_UNLCK ? LiveMark::free : LiveMark::held;
}

}  // namespace oomcast::store
