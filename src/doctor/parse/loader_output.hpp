#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast::doctor {

struct LoadedObject {
  std::string soname;
  std::optional<std::string> path;  ///< Empty if the loader finds none.
};

/// A symbol, or a version of symbols, that some library wants and none has.
struct Unresolved {
  std::string name;
  std::string provider;  ///< The soname that should have it, where the loader's words show that.
};

struct LoaderOutput {
  std::vector<LoadedObject> objects;
  std::vector<Unresolved> unresolved;
  std::optional<std::string> refusal;  ///< Why the loader gave up, such as on a truncated file.
};

/// Reads what glibc's loader prints under `LD_TRACE_LOADED_OBJECTS`, as for `ldd -r`.
LoaderOutput parse_loader_output(std::string_view text);

}  // namespace oomcast::doctor
