#include "cli/listing.hpp"

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "store/catalog.hpp"
#include "store/recording_reader.hpp"

namespace oomcast::cli {

std::vector<Report> recorded_runs(std::optional<Seconds> written_within) {
  std::vector<Report> reports;
  for (const auto& path : store::Catalog(home_folder()).list()) {
    std::error_code gone;
    const auto written = std::filesystem::last_write_time(path, gone);
    if (gone || (written_within && std::chrono::file_clock::now() - written > *written_within)) continue;
    try {
      reports.push_back(store::read_recording(path));
    } catch (const UserError& error) {
      remark(error.what());
    }
  }
  return reports;
}

}  // namespace oomcast::cli
