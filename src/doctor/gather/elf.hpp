#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"

struct Elf;

namespace oomcast::doctor {

/// The folders that a library has the loader search for it.
struct SearchPath {
  std::string folders;
  bool is_runpath = true;  ///< DT_RUNPATH yields to LD_LIBRARY_PATH, and DT_RPATH does not.
};

/// A program or library, mapped for reading. A file that is missing or is no ELF file has nothing in it.
class ElfFile {
 public:
  explicit ElfFile(std::filesystem::path path);

  [[nodiscard]] std::uint16_t machine() const;

  /// The `.rodata` section, which is valid while this lives.
  [[nodiscard]] std::string_view constants() const;

  /// With `$ORIGIN` filled in.
  [[nodiscard]] SearchPath search_path() const;

 private:
  std::filesystem::path path_;
  Descriptor file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
};

/// The bytes of a 64-bit library that holds nothing but a list of what it needs and where to search.
std::string library_that_needs(const std::vector<std::string>& needed, const SearchPath& search, std::uint16_t machine);

}  // namespace oomcast::doctor
