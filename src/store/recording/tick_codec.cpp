#include "store/recording/tick_codec.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>
#include <tuple>

#include "base/text.hpp"
#include "base/varint.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {
namespace {

template <typename Value, typename Type>
concept Is = std::same_as<std::remove_const_t<Value>, Type>;

// The stored fields of each struct. A field's place in its list is its number in the file, so add new fields at the end
// of a list, and never remove or reorder one. A field that an older file lacks keeps its default value.
auto fields(Is<GpuId> auto& it) { return std::tie(it.index, it.mig_slot); }
auto fields(Is<SeriesId> auto& it) { return std::tie(it.type, it.gpu, it.pid, it.qualifier); }
auto fields(Is<Series> auto& it) { return std::tie(it.id, it.labels); }
auto fields(Is<GpuActivity> auto& it) { return std::tie(it.utilization_percent, it.temperature_c); }
auto fields(Is<Sample> auto& it) {
  return std::tie(it.time, it.used, it.limit, it.peak, it.step, it.phase, it.source, it.last_step, it.activity,
                  it.others, it.batches);
}
auto fields(Is<Reading> auto& it) { return std::tie(it.series, it.sample); }
auto fields(Is<Gauge> auto& it) { return std::tie(it.subject, it.name, it.value); }
auto fields(Is<ProcessUsage> auto& it) { return std::tie(it.pid, it.start_ticks, it.name, it.used); }
auto fields(Is<GpuOomFigures> auto& it) {
  return std::tie(it.requested, it.allocated, it.reserved, it.free, it.capacity, it.allowed, it.others);
}
auto fields(Is<GpuOom> auto& it) { return std::tie(it.figures, it.cause, it.caught); }
auto fields(Is<Event> auto& it) {
  return std::tie(it.time, it.kind, it.detail, it.advice, it.memory_summary, it.gpu_oom);
}
auto fields(Is<Frame> auto& it) { return std::tie(it.module, it.offset, it.function, it.file, it.line); }
auto fields(Is<Site> auto& it) { return std::tie(it.origin, it.by_new_thread, it.native, it.python); }
auto fields(Is<NewSites> auto& it) { return std::tie(it.frames, it.stacks, it.sites); }
auto fields(Is<SiteUsage> auto& it) { return std::tie(it.live, it.processes, it.heaviest_pid, it.heaviest); }
auto fields(Is<HostEvidence> auto& it) {
  return std::tie(it.time, it.used, it.shared, it.copied, it.most_threads, it.heap_added, it.probed_heap_added,
                  it.anonymous_added, it.in_dev_shm, it.probed, it.sites);
}
auto fields(Is<DeviceUsage> auto& it) {
  return std::tie(it.framework, it.index, it.identity, it.allocated, it.high, it.peak, it.reserved, it.split, it.cap,
                  it.retries, it.ooms, it.idle_private, it.allocations);
}
auto fields(Is<PhaseGain> auto& it) { return std::tie(it.host, it.gpu); }
auto fields(Is<HookState> auto& it) {
  return std::tie(it.step, it.last_step, it.phase, it.devices, it.gains, it.generator, it.is_final, it.batches);
}
auto fields(Is<Container> auto& it) { return std::tie(it.path, it.type, it.items, it.item_size, it.path_hash); }
auto fields(Is<Bound> auto& it) {
  return std::tie(it.kind, it.name, it.number, it.identity, it.done, it.total, it.host_item_size, it.gpu_item_size,
                  it.certainty);
}
auto fields(Is<Survey> auto& it) { return std::tie(it.pid, it.time, it.bounds); }
// The collectors have turned a report's survey, error, notices and final output into other parts of the tick.
auto fields(Is<HookReport> auto& it) {
  return std::tie(it.pid, it.time, it.is_from_loop, it.state, it.snapshot, it.memory_summary, it.census);
}
auto fields(Is<GpuFailure> auto& it) {
  return std::tie(it.time, it.pid, it.gpu, it.step, it.figures, it.is_uncaught, it.memory_summary);
}
auto fields(Is<HookInput> auto& it) { return std::tie(it.reports, it.states, it.gpu_failures); }
auto fields(Is<PeerEvidence> auto& it) { return std::tie(it.seen_in, it.steady_peers, it.odd_rank, it.is_decisive); }
auto fields(Is<Neighbour> auto& it) { return std::tie(it.pid, it.name, it.growth); }
auto fields(Is<JobEnd> auto& it) {
  return std::tie(it.state, it.code, it.signal, it.had_recent_oom_kill, it.is_noticed_late);
}
auto fields(Is<Problem> auto& it) {
  return std::tie(it.kind, it.summary, it.line, it.evidence, it.requested, it.arithmetic, it.history, it.advice);
}
auto fields(Is<Explanation> auto& it) { return std::tie(it.problems, it.warnings, it.unexplained); }
auto fields(Is<Tick> auto& it) {
  return std::tie(it.time, it.readings, it.ended, it.gauges, it.processes, it.events, it.notices, it.is_sample,
                  it.evidence, it.new_sites, it.hooks, it.dropped, it.planned_end, it.peers, it.can_retry_rescue,
                  it.symbols, it.ranks, it.end, it.explanation, it.neighbours, it.surveys);
}
auto fields(Is<MemoryPattern> auto& it) {
  return std::tie(it.warm_up, it.plateau, it.peak, it.period, it.lows, it.highs);
}
auto fields(Is<RunPattern> auto& it) { return std::tie(it.gpu_model, it.memory); }
auto fields(Is<Profile> auto& it) { return std::tie(it.job, it.runs); }
auto fields(Is<AnalyzerSetup> auto& it) {
  return std::tie(it.engine, it.model, it.loading_time, it.job_age, it.profile);
}

// The analyzer relies on these conditions, which the collectors ensure. A forged recording may break them.
bool is_sound(const auto& /*value*/) { return true; }
bool is_sound(const ProcessUsage& it) { return it.pid >= 0; }
bool is_sound(const HookReport& it) { return !it.snapshot || !it.snapshot->contains({}); }
bool is_sound(const Bound& it) {
  return it.done >= 0 && it.total >= 0 && std::min(it.host_item_size, it.gpu_item_size) >= Bytes();
}
bool is_sound(const MemoryPattern& it) { return !it.lows.empty() && !it.highs.empty(); }

template <typename Value>
concept Optional = requires(Value value) { value.has_value(); };

template <typename Value>
concept Map = requires { typename Value::mapped_type; };

/// Sizes and durations.
template <typename Value>
concept Counted = requires(Value value) { value.count(); };

/// A whole number below this is exact as a double. No size or time that oomcast measures comes near it.
constexpr double largest_exact = 0x1p53;

/// One byte of a forged tick can stand for a struct of hundreds of bytes, so the memory of its lists is bounded. The
/// lists of a real tick take a few MiB at most.
constexpr std::size_t most_item_bytes = 64U << 20U;

class Encoder {
 public:
  explicit Encoder(std::string& bytes) : bytes_(&bytes) {}

