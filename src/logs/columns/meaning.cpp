#include "logs/columns/meaning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "logs/values/amounts.hpp"

namespace oomcast::logs {
namespace {

struct KnownName {
  std::string_view name;  ///< `#` stands for the number of a GPU.
  Role role;
  std::optional<Kind> kind;
  std::string_view unit;
  std::string_view scope;
  bool is_fallback = false;
};

/// The names that well-known tools write. Any other name is guessed from its words.
constexpr auto known_names = std::to_array<KnownName>({
    {"t_s", Role::time},
    {"used_bytes", Role::usage, {}, "B"},
    // nvidia-smi, whose `nounits` leaves out MiB
    {"memory.used", Role::usage, Kind::gpu, "MiB"},
    {"memory.total", Role::total, Kind::gpu, "MiB"},
    {"memory.free", Role::free, Kind::gpu, "MiB"},
    {"memory.reserved", Role::unrelated},
    {"used_gpu_memory", Role::usage, Kind::gpu, "MiB"},
    {"utilization.memory", Role::bandwidth},
    {"utilization.gpu", Role::utilization},
    {"temperature.gpu", Role::temperature},
    {"uuid", Role::gpu},
    {"gpu_uuid", Role::gpu},
    {"pci.bus_id", Role::gpu},
    {"gpu_bus_id", Role::gpu},
    {"serial", Role::gpu},
    {"gpu_serial", Role::gpu},
    {"gpu_name", Role::model},
    {"pid", Role::subject},
    // dmon and pmon
    {"fb", Role::usage, Kind::gpu, "MiB"},
    {"sm", Role::utilization},
    {"gtemp", Role::temperature},
    // psrecord
    {"real", Role::usage, Kind::host},
    {"mem_real", Role::usage, Kind::host, "MiB"},
    // Weights & Biases
    {"_timestamp", Role::time},
    {"gpu.#.memoryallocatedbytes", Role::usage, Kind::gpu, "B"},
    {"gpu.#.memoryallocated", Role::usage, Kind::gpu, "%"},
    {"gpu.#.memory_allocated", Role::usage, Kind::gpu, "%"},
    {"gpu.#.memory", Role::bandwidth},
    {"gpu.#.gpu", Role::utilization},
    {"gpu.#.temp", Role::temperature},
    {"gpu.process.#.memoryallocatedbytes", Role::usage, Kind::gpu, "B", "", true},
    {"gpu.process.#.memoryallocated", Role::usage, Kind::gpu, "%", "", true},
    {"gpu.process.#.memory", Role::bandwidth},
    {"proc.memory.rssmb", Role::usage, Kind::host, "MiB"},
    {"proc.memory.percent", Role::usage, Kind::host, "%"},
    {"proc.memory.availablemb", Role::free, Kind::host, "MiB"},  // The machine's, in spite of its name.
    {"system.memory", Role::usage, Kind::host, "%", "machine"},
    {"system.memory_percent", Role::usage, Kind::host, "%", "machine"},
    // dcgm-exporter and cAdvisor
    {"dcgm_fi_dev_fb_used", Role::usage, Kind::gpu, "MiB"},
    {"dcgm_fi_dev_fb_free", Role::free, Kind::gpu, "MiB"},
    {"dcgm_fi_dev_fb_total", Role::total, Kind::gpu, "MiB"},
    {"dcgm_fi_dev_fb_reserved", Role::unrelated},
    {"dcgm_fi_dev_mem_copy_util", Role::bandwidth},
    {"container_memory_rss", Role::usage, Kind::host, "B"},
});

/// Looks up a name in lower case, without its unit in brackets.
std::optional<Meaning> known_meaning(std::string_view name) {
  constexpr std::string_view system = "system.";
  std::string pattern = replaced(name, "/", ".");
  const std::size_t start = pattern.find_first_of("0123456789");
  std::optional<int> gpu;
  if (start != std::string::npos) {
    const std::size_t length = pattern.find_first_not_of("0123456789", start) - start;
    gpu = to_number<std::uint8_t>(std::string_view(pattern).substr(start, length));
    pattern.replace(start, length, "#");
  }
  const auto* const known = std::ranges::find_if(known_names, [&](const KnownName& each) {
    return pattern == each.name || (pattern.starts_with(system) && pattern.substr(system.size()) == each.name);
  });
  if (known == known_names.end()) return std::nullopt;
  return Meaning{.role = known->role,
                 .kind = known->kind,
                 .unit = unit_named(known->unit),
                 .time_unit = 1s,
                 .gpu = gpu,
                 .scope = known->scope,
                 .is_exact = true,
                 .is_implied = known->unit == "MiB" && !known->name.ends_with("mb"),
                 .is_fallback = known->is_fallback};
}

constexpr std::size_t longest_name = 256;

constexpr auto translations = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"%", " percent "},
    {"显存", " vram "},
    {"内存", " memory "},
    {"使用率", " percent "},
    {"占用率", " percent "},
    {"利用率", " util "},
    {"已用", " used "},
    {"使用", " used "},
    {"占用", " used "},
    {"总", " total "},
    {"剩余", " free "},
    {"可用", " free "},
    {"空闲", " free "},
    {"时间", " time "},
    {"日期", " date "},
    {"秒", " s "},
    {"温度", " temp "},
    {"编号", " id "},
});

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

