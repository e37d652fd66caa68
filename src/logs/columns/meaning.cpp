#include "logs/columns/meaning.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "logs/columns/known_names.hpp"
#include "logs/columns/name_words.hpp"

namespace oomcast::logs {
namespace {

namespace list {
constexpr std::string_view memory = "mem memory ram vram gmem fb hbm heap framebuffer";
constexpr std::string_view resident = "rss pss uss resident wss hwm";
constexpr std::string_view used = "used usage use alloc allocated reserved consumed consumption occupied current";
constexpr std::string_view total = "total limit limits capacity";
constexpr std::string_view free = "free available avail remaining";
constexpr std::string_view peak = "max peak maximum hwm";
constexpr std::string_view busy = "util utilization utilisation load busy";
constexpr std::string_view gpu = "gpu vram cuda gmem fb hbm device nvml nvidia dcgm";
constexpr std::string_view host =
    "ram rss pss uss resident wss hwm cpu host system sys proc process container node heap";
constexpr std::string_view other_memory =
    "swap virtual virt vm vms vsz vsize cache cached buffers buff shared bar disk net network io fs file min delta "
    "diff "
    "change growth increment increase rate sent recv read write clock clocks mhz freq temp temperature ecc errors "
    "power "
    "request requests time failcnt failures protected";
constexpr std::string_view percent = "percent percentage pct perc";
constexpr std::string_view sizes = "bytes byte kb kib mb mib gb gib tb tib kilobytes megabytes gigabytes";
constexpr std::string_view time =
    "time timestamp date datetime elapsed runtime walltime t ts seconds secs sec minutes hours";
constexpr std::string_view about_time =
    "stamp relative rel wall clock unix epoch utc local iso since start from process run current log sample total "
    "yyyymmdd "
    "hh mm ss s ms millis milliseconds us ns m min mins h hr hrs in";
constexpr std::string_view counters = "step steps epoch iter iteration batch loss lr count number row unnamed";
}  // namespace list

const std::string& vocabulary() {
  static const std::string all = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} {} vm swap cached id index", list::memory, list::resident, list::used,
      list::total, list::free, list::peak, list::busy, list::gpu, list::host, list::percent, list::sizes, list::time);
  return all;
}

/// Splits `memory.used [MiB]` or `Real (MB)`.
std::pair<std::string_view, std::string_view> name_and_brackets(std::string_view name) {
  const std::size_t open = name.find_last_of("[(");
  if (open == std::string_view::npos || (!name.ends_with(']') && !name.ends_with(')'))) return {name, ""};
  return {trim(name.substr(0, open)), trim(name.substr(open + 1, name.size() - open - 2))};
}

void set_unit(Meaning& meaning, std::string_view word) {
  if (const auto unit = unit_named(word)) {
    meaning.unit = unit;
    meaning.is_implied = false;
    meaning.is_loose = unit->size != unit_named(word, true).value_or(*unit).size;
  }
}

std::optional<Seconds> time_unit_in(const NameWords& words) {
  if (words.any_of("ms millis milliseconds")) return 1ms;
  if (words.any_of("us")) return 1us;
  if (words.any_of("ns")) return 1ns;
  if (words.any_of("m min mins minutes")) return 1min;
  if (words.any_of("h hr hrs hours")) return 1h;
  // Weights & Biases and TensorBoard count their relative and wall times in seconds.
  if (words.any_of("s sec secs seconds relative runtime wall unix")) return 1s;
  return std::nullopt;
}

bool is_time(const NameWords& words) {
  static const std::string all = fmt::format("{} {}", list::time, list::about_time);
  // `epoch_time` is mostly how long an epoch took, and is known for a date by its size.
  return words.any_of(list::time) && words.all_of(all);
}

Role role_of_memory(const NameWords& words, const Meaning& meaning) {
  const bool is_size = meaning.unit && !meaning.unit->is_percent();
  if (words.any_of("bandwidth bw controller copy") || (words.any_of(list::busy) && !is_size)) return Role::bandwidth;
  const bool is_resident = words.any_of(list::resident);
  if (words.any_of(list::other_memory) && !(is_resident && words.any_of("vm"))) return Role::unrelated;
  if (words.any_of(list::free)) return Role::free;
  if (words.any_of("limit limits capacity")) return Role::total;
  return words.any_of(list::total) && !is_resident && !words.any_of(list::used) ? Role::total : Role::usage;
}