  template <typename Value>
  void put(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      put(name_of(value));
    } else if constexpr (std::is_integral_v<Value>) {
      const auto number = static_cast<std::uint64_t>(value);  // The sign goes into the lowest bit, as in protobuf.
      put_varint(*bytes_, (number << 1U) ^ (0 - (number >> 63U)));
    } else if constexpr (std::is_floating_point_v<Value>) {
      put_real(value);
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      put_varint(*bytes_, value.size());
      bytes_->append(value);
    } else if constexpr (std::ranges::range<Value>) {
      put_varint(*bytes_, value.size());
      for (const auto& item : value) put(item);
    } else if constexpr (Counted<Value>) {
      put(value.count());
    } else if constexpr (requires { value.second; }) {
      put(value.first);
      put(value.second);
    } else {
      std::uint64_t number = 0;
      std::apply([&](const auto&... field) { (put_field(++number, field), ...); }, fields(value));
      put_varint(*bytes_, 0);
    }
  }

 private:
  template <typename Value>
  void put_field(std::uint64_t number, const Value& value) {
    if constexpr (Optional<Value>) {
      if (!value) return;
      put_varint(*bytes_, number);
      put(*value);
    } else {
      if constexpr (std::ranges::range<Value>) {
        if (value.empty()) return;
      }
      put_varint(*bytes_, number);
      put(value);
    }
  }

