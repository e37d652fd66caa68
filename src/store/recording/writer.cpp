#include "store/recording/writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/files.hpp"
#include "store/recording/live_mark.hpp"
#include "store/recording/report_tables.hpp"
#include "store/recording/schema.hpp"

namespace oomcast::store {

RecordingWriter::RecordingWriter(std::filesystem::path path, AnalyzerSetup setup, Timeline::Capacity capacity,
                                 std::size_t input_capacity)
    : path_(std::move(path)), setup_(std::move(setup)), capacity_(capacity), inputs_(input_capacity) {}

void RecordingWriter::write(const Report& report, std::span<const Point> points) {
  try {
    Database& database = database_ ? *database_ : create();
    database.execute("BEGIN IMMEDIATE");
    if (!has_schema_) {
      database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", application_id,
                                   format_version, schema));
      Blob setup;
      encode(setup_, setup.bytes);
      database.change("INSERT INTO setup VALUES (?)", setup);
    }
    write_report(database, report);
    (timeline_ ? *timeline_ : timeline_.emplace(database, capacity_)).add(points);
    inputs_.write(database);
    database.execute("COMMIT");
    inputs_.note_commit();
    has_schema_ = true;
  } catch (const StoreError&) {
    timeline_.reset();
    if (database_) database_->roll_back();
    if (!has_schema_ && mark_) {
      database_.reset();
      mark_.reset();
      ::unlink(path_.c_str());
    }
    throw;
  }
}

Database& RecordingWriter::create() {
  if (!create_private_folders(path_.parent_path())) throw StoreError(describe_errno(errno));
  const int file = ::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) throw StoreError(describe_errno(errno));
  mark_ = Descriptor(file);
  Database& database = database_.emplace(path_, take_live_mark(mark_));
  // A rollback journal, since a write-ahead log needs shared memory, which NFS cannot give.
  // Nearly all writes append, so a cache of 512 KiB is enough, where the default would fill 2 MB.
  database.execute(
      "PRAGMA journal_mode = DELETE; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = "
      "-512");
  return database;
}

}  // namespace oomcast::store