Role role_of(const NameWords& words, const Meaning& meaning) {
  static const std::string plain = fmt::format("{} {} {} {} {} {} 0 1 2 3 4 5 6 7 8 9", list::used, list::total,
                                               list::free, list::peak, list::gpu, list::sizes);
  if (is_time(words)) return Role::time;
  const bool is_size = meaning.unit && !meaning.unit->is_percent();
  if (words.any_of(list::memory) || words.any_of(list::resident) || (is_size && words.all_of(plain)) ||
      words.all_of("used total free available"))
    return role_of_memory(words, meaning);
  if (words.all_of("gpu device card cuda index idx id no num") && words.any_of("gpu device card index"))
    return Role::gpu;
  if (words.all_of("host hostname node rank local worker pod container instance series metric run process name id "
                   "command cmd comm"))
    return words.all_of("name") ? Role::model : Role::subject;
  if (words.any_of("gpu") && words.any_of(list::busy)) return Role::utilization;
  if (words.any_of("gpu") && words.any_of("temp temperature")) return Role::temperature;
  const bool is_other = words.any_of(list::counters) || words.any_of(list::other_memory) || words.any_of(list::busy);
  return is_other ? Role::unrelated : Role::unknown;
}

Meaning guessed_meaning(std::string_view name, std::string_view in_brackets) {
  const NameWords words(name, vocabulary());
  Meaning meaning{.time_unit = time_unit_in(words), .gpu = words.number_after("gpu cuda device")};
  for (const std::string& word : words.all()) {
    if (word.size() > 1 || (&word == &words.all().back() && words.all().size() > 1)) set_unit(meaning, word);
  }
  set_unit(meaning, in_brackets);
  if (words.any_of(list::host)) meaning.kind = Kind::host;
  if (words.any_of(list::gpu)) meaning.kind = Kind::gpu;
  meaning.role = role_of(words, meaning);
  // What the host calls free leaves out the cache, which it would give up.
  meaning.is_fallback = words.any_of(meaning.role == Role::free ? "free" : list::peak);
  meaning.is_exact = meaning.role == Role::gpu && words.all().size() > 1;
  return meaning;
}

}  // namespace

std::optional<Unit> unit_named(std::string_view name, bool as_written) {
  if (name == "MiB") return Unit{1_MiB};
  const std::string word = lowercase(name);
  if (word == "%" || word == "percent" || word == "percentage" || word == "pct" || word == "perc") return Unit{};
  if (word == "byte") return Unit{Bytes(1)};
  const bool is_spelled_out = word == "kilobytes" || word == "megabytes" || word == "gigabytes";
  const std::string symbol = is_spelled_out ? word.substr(0, 1) + "b" : word;
  const bool is_loose = !as_written && symbol.size() == 2 && symbol.back() == 'b';
  const auto size = size_unit(is_loose ? symbol.substr(0, 1) : symbol);
  return size ? std::optional(Unit{*size}) : std::nullopt;
}

Meaning meaning_of(std::string_view name) {
  // A chart of Weights & Biases has `RUN - METRIC`, and twins with the least and the most of each point.
  if (name.ends_with("__MIN") || name.ends_with("__MAX")) return {.role = Role::unrelated};
  const std::size_t dash = name.rfind(" - ");
  const std::string_view metric = dash == std::string_view::npos ? name : name.substr(dash + 3);
  // Grafana's legend may be a whole series, `METRIC{LABELS}`.
  const auto [bare, in_brackets] = name_and_brackets(metric.substr(0, metric.find('{')));
  auto meaning = known_meaning(lowercase(bare));
  if (meaning) set_unit(*meaning, in_brackets);
  if (!meaning) meaning = guessed_meaning(metric.substr(0, metric.find('{')), in_brackets);
  if (dash != std::string_view::npos) meaning->group = name.substr(0, dash);
  return *meaning;
}

}  // namespace oomcast::logs
