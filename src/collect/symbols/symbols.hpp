#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/masker/masker.hpp"
#include "data/finding.hpp"
#include "data/report.hpp"

namespace oomcast::collect {

/// Names native frames from the files on disk, outside the job. Nothing is fetched from the network.
class Symbols {
 public:
  /// Fills in the function of each native frame that has a symbol, and the file and line where there is debug
  /// information. A library's symbols are scanned once for all of its frames, since PyTorch has half a million.
  void name(std::span<Frame* const> frames);

 private:
  std::map<std::string, std::map<std::uint32_t, Frame>> known_;
};

/// The library's build id in hexadecimal. Empty if it has none, or cannot be read.
std::string build_id_of(const std::string& library);

/// The demangled symbol, without its return type, template arguments and parameters.
std::string short_name(const std::string& symbol);

/// The source lines around `place`, made printable and with secrets masked. Empty if the file is not text, is very
/// large, or does not have that line.
std::optional<SourceLines> read_source_lines(const Frame& place, std::chrono::system_clock::time_point job_start,
                                             const Masker& masker);

}  // namespace oomcast::collect
