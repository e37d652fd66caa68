#include "store/recording/finding_tables.hpp"

#include <map>

#include "base/text.hpp"
#include "store/recording/schema.hpp"

namespace oomcast::store {
namespace {

/// Writes each distinct frame once: a finding's stacks share most of their frames.
class FrameWriter {
 public:
  explicit FrameWriter(Database& database) : insert_(database.query("INSERT INTO frame VALUES (?,?,?,?,?,?)")) {}

  std::optional<std::size_t> id_of(const std::optional<Frame>& frame) {
    if (!frame) return std::nullopt;
    const auto [place, is_new] = ids_.try_emplace(*frame, ids_.size());
    if (is_new)
      insert_.with(place->second, frame->module, frame->offset, frame->function, frame->file, frame->line).step();
    return place->second;
  }

 private:
  Statement insert_;
  std::map<Frame, std::size_t> ids_;
};

class FrameReader {
 public:
  explicit FrameReader(Database& database) {
    for (auto row = database.query("SELECT * FROM frame"); row.step();) {
      const auto id = row.take<std::int64_t>();
      frames_[id] = {row.take<std::string>(), row.take<std::uint32_t>(), row.take<std::string>(),
                     row.take<std::string>(), row.take<int>()};
    }
  }

  [[nodiscard]] const Frame& at(std::int64_t id) const {
    const auto found = frames_.find(id);
    if (found == frames_.end()) throw StoreError("a finding's frame is missing");
    return found->second;
  }

  std::optional<Frame> take(Statement& row) const {
    const auto id = row.take<std::optional<std::int64_t>>();
    return id ? std::optional(at(*id)) : std::nullopt;
  }

 private:
  std::map<std::int64_t, Frame> frames_;
};

std::vector<Advice> read_advice(Database& database, std::int64_t finding) {
  std::vector<Advice> advice;
  for (auto row = database.query("SELECT id, name FROM advice WHERE finding = ? ORDER BY id", finding); row.step();) {
    auto argument =
        database.query("SELECT value FROM advice_argument WHERE advice = ? ORDER BY rowid", row.take<std::int64_t>());
    advice.push_back({row.take<AdviceId>()});
    while (argument.step()) advice.back().arguments.push_back(argument.take<std::string>());
  }
  return advice;
}

std::vector<StackGrowth> read_stacks(Database& database, std::int64_t finding, const FrameReader& frames) {
  std::vector<StackGrowth> stacks;
  for (auto row =
           database.query("SELECT growth_bytes_per_s, frames FROM stack WHERE finding = ? ORDER BY rowid", finding);
       row.step();) {
    stacks.push_back({.growth = row.take<BytesPerSecond>()});
    const auto ids = row.take<std::string>();
    for (const std::string_view id : words(ids))
      stacks.back().frames.push_back(frames.at(to_number<std::int64_t>(id).value_or(-1)));
  }
  return stacks;
}

std::optional<Holder> read_holder(Database& database, std::int64_t finding) {
  auto row = database.query("SELECT path, type, items, items_per_s FROM holder WHERE finding = ?", finding);
  if (!row.step()) return std::nullopt;
  return Holder{row.take<std::string>(), row.take<std::string>(), row.take<std::int64_t>(), row.take<double>()};
}

}  // namespace

void write_findings(Database& database, const std::vector<Finding>& findings) {
  if (findings.empty() && database.number("SELECT count(*) FROM finding") == 0) return;
  database.execute(
      "DELETE FROM finding; DELETE FROM advice; DELETE FROM advice_argument; DELETE FROM stack; DELETE FROM frame;"
      "DELETE FROM holder");
  FrameWriter frames(database);
  std::size_t advice_count = 0;
  for (std::size_t position = 0; position < findings.size(); ++position) {
    const Finding& finding = findings[position];
    database.change("INSERT INTO finding VALUES (?,?,?,?, ?,?,?, ?,?,?,?,?, ?,?,?,?,?,?)", position, finding.cause,
                    finding.growth, finding.share, frames.id_of(finding.place), finding.library,
                    frames.id_of(finding.allocator), finding.pid, finding.process_name, finding.processes,
                    finding.threads, finding.mapping, finding.resource, finding.phase, frames.id_of(finding.generator),
                    finding.framework, finding.memory_summary, finding.rank);
    if (const auto& holder = finding.holder) {
      database.change("INSERT INTO holder VALUES (?,?,?,?,?)", position, holder->path, holder->type, holder->items,
                      holder->items_per_s);
    }
    for (const Advice& advice : finding.advice) {
      database.change("INSERT INTO advice VALUES (?,?,?)", ++advice_count, position, advice.id);
      for (const std::string& argument : advice.arguments)
        database.change("INSERT INTO advice_argument VALUES (?,?)", advice_count, argument);
    }
    for (const StackGrowth& stack : finding.stacks) {
      std::string ids;
      for (const Frame& frame : stack.frames)
        ids += (ids.empty() ? "" : " ") + std::to_string(frames.id_of(frame).value_or(0));
      database.change("INSERT INTO stack VALUES (?,?,?)", position, stack.growth, ids);
    }
  }
}

std::vector<Finding> read_findings(Database& database) {
  const FrameReader frames(database);
  std::vector<Finding> findings;
  for (auto row = database.query("SELECT * FROM finding ORDER BY position"); row.step();) {
    const auto position = row.take<std::int64_t>();
    findings.push_back({.cause = row.take<Cause>(),
                        .growth = row.take<BytesPerSecond>(),
                        .share = row.take<double>(),
                        .place = frames.take(row),
                        .library = row.take<std::string>(),
                        .allocator = frames.take(row),
                        .pid = row.take<std::optional<int>>(),
                        .process_name = row.take<std::string>(),
                        .processes = row.take<std::optional<int>>(),
                        .threads = row.take<std::optional<int>>(),
                        .mapping = row.take<std::optional<MappingKind>>(),
                        .advice = read_advice(database, position),
                        .stacks = read_stacks(database, position, frames),
                        .resource = row.take<SeriesId>(),
                        .holder = read_holder(database, position),
                        .phase = row.take<std::string>(),
                        .generator = frames.take(row),
                        .framework = row.take<std::optional<Source>>(),
                        .memory_summary = row.take_lines(),
                        .rank = row.take<std::optional<int>>()});
  }
  return findings;
}

}  // namespace oomcast::store