bool is_listed(std::string_view word, std::string_view list) {
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

/// Whether a new word begins at `at`: `gpu|0`, `mem|Used`, but not `Mi|B`.
bool begins_word(std::string_view text, std::size_t at) {
  if (is_digit(text[at]) != is_digit(text[at - 1])) return true;
  return is_lower(text[at - 1]) && is_upper(text[at]) && at + 1 < text.size() && is_lower(text[at + 1]);
}

/// The words of a name such as `gpu0_memUsed (MB)`, in lower case. Words that are run together are split if all of
/// them are in the vocabulary, and Chinese words are translated. A `list` is words separated by spaces.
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

NameWords::NameWords(std::string_view name, std::string_view vocabulary) {
  std::string text(name.substr(0, longest_name));
  for (const auto& [from, to] : translations) text = replaced(text, from, to);
  std::ranges::replace_if(text, [](char c) { return !is_lower(c) && !is_upper(c) && !is_digit(c); }, ' ');
  for (const std::string_view run : words(text)) {
    std::size_t start = 0;
    for (std::size_t at = 1; at <= run.size(); ++at) {
      if (at < run.size() && !begins_word(run, at)) continue;
      add(lowercase(run.substr(start, at - start)), vocabulary);
      start = at;
    }
  }
}

void NameWords::add(std::string_view word, std::string_view vocabulary) {
  const std::size_t before = words_.size();
  for (std::string_view rest = word; !rest.empty();) {
    std::size_t length = std::min<std::size_t>(rest.size(), 12);
    while (length > 1 && !is_listed(rest.substr(0, length), vocabulary)) --length;
    if (length == 1) {
      words_.resize(before);
      words_.emplace_back(word);
      return;
    }
    words_.emplace_back(rest.substr(0, length));
    rest.remove_prefix(length);
  }
}

bool NameWords::any_of(std::string_view list) const {
  return std::ranges::any_of(words_, [&](const std::string& word) { return is_listed(word, list); });
}

bool NameWords::all_of(std::string_view list) const {
  return !words_.empty() && std::ranges::all_of(words_, [&](const std::string& word) { return is_listed(word, list); });
}

std::optional<int> NameWords::number_after(std::string_view list) const {
  for (std::size_t i = 1; i < words_.size(); ++i) {
    if (const auto number = to_number<std::uint8_t>(words_[i]); number && is_listed(words_[i - 1], list))
      return *number;
  }
  return std::nullopt;
}

/// Lists of words that column names use, separated by spaces.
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
    "diff change growth increment increase rate sent recv read write clock clocks mhz freq temp temperature ecc errors "
    "power request requests time failcnt failures protected";
constexpr std::string_view percent = "percent percentage pct perc";
constexpr std::string_view sizes = "bytes byte kb kib mb mib gb gib tb tib kilobytes megabytes gigabytes";
constexpr std::string_view time =
    "time timestamp date datetime elapsed runtime walltime t ts seconds secs sec minutes hours";
constexpr std::string_view about_time =
    "stamp relative rel wall clock unix epoch utc local iso since start from process run current log sample total "
    "yyyymmdd hh mm ss s ms millis milliseconds us ns m min mins h hr hrs in";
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
  // `epoch_time` is usually how long an epoch took. Only the size of its values can show that it is a date.
  return words.any_of(list::time) && words.all_of(all);
}

