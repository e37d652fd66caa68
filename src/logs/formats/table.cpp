#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "logs/formats/formats.hpp"
#include "logs/table/layout.hpp"

namespace oomcast::logs {
namespace {

constexpr std::size_t most_headers = 64;

bool is_stamp_line(std::string_view text) {
  const auto stamp = read_stamp(trim(text));
  return stamp && stamp->time;
}

/// Follows a file from row to row, through headers that are repeated or changed.
class TableReader {
 public:
  TableReader(Input input, Feed& feed) : rows_(std::move(input)), feed_(&feed), clock_(feed) {
    const auto [header, lines] = first_header(rows_, feed.options().columns, feed.remarks());
    const std::string text = lines > 0 ? rows_.ahead(lines - 1)->text : "";
    // One date above the header is a title. Another further down makes them the rows' times.
    for (std::size_t i = lines; i < lines + 64 && rows_.ahead(i) != nullptr; ++i)
      has_stamp_lines_ = has_stamp_lines_ || is_stamp_line(rows_.ahead(i)->text);
    for (std::size_t i = 0; i < lines; ++i) {
      take_stamp(*rows_.ahead(0));
      rows_.drop(1);
    }
    adopt(text, header);
  }

  void read() {
    std::string why;
    for (const Row* row = rows_.ahead(0); row != nullptr; row = rows_.ahead(0)) {
      const bool is_row = !row->text.starts_with('#') && layout_->feed_row(*row, context_, why);
      if (is_row) {
        context_ = {.follows_break = false, .stamp = context_.stamp};
        row_start_ = row->text.front();
        ++rows_under_header_;
        rows_.drop(1);
      } else {
        context_.follows_break = true;
        take_other(*row, std::exchange(why, ""));
      }
    }
  }

 private:
  void take_other(const Row& row, std::string_view why) {
    if (const auto known = by_text_.find(row.text); known != by_text_.end()) {
      switch_to(*known->second);
    } else if (const auto header = header_ahead(rows_, layout_->delimiter())) {
      const std::string text = row.text;
      rows_.drop(1);
      adopt(text, *header);
      return;
    } else if (!row.text.starts_with('#') && !take_stamp(row)) {
      if (is_digit(row_start_) && is_digit(row.text.front())) ++context_.lost_rows;
      if (why.empty() || row.is_cut) {
        feed_->remarks().skip_row(row.line);
      } else {
        feed_->remarks().reject_row(row.line, why);
      }
    }
    rows_.drop(1);
  }

  void switch_to(Layout& layout) {
    layout_ = &layout;
    context_.lost_rows = 0;
    if (std::exchange(rows_under_header_, 0) > Rounds::most_gpus) context_.follows_header = true;
  }

  bool take_stamp(const Row& row) {
    if (!has_stamp_lines_ || !is_stamp_line(row.text)) return false;
    context_.stamp = clock_.read(trim(row.text), row.line);
    return true;
  }

  void adopt(const std::string& text, const Header& header) {
    // The file's own header, where the user has given another.
    if (layout_ != nullptr && !feed_->options().columns.empty()) return;
    std::string names(1, header.delimiter);
    for (const Column& column : header.columns) names += column.name + '\n';
    if (layouts_.size() == most_headers && !layouts_.contains(names)) {
      throw feed_->remarks().error(
          fmt::format("has more than {} different headers; analyze its parts separately", most_headers));
    }
    switch_to(layouts_.try_emplace(names, header, rows_, clock_, *feed_, has_stamp_lines_).first->second);
    if (by_text_.size() < most_headers) by_text_[text] = layout_;
  }

  Rows rows_;
  Feed* feed_;
  StampClock clock_;
  std::map<std::string, Layout> layouts_;   ///< By the names of the columns.
  std::map<std::string, Layout*> by_text_;  ///< By the header as it stands, which a loop may repeat for each row.
  Layout* layout_ = nullptr;
  RowContext context_;
  char row_start_ = 0;  ///< Of the last row.
  std::size_t rows_under_header_ = 0;
  bool has_stamp_lines_ = false;
};

}  // namespace

void read_table(Input input, Feed& feed) { TableReader(std::move(input), feed).read(); }

}  // namespace oomcast::logs
