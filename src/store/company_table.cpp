#include "store/company_table.hpp"

#include <algorithm>

#include "store/schema.hpp"

namespace oomcast::store {

void write_company(Database& database, const std::vector<Resource>& resources) {
  if (database.has_table("company")) database.execute("DELETE FROM company");
  for (const Resource& resource : resources) {
    const auto insert = [&](std::optional<std::size_t> alert, const Company& company) {
      if (!company.says_anything()) return;
      database.execute(std::string(company_schema));
      database.change("INSERT INTO company VALUES (?,?,?,?,?)", resource.series.name, alert, company.seen_in,
                      company.steady_peers, company.odd_rank);
    };
    insert(std::nullopt, resource.forecast.company);
    for (std::size_t i = 0; i < resource.alerts.size(); ++i) insert(i, resource.alerts[i].forecast.company);
  }
}

void read_company(Database& database, std::vector<Resource>& resources) {
  if (!database.has_table("company")) return;
  for (auto row = database.query("SELECT * FROM company"); row.step();) {
    const auto resource =
        std::ranges::find(resources, row.take<std::string>(), [](const Resource& each) { return each.series.name; });
    const auto alert = row.take<std::optional<std::size_t>>();
    if (resource == resources.end() || alert >= resource->alerts.size()) continue;
    Forecast& forecast = alert ? resource->alerts[*alert].forecast : resource->forecast;
    forecast.company = {row.take<int>(), row.take<int>(), row.take<std::optional<int>>()};
  }
}

}  // namespace oomcast::store
