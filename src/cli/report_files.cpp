#include "cli/report_files.hpp"

#include <exception>
#include <system_error>

#include "cli/options.hpp"
#include "present/json.hpp"
#include "present/page/html.hpp"
#include "present/page/view_json.hpp"

namespace oomcast::cli {

ReportFiles::ReportFiles(const Arguments& arguments, OutputFile::Earlier earlier)
    : json(arguments, flag::json, earlier), html(arguments, flag::html, earlier) {
  OutputFile::keep_apart({&json, &html});
  if (html.is_wanted() || arguments.has(flag::language)) language = language_of(arguments);
}

void ReportFiles::protect(const std::string& input) const {
  json.protect(input);
  html.protect(input);
}

bool ReportFiles::take_standard_output() const { return json.takes_standard_output() || html.takes_standard_output(); }

void ReportFiles::write(const Report& report, const std::string& name) const {
  std::exception_ptr failure;
  try {
    if (json.is_wanted()) json.write(present::report_json(report));
  } catch (const std::system_error&) {
    failure = std::current_exception();
  }
  if (html.is_wanted()) html.write(present::offline_html(present::view_json(report, name), language));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace oomcast::cli
