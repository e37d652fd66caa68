#include "collect/proc/procfs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/files.hpp"
#include "base/text.hpp"

namespace oomcast::collect {
namespace {

constexpr unsigned forked_without_exec = 0x40;  // PF_FORKNOEXEC in the kernel's sched.h.
constexpr unsigned kernel_thread = 0x200000;    // PF_KTHREAD
constexpr std::string_view nul{"\0", 1};

/// glibc reserves this much for each heap of a thread's arena, aligned to this size, and makes it writable from the
/// start of the range.
constexpr std::uint64_t arena_heap_size = 64 << 20;

std::uint64_t from_hex(std::string_view text) {
  std::uint64_t value = 0;
  std::from_chars(text.begin(), text.end(), value, 16);
  return value;
}

MapEntry parse_map_entry(std::string_view line) {
  // START-END PERMISSIONS OFFSET DEVICE INODE NAME
  MapEntry entry{.first = from_hex(next_word(line, "-")), .end = from_hex(next_word(line, "- "))};
  next_word(line, " ");
  entry.offset = from_hex(next_word(line, " "));
  next_word(line, " ");
  entry.inode = to_number<std::uint64_t>(next_word(line, " ")).value_or(0);
  entry.name = trim(line);
  return entry;
}

Bytes size_or_zero(std::string_view text, std::string_view key) { return size_field(text, key).value_or(Bytes()); }

}  // namespace

std::optional<std::string_view> variable_in(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found != environment.end() ? std::optional<std::string_view>(found->second) : std::nullopt;
}

std::optional<Bytes> read_meminfo(const SystemFiles& files, std::string_view key) {
  return size_field(files.read("/proc/meminfo").value_or(""), key);
}

std::optional<double> read_machine_oom_kills(const SystemFiles& files) {
  return field(files.read("/proc/vmstat").value_or(""), "oom_kill");
}

std::optional<ProcessStat> read_stat(const SystemFiles& files, int pid) {
  const std::string text = files.read(proc_path(pid, "stat")).value_or("");
  // The name is in brackets, and may hold brackets and spaces itself.
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (open == std::string::npos || close == std::string::npos || close < open) return std::nullopt;

  // Indexed as in proc(5), where the state is field 3.
  std::array<std::string_view, 29> fields;
  std::string_view rest = std::string_view(text).substr(close + 1);
  for (std::size_t i = 3; i < fields.size(); ++i) fields.at(i) = next_word(rest, " ");
  if (fields.back().empty()) return std::nullopt;
  const auto small = [&](std::size_t i) { return to_number<int>(fields.at(i)).value_or(0); };
  const auto large = [&](std::size_t i) { return to_number<std::uint64_t>(fields.at(i)).value_or(0); };
  return ProcessStat{.key = {.start_ticks = large(22), .pid = pid},
                     .name = printable(std::string_view(text).substr(open + 1, close - open - 1)),
                     .state = fields[3].front(),
                     .parent = small(4),
                     .group = small(5),
                     .session = small(6),
                     .threads = small(20),
                     .forked = (large(9) & forked_without_exec) != 0,
                     .stack_start = large(28),
                     .minor_faults = large(10) + large(11),
                     .resident_pages = large(24),
                     .is_kernel = (large(9) & kernel_thread) != 0};
}

bool is_alive(const SystemFiles& files, ProcessKey key) {
  const auto stat = read_stat(files, key.pid);
  return stat && stat->key == key && !stat->dead();
}

std::optional<ProcessCounters> read_counters(const SystemFiles& files, int pid) {
  const auto text = files.read(proc_path(pid, "status"));
  if (!text) return std::nullopt;
  // Before Linux 4.5, `status` has only the total of resident memory.
  const auto anonymous = size_field(*text, "RssAnon");
  return ProcessCounters{
      .anonymous = (anonymous ? *anonymous : size_or_zero(*text, "VmRSS")) + size_or_zero(*text, "VmSwap"),
      .shared = size_or_zero(*text, "RssShmem"),
      .address_space = size_or_zero(*text, "VmSize"),
      .user = static_cast<unsigned>(field(*text, "Uid").value_or(0)),
      .swapped = size_or_zero(*text, "VmSwap")};
}

std::optional<ResidentSizes> read_resident(const SystemFiles& files, int pid) {
  const std::string text = files.read(proc_path(pid, "statm")).value_or("");
  std::string_view rest = text;
  std::array<Bytes, 4> sizes;
  for (Bytes& size : sizes) size = to_number<double>(next_word(rest)).value_or(0) * bytes(::getpagesize());
  const auto [whole, resident, other, program] = sizes;
  return resident > Bytes() ? std::optional(ResidentSizes{resident - other, other, program}) : std::nullopt;
}

std::optional<Rollup> read_rollup(const SystemFiles& files, int pid) {
  const std::string text = files.read_from_memory_of(pid, "smaps_rollup").value_or("");
  const auto resident = size_field(text, "Anonymous");
  if (!resident) return std::nullopt;
  const auto proportional = size_field(text, "Pss_Anon");
  const auto shared = size_field(text, "Pss_Shmem");
  const Bytes swap_share = size_or_zero(text, "SwapPss");
  // `Private_Dirty` also counts the shared memory that this process alone maps.
  const Bytes exclusive = at_least_zero(size_or_zero(text, "Private_Dirty") - shared.value_or(Bytes()));
  return Rollup{.anonymous = *resident + size_or_zero(text, "Swap"),
                .exclusive = std::min(exclusive, proportional.value_or(*resident)),
                .proportional = proportional ? std::optional(*proportional + swap_share) : std::nullopt,
                .proportional_shared = shared};
}

std::vector<std::string> read_command(const SystemFiles& files, int pid) {
  const std::string text = files.read_from_memory_of(pid, "cmdline").value_or("");
  const auto arguments = words(text, nul);
  return {arguments.begin(), arguments.end()};
}

Environment read_environment(const SystemFiles& files, int pid) {
  const std::string text = files.read_from_memory_of(pid, "environ").value_or("");
  Environment environment;
  for (const std::string_view entry : words(text, nul)) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string_view::npos) environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return environment;
}

