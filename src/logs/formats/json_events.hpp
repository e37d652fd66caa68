#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "logs/remarks.hpp"

namespace oomcast::logs {

/// Turns the SAX events of nlohmann-json into scalars with their path, so that JSON of any size is read in constant
/// memory.
class JsonEvents {
 public:
  static constexpr std::size_t deepest = 32;

  explicit JsonEvents(const Remarks& remarks) : remarks_(&remarks) {}
  JsonEvents(const JsonEvents&) = delete;
  JsonEvents& operator=(const JsonEvents&) = delete;
  virtual ~JsonEvents() = default;

  bool null() { return scalar(std::nullopt, ""); }
  bool boolean(bool /*value*/) { return null(); }
  bool number_integer(std::int64_t value) { return scalar(static_cast<double>(value), ""); }
  bool number_unsigned(std::uint64_t value) { return scalar(static_cast<double>(value), ""); }
  bool number_float(double value, const std::string& /*text*/) { return scalar(value, ""); }
  bool string(std::string& text) { return scalar(to_number<double>(text), text); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return null(); }
  bool start_object(std::size_t /*size*/) { return enter(); }
  bool start_array(std::size_t /*size*/) { return enter(); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }

  bool key(std::string& name) {
    path_.back().swap(name);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const std::exception& /*error*/) {
    path_.clear();
    return false;
  }

 protected:
  /// `number` is also set for a string that spells one.
  virtual void on_scalar(std::optional<double> number, const std::string& text) = 0;

  /// Called when an object or an array has ended. `path` then leads to that object or array.
  virtual void on_leave() {}

  /// The key at each level; empty for an array.
  [[nodiscard]] const std::vector<std::string>& path() const { return path_; }

 private:
  bool scalar(std::optional<double> number, const std::string& text) {
    on_scalar(number, text);
    return true;
  }

  bool enter() {
    if (path_.size() == deepest)
      throw remarks_->error(fmt::format("is JSON nested more than {} deep; check that it is a memory log", deepest));
    path_.emplace_back();
    return true;
  }

  bool leave() {
    path_.pop_back();
    on_leave();
    return true;
  }

  const Remarks* remarks_;
  std::vector<std::string> path_;
};

}  // namespace oomcast::logs