Role role_of_memory(const NameWords& words, const Meaning& meaning) {
  if (words.any_of("bandwidth bw controller copy") || (words.any_of(list::busy) && !meaning.is_size()))
    return Role::bandwidth;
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
  if (words.any_of(list::memory) || words.any_of(list::resident) || (meaning.is_size() && words.all_of(plain)) ||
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
  const std::vector<std::string>& all = words.all();
  for (const std::string& word : all) {
    if (word.size() > 1) meaning.set_unit(word);
  }
  if (all.size() > 1 && all.back().size() == 1) {
    // A last letter may be the end of a unit that was split, as in `Mi B`, or a unit of its own, as in `rss_m`.
    meaning.set_unit(all[all.size() - 2] + all.back());
    if (!meaning.unit) meaning.set_unit(all.back());
  }
  meaning.set_unit(in_brackets);
  if (words.any_of(list::host)) meaning.kind = Kind::host;
  if (words.any_of(list::gpu)) meaning.kind = Kind::gpu;
  meaning.role = role_of(words, meaning);
  // The host's `free` leaves out the cache, which the kernel can reclaim, so `available` is better.
  meaning.is_fallback = words.any_of(meaning.role == Role::free ? "free" : list::peak);
  meaning.is_exact = meaning.role == Role::gpu && words.all().size() > 1;
  meaning.names_subject = meaning.role == Role::subject && !words.all_of("id name run series");
  return meaning;
}

/// A logger that samples every 10 ms, and writes whole seconds.
constexpr std::size_t most_rows_per_moment = 100;

/// Whether the cells begin a second round, in which most values are known from the first.
bool starts_over(const std::vector<std::string_view>& cells) {
  std::set<std::string_view> seen;
  std::size_t first_round = 0;
  while (first_round < cells.size() && seen.insert(cells[first_round]).second) ++first_round;
  const auto rest = std::span(cells).subspan(first_round);
  return 2 * std::ranges::count_if(rest, [&](auto cell) { return seen.contains(cell); }) > std::ssize(rest);
}

std::map<std::string_view, std::size_t> count_each(const std::vector<std::string_view>& cells) {
  std::map<std::string_view, std::size_t> counts;
  for (const std::string_view cell : cells) ++counts[cell];
  return counts;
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

void Meaning::set_unit(std::string_view word) {
  const auto stated = unit_named(word);
  if (!stated) return;
  unit = stated;
  is_implied = false;
  is_loose = stated->size != unit_named(word, true).value_or(*stated).size;
}

Meaning meaning_of(std::string_view name) {
  // A chart of Weights & Biases has `RUN - METRIC`, and two more columns with the minimum and the maximum.
  if (name.ends_with("__MIN") || name.ends_with("__MAX")) return {.role = Role::unrelated};
  const std::size_t dash = name.rfind(" - ");
  const std::string_view metric = dash == std::string_view::npos ? name : name.substr(dash + 3);
  // Grafana's legend may be a whole series, `METRIC{LABELS}`.
  const auto [bare, in_brackets] = name_and_brackets(metric.substr(0, metric.find('{')));
  auto meaning = known_meaning(lowercase(bare));
  if (meaning) meaning->set_unit(replaced(in_brackets, " ", ""));
  if (!meaning) meaning = guessed_meaning(metric.substr(0, metric.find('{')), in_brackets);
  if (dash != std::string_view::npos) meaning->group = name.substr(0, dash);
  return *meaning;
}

bool identifies_subjects(const Meaning& meaning, const std::vector<std::string_view>& cells, std::size_t moments) {
  const auto counts = count_each(cells);
  const bool repeats = 2 * counts.size() <= cells.size();
  if (meaning.names_subject || (meaning.is_exact && meaning.role == Role::subject)) return true;
  if (meaning.is_exact || meaning.role == Role::subject) {
    // With many subjects, the first rows end before most of them have come twice. No one series has so many samples
    // with the same time.
    const bool is_one_sample = moments > 0 && cells.size() > most_rows_per_moment * moments;
    return repeats || starts_over(cells) || is_one_sample || (meaning.is_exact && cells.size() <= most_unlabelled_gpus);
  }
  // Under a vague name, a few values must be about equally common, and either alternate or come in one block each.
  std::size_t changes = 0;
  for (std::size_t i = 1; i < cells.size(); ++i) changes += cells[i] != cells[i - 1] ? 1U : 0U;
  const bool are_even =
      std::ranges::all_of(counts, [&](const auto& count) { return 2 * count.second * counts.size() > cells.size(); });
  return repeats && counts.size() > 1 && counts.size() <= most_unlabelled_gpus && are_even &&
         (10 * changes >= 9 * (cells.size() - 1) || changes + 1 == counts.size());
}

bool is_mostly_monotonic(const std::vector<std::string_view>& cells) {
  const auto numbers = numbers_in(cells);
  std::size_t up = 0;
  std::size_t down = 0;
  for (std::size_t i = 1; i < numbers.size(); ++i) {
    up += numbers[i] > numbers[i - 1] ? 1U : 0U;
    down += numbers[i] < numbers[i - 1] ? 1U : 0U;
  }
  // A clock goes the other way only at an appended run or a late row, which is far less than one step in five.
  return std::min(up, down) * 4 < std::max(up, down) || numbers.size() < 2;
}

std::size_t count_distinct(const std::vector<std::string_view>& cells) { return count_each(cells).size(); }

std::vector<double> numbers_in(const std::vector<std::string_view>& cells) {
  std::vector<double> numbers;
  for (const std::string_view cell : cells) {
    if (const auto amount = read_amount(cell)) numbers.push_back(amount->number);
  }
  return numbers;
}

std::optional<int> gpu_number_in(std::string_view cell) {
  constexpr std::size_t longest = 8;
  if (cell.size() > longest) return std::nullopt;
  if (cell.ends_with(".0") || cell.ends_with(",0")) cell.remove_suffix(2);
  return to_number<std::uint8_t>(cell.substr(std::min(cell.find_first_of("0123456789"), cell.size())));
}

}  // namespace oomcast::logs
