// Prints its environment. It is linked statically, so that the probe cannot go into it.
#include <unistd.h>

#include <cstdio>

int main() {
  for (char* const* entry = environ; *entry != nullptr; ++entry) std::puts(*entry);
}
