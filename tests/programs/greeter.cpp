#include <cstdio>
#include <string>

int main() {
  const std::string padded = "hello" + std::string(4 << 20, '\0');
  std::puts(padded.c_str());
}
