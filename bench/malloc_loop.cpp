// The native jobs of probe_overhead.py: a pool of messages of mixed sizes, of which one is replaced at each step.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>

/// Each new message has its first `checked` bytes, up to 32, run through a checksum four times. Returns the checksum.
extern "C" std::uint64_t replace_messages(long steps, unsigned checked) {
  static std::array<unsigned char*, 2048> pool{};
  std::uint64_t random = 1;
  std::uint64_t checksum = 0;
  for (long step = 0; step < steps; ++step) {
    random = random * 6364136223846793005 + 1442695040888963407;
    const bool is_large = random >> 56U == 0;
    const std::size_t size = 32 + (random >> 32U) % (is_large ? 65536 : 480);
    unsigned char*& message = pool.at((random >> 20U) % pool.size());
    std::free(message);
    message = static_cast<unsigned char*>(std::malloc(size));
    if (message == nullptr) return 0;
    std::memset(message, static_cast<int>(step), 32);
    for (unsigned i = 0; i < 4 * checked; ++i) checksum = (checksum + message[i % 32]) * 0x9e3779b97f4a7c15;
  }
  return checksum;
}
