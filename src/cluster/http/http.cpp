#include "cluster/http/http.hpp"

#include <dlfcn.h>

#include <bit>
#include <stdexcept>

#include "base/files.hpp"
#include "base/text.hpp"

namespace oomcast::http {
namespace {

const Network* load_plug_in() {
  void* const library = ::dlopen(installed_file("oomcast/liboomcast_net.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* const entry = library != nullptr ? ::dlsym(library, "oomcast_network") : nullptr;
  if (entry != nullptr) return std::bit_cast<const Network* (*)()>(entry)();
  const char* const problem = ::dlerror();
  throw std::runtime_error("cannot load oomcast's network library: " + printable(problem != nullptr ? problem : ""));
}

}  // namespace

const Network& network() {
  static const Network* const loaded = load_plug_in();
  return *loaded;
}

}  // namespace oomcast::http
