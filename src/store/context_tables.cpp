#include "store/context_tables.hpp"

#include "store/schema.hpp"

namespace oomcast::store {

void write_context(Database& database, const Report& report) {
  if (report.environment.empty() && report.sources.empty() && !database.has_table("source")) return;
  database.execute(std::string(context_schema) + "DELETE FROM environment; DELETE FROM source");
  auto fact = database.query("INSERT INTO environment VALUES (?,?)");
  for (const auto& [name, value] : report.environment) fact.with(name, value).step();
  auto line = database.query("INSERT INTO source VALUES (?,?,?,?,?)");
  for (const SourceLines& source : report.sources) {
    int number = source.first_line;
    for (const std::string& text : source.lines)
      line.with(source.file, source.line, source.is_newer_than_job, number++, text).step();
  }
}

void read_context(Database& database, Report& report) {
  if (!database.has_table("source")) return;
  for (auto row = database.query("SELECT name, value FROM environment"); row.step();) {
    const auto name = row.take<std::string>();
    report.environment[name] = row.take<std::string>();
  }
  auto& sources = report.sources;
  for (auto row = database.query("SELECT file, line, is_newer, number, text FROM source ORDER BY rowid"); row.step();) {
    SourceLines source{.file = row.take<std::string>(), .line = row.take<int>()};
    source.is_newer_than_job = row.take<bool>();
    source.first_line = row.take<int>();
    if (sources.empty() || sources.back().file != source.file || sources.back().line != source.line)
      sources.push_back(std::move(source));
    sources.back().lines.push_back(row.take<std::string>());
  }
}

}  // namespace oomcast::store
