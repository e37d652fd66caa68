#include "store/problem_table.hpp"

#include "store/schema.hpp"

namespace oomcast::store {

void write_explanation(Database& database, const Explanation& explanation) {
  if (explanation == Explanation()) return;
  database.execute(std::string(problem_schema) + "DELETE FROM problem");
  const auto insert = [&](std::string_view role, const Problem& each) {
    database.change("INSERT INTO problem VALUES (?,?,?,?,?,?,?,?,?)", role, each.kind, each.summary, each.line,
                    each.evidence, each.requested, each.arithmetic, each.history, each.advice);
  };
  for (const Problem& each : explanation.problems) insert("problem", each);
  for (const Problem& each : explanation.warnings) insert("warning", each);
  if (explanation.unexplained) insert("unexplained", *explanation.unexplained);
}

Explanation read_explanation(Database& database) {
  Explanation explanation;
  if (!database.has_table("problem")) return explanation;
  for (auto row = database.query("SELECT * FROM problem ORDER BY rowid"); row.step();) {
    const auto role = row.take<std::string>();
    Problem problem{.kind = row.take<std::string>(),
                    .summary = row.take<std::string>(),
                    .line = row.take<std::optional<std::int64_t>>(),
                    .evidence = row.take<std::string>(),
                    .requested = row.take<std::optional<Bytes>>(),
                    .arithmetic = row.take<std::string>(),
                    .history = row.take<std::string>(),
                    .advice = row.take<std::string>()};
    if (role == "unexplained") {
      explanation.unexplained = std::move(problem);
    } else {
      (role == "problem" ? explanation.problems : explanation.warnings).push_back(std::move(problem));
    }
  }
  return explanation;
}

}  // namespace oomcast::store
