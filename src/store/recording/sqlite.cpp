#include "store/recording/sqlite.hpp"

#include <fcntl.h>
#include <sqlite3.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace oomcast::store {
namespace {

constexpr int lock_timeout_ms = 2000;

void check(sqlite3* database, int status) {
  if (status == SQLITE_OK) return;
  if (status == SQLITE_BUSY) throw StoreBusy("another program has locked it");
  const int cause = status == SQLITE_IOERR || status == SQLITE_CANTOPEN ? sqlite3_system_errno(database) : 0;
  throw StoreError(cause != 0 ? describe_errno(cause) : printable(sqlite3_errmsg(database)));
}

constexpr struct flock first_byte{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};

}  // namespace

SeriesId stored_series(std::string_view name) {
  const auto id = SeriesId::parse(name);
  if (!id) throw StoreError("it holds a series that this version does not know");
  return *id;
}

std::string printable_lines(std::string_view text) {
  std::string lines;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    lines += printable(text.substr(0, end)) + '\n';
  return lines + printable(text);
}

Statement::Statement(sqlite3* database, std::string_view sql) : statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  check(database, sqlite3_prepare_v2(database, sql.data(), static_cast<int>(sql.size()), &prepared, nullptr));
  statement_.reset(prepared);
}

bool Statement::step() {
  column_ = 0;
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) check(sqlite3_db_handle(statement_.get()), status);
  return status == SQLITE_ROW;
}

void Statement::reset() {
  sqlite3_reset(statement_.get());
  parameter_ = 0;
}

void Statement::bind_null() { sqlite3_bind_null(statement_.get(), ++parameter_); }
void Statement::bind_integer(std::int64_t value) { sqlite3_bind_int64(statement_.get(), ++parameter_, value); }
void Statement::bind_real(double value) { sqlite3_bind_double(statement_.get(), ++parameter_, value); }

void Statement::bind_text(std::string_view value) {
  sqlite3_bind_text(statement_.get(), ++parameter_, value.empty() ? "" : value.data(), static_cast<int>(value.size()),
                    SQLITE_TRANSIENT);
}

void Statement::bind_blob(const Blob& value) {
  sqlite3_bind_blob(statement_.get(), ++parameter_, value.bytes.data(), static_cast<int>(value.bytes.size()),
                    SQLITE_TRANSIENT);
}

bool Statement::skip_null() {
  const bool null = sqlite3_column_type(statement_.get(), column_) == SQLITE_NULL;
  if (null) ++column_;
  return null;
}

std::int64_t Statement::take_integer() { return sqlite3_column_int64(statement_.get(), column_++); }

double Statement::take_real() {
  const double value = sqlite3_column_double(statement_.get(), column_++);
  if (!std::isfinite(value)) throw StoreError("it holds an impossible number");
  return value;
}

std::string_view Statement::take_raw_text() {
  const auto* const text = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column_));
  return {text, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column_++))};
}

std::string Statement::take_text() { return printable(take_raw_text()); }

Database::Database(const std::filesystem::path& path, bool locking) : database_(nullptr, sqlite3_close_v2) {
  // Readers open the file for writing too, because the first one after a kill must roll back the last transaction.
  // SQLite falls back to reading where it may not write. An absolute path cannot be taken for a URI.
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &opened, SQLITE_OPEN_READWRITE,
                                     locking ? nullptr : "unix-none");
  database_.reset(opened);
  check(opened, status);
  sqlite3_busy_timeout(opened, lock_timeout_ms);
}

void Database::execute(const std::string& sql) {
  check(database_.get(), sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::roll_back() noexcept { sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

std::int64_t Database::changes() const { return sqlite3_changes(database_.get()); }

bool take_live_lock(const Descriptor& file) { return ::fcntl(file.get(), F_OFD_SETLK, &first_byte) == 0; }

LiveLock test_live_lock(const Descriptor& file) {
  struct flock lock = first_byte;
  if (::fcntl(file.get(), F_OFD_GETLK, &lock) != 0) return LiveLock::unsupported;
  return lock.l_type == F_UNLCK ? LiveLock::free : LiveLock::held;
}

}  // namespace oomcast::store
