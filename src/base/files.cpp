#include "base/files.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/text.hpp"

namespace oomcast {

std::pair<Descriptor, Descriptor> message_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "socketpair");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool write_all(int descriptor, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = ::write(descriptor, data.data(), data.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    data.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::string read_file(const std::filesystem::path& path, std::size_t most) {
  const auto failure = [&](int code) {
    return std::system_error(code, std::generic_category(), "cannot read " + printable(path.string()));
  };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw failure(errno);
  std::string content;
  std::array<char, 1U << 14U> chunk{};
  while (const ssize_t count = TEMP_FAILURE_RETRY(::read(file.get(), chunk.data(), chunk.size()))) {
    if (count < 0) throw failure(errno);
    content.append(chunk.data(), static_cast<std::size_t>(count));
    if (content.size() > most) throw failure(EFBIG);
  }
  return content;
}

std::optional<std::string> try_read_file(const std::filesystem::path& path, std::size_t most) {
  try {
    return read_file(path, most);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

void replace_file(const std::filesystem::path& path, std::string_view content) {
  std::string draft = path.string() + ".XXXXXX";
  const Descriptor file(create_private_folders(path.parent_path()) ? ::mkostemp(draft.data(), O_CLOEXEC) : -1);
  if (file && write_all(file.get(), content) && ::fsync(file.get()) == 0 && ::rename(draft.c_str(), path.c_str()) == 0)
    return;
  const int code = errno;
  if (file) ::unlink(draft.c_str());
  throw std::system_error(code, std::generic_category(), "cannot write " + printable(path.string()));
}

std::filesystem::path installed_file(const std::filesystem::path& name) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib" / name;
}

bool create_private_folders(const std::filesystem::path& folder) {
  std::filesystem::path partial;
  for (const auto& part : folder) {
    partial /= part;
    if (::access(partial.c_str(), F_OK) != 0 && ::mkdir(partial.c_str(), S_IRWXU) != 0 && errno != EEXIST) return false;
  }
  return true;
}

}  // namespace oomcast
