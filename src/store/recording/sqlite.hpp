// A thin layer over SQLite, with ownership, exceptions and oomcast's own types, and the lock on a live recording.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/files.hpp"
#include "base/names.hpp"
#include "base/units.hpp"
#include "data/series.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace oomcast::store {

/// A stored file cannot be read or written. The message gives only the cause, and callers add the path.
class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Another program has locked the file, so a later try may succeed.
class StoreBusy : public StoreError {
 public:
  using StoreError::StoreError;
};

/// Throws `StoreError` if `name` is not that of a series.
SeriesId stored_series(std::string_view name);

/// Throws `StoreError` if `name` is not that of an enumerator.
template <typename Enum>
Enum stored_enum(std::string_view name) {
  const auto value = from_name<Enum>(name);
  if (!value) throw StoreError("it holds a name that this version does not know");
  return *value;
}

/// Like `printable`, but line ends stay. A recording may come from anyone, and its text goes to a terminal.
std::string printable_lines(std::string_view text);

/// Bytes that are not text.
struct Blob {
  std::string bytes;
};

class Statement {
 public:
  Statement(sqlite3* database, std::string_view sql);

  /// Resets the statement, and binds `values` to its parameters.
  template <typename... Values>
  Statement& with(const Values&... values) {
    reset();
    (bind(values), ...);
    return *this;
  }

  /// Runs up to the next row. Returns false if there is none.
  bool step();

  /// The next column of the row, from left to right. `std::optional` stands for a column that may be NULL.
  template <typename Value>
  Value take() {
    if constexpr (requires(Value value) { value.has_value(); }) {
      if (skip_null()) return std::nullopt;
      return take<typename Value::value_type>();
    } else if constexpr (std::is_enum_v<Value>) {
      return stored_enum<Value>(take_raw_text());
    } else if constexpr (std::is_same_v<Value, Blob>) {
      return {std::string(take_raw_text())};
    } else if constexpr (std::is_same_v<Value, SeriesId>) {
      return stored_series(take_text());
    } else if constexpr (std::is_same_v<Value, std::string>) {
      return take_text();
    } else if constexpr (std::is_integral_v<Value>) {
      return static_cast<Value>(take_integer());
    } else {
      return Value(take_real());
    }
  }

  /// The next column, as text that keeps its line ends.
  std::string take_lines() { return printable_lines(take_raw_text()); }

  template <typename Value>
  void bind(const Value& value) {
    if constexpr (requires { value.has_value(); }) {
      if (value) {
        bind(*value);
      } else {
        bind_null();
      }
    } else if constexpr (std::is_enum_v<Value>) {
      bind_text(name_of(value));
    } else if constexpr (std::is_same_v<Value, SeriesId>) {
      bind_text(value.name());
    } else if constexpr (std::is_same_v<Value, Blob>) {
      bind_blob(value);
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      bind_text(value);
    } else if constexpr (std::is_integral_v<Value>) {
      bind_integer(static_cast<std::int64_t>(value));
    } else if constexpr (std::is_floating_point_v<Value>) {
      bind_real(value);
    } else {
      bind_real(value.count());
    }
  }

 private:
  void reset();
  void bind_null();
  void bind_integer(std::int64_t value);
  void bind_real(double value);
  void bind_blob(const Blob& value);
  void bind_text(std::string_view value);
  bool skip_null();
  std::int64_t take_integer();
  double take_real();
  std::string_view take_raw_text();
  std::string take_text();

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  int parameter_ = 0;
  int column_ = 0;
};

class Database {
 public:
  /// The file must exist. Without `locking`, SQLite takes no locks, for file systems that have none.
  Database(const std::filesystem::path& path, bool locking);

  /// Runs statements that have no parameters and no result.
  void execute(const std::string& sql);

  template <typename... Values>
  Statement query(std::string_view sql, const Values&... values) {
    Statement statement(database_.get(), sql);
    statement.with(values...);
    return statement;
  }

  /// The first column of the first row; 0 if there is none.
  template <typename... Values>
  std::int64_t number(std::string_view sql, const Values&... values) {
    Statement statement = query(sql, values...);
    return statement.step() ? statement.take<std::int64_t>() : 0;
  }

  bool has_table(std::string_view name) {
    return number("SELECT count(*) FROM sqlite_master WHERE name = ?", name) > 0;
  }

  /// Runs one statement, and returns how many rows it changed.
  template <typename... Values>
  std::int64_t change(std::string_view sql, const Values&... values) {
    query(sql, values...).step();
    return changes();
  }

  /// Rolls back the transaction, if one is open.
  void roll_back() noexcept;

 private:
  [[nodiscard]] std::int64_t changes() const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

/// A watcher holds a lock on the first byte of its recording, which SQLite never locks. The kernel drops the lock
/// however the watcher ends, so it distinguishes a live run from one whose watcher was killed.
enum class LiveLock : std::uint8_t { held, free, unsupported };

/// Returns false if another process has the lock, or the file system has no locks.
bool take_live_lock(const Descriptor& file);

LiveLock test_live_lock(const Descriptor& file);

}  // namespace oomcast::store