std::vector<int> read_nested_pids(const SystemFiles& files, int pid) {
  const std::string text = files.read(proc_path(pid, "status")).value_or("");
  std::vector<int> pids;
  for (const std::string_view word : words(rest_of_line(text, "NSpid"), " \t"))
    pids.push_back(to_number<int>(word).value_or(0));
  return pids;
}

bool has_signal_handler(const SystemFiles& files, int pid, int signal) {
  const std::string text = files.read(proc_path(pid, "status")).value_or("");
  return (from_hex(trim(rest_of_line(text, "SigCgt"))) >> static_cast<unsigned>(signal - 1) & 1U) != 0;
}

bool in_pid_namespace(const SystemFiles& files) {
  // The kernel gives its first PID namespace this fixed number.
  return files.read_link("/proc/self/ns/pid") != "pid:[4026531836]";
}

std::optional<Bytes> read_address_space_limit(const SystemFiles& files, int pid) {
  return size_field(files.read(proc_path(pid, "limits")).value_or(""), "Max address space");
}

std::optional<Bytes> read_memory_writes(const SystemFiles& files, int pid) {
  const std::string text = files.read(proc_path(pid, "io")).value_or("");
  const auto written = size_field(text, "wchar");
  if (!written) return std::nullopt;
  return *written - size_or_zero(text, "write_bytes");
}

std::optional<double> read_touched_share(const SystemFiles& files, int pid, std::uint64_t address, std::uint64_t size) {
  constexpr std::uint64_t windows = 256;
  constexpr std::uint64_t present_or_swapped = 3ULL << 62U;
  const auto page_size = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  const std::uint64_t pages = size / page_size;
  const Descriptor file(::open(files.path(proc_path(pid, "pagemap")).c_str(), O_RDONLY | O_CLOEXEC));
  std::vector<std::uint64_t> entries(std::clamp<std::uint64_t>(pages / windows, 1, 256));
  const std::size_t length = entries.size() * sizeof(std::uint64_t);
  std::ptrdiff_t touched = 0;
  for (std::uint64_t window = 0; window < windows; ++window) {
    const auto offset = static_cast<off_t>((address / page_size + pages * window / windows) * sizeof(std::uint64_t));
    if (::pread(file.get(), entries.data(), length, offset) != static_cast<ssize_t>(length)) return std::nullopt;
    touched += std::ranges::count_if(entries, [](std::uint64_t entry) { return (entry & present_or_swapped) != 0; });
  }
  return static_cast<double>(touched) / static_cast<double>(windows * entries.size());
}

bool for_each_mapping(const SystemFiles& files, int pid, std::string_view filter,
                      const std::function<void(const MapEntry&)>& visit) {
  const std::string text = files.read(proc_path(pid, "maps")).value_or("");
  for (std::size_t at = text.find(filter); at < text.size();) {
    const std::size_t start = text.rfind('\n', at) + 1;
    const std::size_t end = std::min(text.find('\n', at), text.size());
    visit(parse_map_entry(std::string_view(text).substr(start, end - start)));
    at = text.find(filter, end + 1);
  }
  return !text.empty();
}

std::optional<MappedSizes> read_mapped_sizes(const SystemFiles& files, int pid) {
  MappedSizes sizes;
  const bool is_readable = for_each_mapping(files, pid, " rw-p ", [&](const MapEntry& entry) {
    if (entry.inode != 0) return;
    const bool is_heap = entry.name == "[heap]" || entry.first % arena_heap_size == 0;
    (is_heap ? sizes.heap : sizes.anonymous) += bytes(entry.end - entry.first);
  });
  return is_readable ? std::optional(sizes) : std::nullopt;
}

}  // namespace oomcast::collect
