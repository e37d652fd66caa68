#include "logs/remarks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

constexpr std::size_t most_notices = 32;
/// After this many bad rows a file is judged at once, so that a large wrong file is not read to its end.
constexpr std::int64_t many_bad_rows = 10'000;
/// A few rows of totals or of error messages are normal. One in five means that the file is misunderstood.
constexpr std::int64_t few_rows = 3;
constexpr std::int64_t good_rows_per_rejected = 4;

}  // namespace

void Remarks::note(std::string notice) {
  if (notices_.size() < most_notices && std::ranges::count(notices_, notice) == 0)
    notices_.push_back(std::move(notice));
}

void Remarks::skip_row(std::int64_t line) {
  if (skipped_.rows++ == 0) skipped_.first_line = line;
  if (good_rows_ == 0 && skipped_.rows >= many_bad_rows) throw no_samples();
}

void Remarks::reject_row(std::int64_t line, std::string_view why) {
  if (rejected_.rows++ == 0) {
    rejected_.first_line = line;
    first_rejection_ = why;
  }
  if (rejected_.rows >= many_bad_rows) require_mostly_readable();
}

UserError Remarks::error(std::string_view what) const { return UserError(fmt::format("{} {}", file_, what)); }

UserError Remarks::error(std::int64_t line, std::string_view what) const {
  return error(fmt::format("line {}: {}", line, what));
}

UserError Remarks::no_samples() const {
  if (rejected_.rows > 0) return error(rejected_.first_line, first_rejection_);
  if (skipped_.rows == 0) return error("has no samples; check that the logger ran" + omissions());
  return error(
      fmt::format("has no samples ({}); check the logger, or if the rows do not match the header, name their columns "
                  "with --columns",
                  skipped()));
}

std::vector<std::string> Remarks::notices() const {
  require_mostly_readable();
  std::vector<std::string> all;
  if (skipped_.rows > 0) all.push_back(skipped());
  if (rejected_.rows > 0) {
    all.push_back(fmt::format("skipped {} unreadable row{}, first at line {}: {}", rejected_.rows,
                              rejected_.rows == 1 ? "" : "s", rejected_.first_line, first_rejection_));
  }
  all.insert(all.end(), notices_.begin(), notices_.end());
  return all;
}

std::string Remarks::omissions() const {
  std::string text;
  for (const std::string& notice : notices_) text += contains(notice, "left out") ? "; " + notice : "";
  return text;
}

std::string Remarks::skipped() const {
  return fmt::format("skipped {} {} no value or the wrong number of cells, first at line {}", skipped_.rows,
                     skipped_.rows == 1 ? "row that has" : "rows that have", skipped_.first_line);
}

void Remarks::require_mostly_readable() const {
  if (rejected_.rows <= few_rows || rejected_.rows * good_rows_per_rejected <= good_rows_) return;
  throw error(rejected_.first_line, fmt::format("{} ({} of {} rows cannot be read)", first_rejection_, rejected_.rows,
                                                rejected_.rows + good_rows_));
}

}  // namespace oomcast::logs