  /// Most are whole numbers of bytes, which are stored doubled. A 1 says that the bits of a double follow.
  void put_real(double number) {
    if (std::abs(number) < largest_exact && number == std::trunc(number)) {
      put(2 * static_cast<std::int64_t>(number));
    } else {
      put(1);
      put_varint(*bytes_, std::bit_cast<std::uint64_t>(number));
    }
  }

  std::string* bytes_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view& bytes) : bytes_(&bytes) {}

  template <typename Value>
  Value take() {
    if constexpr (Optional<Value>) {
      return take<typename Value::value_type>();
    } else if constexpr (std::is_enum_v<Value>) {
      return stored_enum<Value>(take_bytes());
    } else if constexpr (std::is_integral_v<Value>) {
      const std::uint64_t number = take_number();
      return static_cast<Value>((number >> 1U) ^ (0 - (number & 1U)));
    } else if constexpr (std::is_floating_point_v<Value>) {
      return static_cast<Value>(take_real());
    } else if constexpr (std::is_same_v<Value, std::string>) {
      return printable_lines(take_bytes());
    } else if constexpr (std::ranges::range<Value>) {
      return take_items<Value>();
    } else if constexpr (Counted<Value>) {
      // The sums and differences of larger values could overflow, and a curve would then be thinned for ever.
      return Value(std::clamp(take_real(), -largest_exact, largest_exact));
    } else {
      return take_struct<Value>();
    }
  }

 private:
  static void require(bool condition) {
    if (!condition) throw StoreError("its inputs are not in a form that this version knows");
  }

  template <typename Value>
  Value take_items() {
    Value items;
    for (std::uint64_t count = take_number(); count > 0; --count) {
      item_bytes_ += sizeof(typename Value::value_type);
      require(item_bytes_ <= most_item_bytes);
      if constexpr (Map<Value>) {
        auto key = take<typename Value::key_type>();
        items.emplace_hint(items.end(), std::move(key), take<typename Value::mapped_type>());
      } else {
        items.insert(items.end(), take<typename Value::value_type>());
      }
    }
    return items;
  }

  template <typename Value>
  Value take_struct() {
    Value value{};
    std::uint64_t wanted = take_number();
    std::uint64_t number = 0;
    const auto take_field = [&]<typename Field>(Field& field) {
      if (++number != wanted) return;
      field = take<Field>();
      wanted = take_number();
    };
    std::apply([&](auto&... field) { (take_field(field), ...); }, fields(value));
    require(wanted == 0 && is_sound(value));
    return value;
  }

  std::uint64_t take_number() {
    const auto number = take_varint(*bytes_);
    require(number.has_value());
    return number.value_or(0);
  }

  double take_real() {
    const auto doubled = take<std::int64_t>();
    const double number = doubled == 1 ? std::bit_cast<double>(take_number()) : static_cast<double>(doubled) / 2;
    require(std::isfinite(number));
    return number;
  }

  std::string_view take_bytes() {
    const std::uint64_t size = take_number();
    require(size <= bytes_->size());
    const std::string_view taken = bytes_->substr(0, size);
    bytes_->remove_prefix(size);
    return taken;
  }

  std::string_view* bytes_;
  std::size_t item_bytes_ = 0;
};

}  // namespace

void encode(const Tick& tick, std::string& bytes) { Encoder(bytes).put(tick); }

void encode(const AnalyzerSetup& setup, std::string& bytes) { Encoder(bytes).put(setup); }

Tick decode_tick(std::string_view& bytes) { return Decoder(bytes).take<Tick>(); }

AnalyzerSetup decode_setup(std::string_view& bytes) { return Decoder(bytes).take<AnalyzerSetup>(); }

}  // namespace oomcast::store
