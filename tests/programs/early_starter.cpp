// A library whose constructor runs before the probe's. It grows the environment, reads it, and starts a child.
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

[[gnu::constructor]] void start_early() {
  ::setenv("ADDED_EARLY", "1", 1);
  const char* const preloaded = std::getenv("LD_PRELOAD");
  std::printf("early: %s\n", preloaded);
  ::unsetenv("LD_PRELOAD");
  std::fflush(stdout);
  if (std::system("printenv LD_PRELOAD ADDED_EARLY") < 0) std::abort();
  for (int i = 0; i < 100; ++i) ::setenv(("ADDED_" + std::to_string(i)).c_str(), "1", 1);
}

}  // namespace
