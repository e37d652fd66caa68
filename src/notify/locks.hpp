#pragma once

#include <filesystem>
#include <string_view>

#include "core/descriptor.hpp"
#include "core/units.hpp"

namespace oomcast::notify {

/// Named locks among processes, as bytes of one file that stays empty. The kernel drops them however their holder ends.
/// All but the constructor throw `std::system_error` if the file cannot be made or locked.
class Locks {
 public:
  explicit Locks(std::filesystem::path path) : path_(std::move(path)) {}

  /// Returns false if someone else still holds it after `patience`.
  bool take(std::string_view name, Seconds patience = 0s);

  /// Any number of holders may share a lock. Returns false if someone has taken it.
  bool share(std::string_view name);

  void release(std::string_view name) noexcept;

  [[nodiscard]] bool is_held_by_others(std::string_view name);

 private:
  int file();
  bool set(std::string_view name, short type);

  std::filesystem::path path_;
  Descriptor file_;
};

}  // namespace oomcast::notify
