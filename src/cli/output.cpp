#include "cli/output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <exception>
#include <filesystem>
#include <fstream>
#include <span>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "report/html/page.hpp"
#include "report/json/json.hpp"
#include "report/text/report_text.hpp"
#include "store/recording/reader.hpp"

namespace oomcast::cli {
namespace {

constexpr mode_t usual_mode = 0666;

}  // namespace

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text))
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

void remark(std::string_view text) { write_all(STDERR_FILENO, report::notice_line(text)); }

OutputFile::OutputFile(const Arguments& arguments, const Flag& flag, Earlier earlier)
    : flag_(flag.name), path_(arguments.value(flag)) {
  if (!path_ || is_standard_output()) return;
  if (store::looks_like_recording(*path_)) {
    throw UserError(fmt::format("{} would overwrite a recording, {}; choose another path", flag_, printable(*path_)));
  }
  // An existing file is kept open. It may be a pipe, or have a name such as /dev/fd/3 that means nothing later.
  existing_ = Descriptor(::open(path_->c_str(), O_WRONLY | O_CLOEXEC));
  if (existing_ && earlier == Earlier::discard) discard_earlier();
  if (existing_) return;
  const Descriptor trial(errno == ENOENT ? ::open(path_->c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, usual_mode) : -1);
  if (!trial) {
    throw UserError(
        fmt::format("{}: cannot write {}: {}; choose another path", flag_, printable(*path_), describe_errno(errno)));
  }
  ::unlink(path_->c_str());
}

bool OutputFile::is_same_as(const std::string& other) const {
  struct stat ours{};
  struct stat theirs{};
  return existing_ && ::fstat(existing_.get(), &ours) == 0 && ::stat(other.c_str(), &theirs) == 0 &&
         !S_ISCHR(ours.st_mode) && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

void OutputFile::protect(const std::string& input) const {
  if (is_same_as(input == "-" ? "/proc/self/fd/0" : input)) {
    throw UserError(fmt::format("{} would overwrite the input, {}; choose another path", flag_, printable(input)));
  }
}

void OutputFile::keep_apart(std::initializer_list<const OutputFile*> files) {
  const auto place_of = [](const OutputFile& file) {
    std::error_code ignored;
    const std::string path = file.takes_standard_output() ? "/proc/self/fd/1" : file.path_.value_or("");
    return path.empty() ? ""
                        : std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored).string();
  };
  for (const auto* later = files.begin(); later != files.end(); ++later) {
    for (const OutputFile* const earlier : std::span(files.begin(), later)) {
      const OutputFile& other = **later;
      const std::string place = place_of(other);
      const bool are_both_printed = earlier->takes_standard_output() && other.takes_standard_output();
      if (are_both_printed ||
          (!place.empty() && place != "/dev/null" && (place == place_of(*earlier) || earlier->is_same_as(place))))
        throw UserError(fmt::format("{} and {} go to the same place; give each its own", earlier->flag_, other.flag_));
    }
  }
}

void OutputFile::discard_earlier() {
  const std::string path = path_.value_or("");
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) || takes_standard_output() || is_same_as("/proc/self/fd/2"))
    return;
  // Only a report is cleared. In `run --json train.sh config.yaml` the user has forgotten the report's name, and must
  // not lose the script.
  const int first = std::ifstream(path).get();
  if (first == '{' || first == '<' || path.ends_with(".json") || path.ends_with(".html"))
    was_cleared_ = ::ftruncate(existing_.get(), 0) == 0;
}

OutputFile::~OutputFile() {
  struct stat status{};
  if (was_cleared_ && path_ && ::lstat(path_->c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
    ::unlink(path_->c_str());
}

void OutputFile::write(std::string_view content) const {
  if (!path_) return;
  if (is_standard_output()) {
    print(content);
    return;
  }
  // A job may have cleared or removed its output folder.
  struct stat status{};
  const bool still_there = ::fstat(existing_.get(), &status) == 0 && status.st_nlink > 0;
  std::error_code ignored;
  if (!still_there) std::filesystem::create_directories(std::filesystem::path(*path_).parent_path(), ignored);
  const Descriptor created(still_there ? -1
                                       : ::open(path_->c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, usual_mode));
  const int file = still_there ? existing_.get() : created.get();
  if (file < 0 || (still_there && S_ISREG(status.st_mode) && ::ftruncate(file, 0) != 0) || !write_all(file, content)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + printable(*path_));
  }
}

void OutputFile::deliver(std::string_view content, std::string_view text) const {
  write(content);
  if (!takes_standard_output()) print(text);
}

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
    if (json.is_wanted()) json.write(report::report_json(report));
  } catch (const std::system_error&) {
    failure = std::current_exception();
  }
  if (html.is_wanted()) html.write(report::offline_html(report::view_json(report, name), language));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace oomcast::cli
