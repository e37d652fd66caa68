#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast::logs {

/// The words of a name such as `gpu0_memUsed (MB)`, in lower case. Words that are run together come apart if all are in
/// the vocabulary, and Chinese ones are put into English. A list is words between spaces.
class NameWords {
 public:
  NameWords(std::string_view name, std::string_view vocabulary);

  [[nodiscard]] bool any_of(std::string_view list) const;
  [[nodiscard]] bool all_of(std::string_view list) const;

  /// The number that follows one of `list`.
  [[nodiscard]] std::optional<int> number_after(std::string_view list) const;

  [[nodiscard]] const std::vector<std::string>& all() const { return words_; }

 private:
  void add(std::string_view word, std::string_view vocabulary);

  std::vector<std::string> words_;
};

}  // namespace oomcast::logs
