#include "prometheus/write_requests.hpp"

#include <snappy.h>

#include <algorithm>
#include <bit>

#include "core/text.hpp"

namespace oomcast::prometheus {
namespace {

/// The NaN that says that a series has ended.
constexpr std::uint64_t stale_marker = 0x7ff0000000000002;

// The messages are request {1 series}, series {1 label, 2 sample}, label {1 name, 2 value} and
// sample {1 double, 2 milliseconds}.
enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, bytes = 2 };

void put_varint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out += static_cast<char>(number | 0x80U);
  out += static_cast<char>(number);
}

void put_tag(std::string& out, unsigned field, WireType type) {
  put_varint(out, field << 3U | static_cast<unsigned>(type));
}

void put_bytes(std::string& out, unsigned field, std::string_view content) {
  put_tag(out, field, WireType::bytes);
  put_varint(out, content.size());
  out += content;
}

std::string encoded_labels(LabelList labels) {
  std::ranges::sort(labels);
  std::string out;
  for (const auto& [name, value] : labels) {
    if (value.empty()) continue;
    std::string label;
    put_bytes(label, 1, name);
    put_bytes(label, 2, printable(value));
    put_bytes(out, 1, label);
  }
  return out;
}

void put_series(std::string& out, std::string labels, std::uint64_t value_bits, std::int64_t time_ms) {
  std::string sample;
  put_tag(sample, 1, WireType::fixed64);
  for (unsigned shift = 0; shift < 64; shift += 8) sample += static_cast<char>(value_bits >> shift);
  put_tag(sample, 2, WireType::varint);
  put_varint(sample, static_cast<std::uint64_t>(time_ms));
  put_bytes(labels, 2, sample);
  put_bytes(out, 1, labels);
}

}  // namespace

std::string WriteRequests::next(const Measures& measures, Moment time) {
  last_ms_ = std::max(last_ms_ + 1, static_cast<std::int64_t>(time.time_since_epoch() / 1ms));
  std::string request;
  const auto before = std::exchange(standing_, {});
  measures([&](const Metric& metric, LabelList labels, double value) {
    labels.insert(labels.end(), {{"__name__", metric.name}, {"job", "oomcast"}, {"instance", instance_}});
    const auto [series, is_new] = standing_.insert(encoded_labels(std::move(labels)));
    if (is_new) put_series(request, *series, std::bit_cast<std::uint64_t>(value), last_ms_);
  });
  for (const std::string& series : before) {
    if (!standing_.contains(series)) put_series(request, series, stale_marker, last_ms_);
  }
  std::string body;
  snappy::Compress(request.data(), request.size(), &body);
  return body;
}

}  // namespace oomcast::prometheus
