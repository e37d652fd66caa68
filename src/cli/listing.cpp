#include "cli/listing.hpp"

#include "cli/output.hpp"
#include "core/error.hpp"
#include "store/recording_reader.hpp"

namespace oomcast::cli {

std::vector<Report> recorded_runs(const std::vector<std::filesystem::path>& paths) {
  std::vector<Report> reports;
  for (const auto& path : paths) {
    if (std::error_code gone; !std::filesystem::exists(path, gone)) continue;
    try {
      reports.push_back(store::read_recording(path));
    } catch (const UserError& error) {
      remark(error.what());
    }
  }
  return reports;
}

}  // namespace oomcast::cli
