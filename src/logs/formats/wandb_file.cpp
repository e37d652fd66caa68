// The `.wandb` file of a Weights & Biases run: protobuf records, cut into chunks that fill blocks as in LevelDB's log.

#include <fmt/format.h>
#include <zlib.h>

#include <bit>

#include "base/text.hpp"
#include "base/varint.hpp"
#include "logs/columns/plan.hpp"
#include "logs/formats/formats.hpp"

namespace oomcast::logs {
namespace {

constexpr std::size_t block_size = 32768;
/// The size of the file's header, and also of a chunk's: a CRC-32 of the type and data, a length of two bytes, and the
/// type.
constexpr std::size_t header_size = 7;
/// Records of system metrics are a few KiB. Larger ones hold tables or media.
constexpr std::size_t largest_record = 1U << 20U;

enum class Chunk : std::uint8_t { padding, whole, first, middle, last };

namespace field {
constexpr std::uint64_t stats = 7;
constexpr std::uint64_t exit = 18;
constexpr std::uint64_t stats_time = 2;
constexpr std::uint64_t stats_item = 3;
constexpr std::uint64_t item_key = 1;
constexpr std::uint64_t item_json = 16;
}  // namespace field

/// Walks the fields of a protobuf message. protozero does the same, but conda-forge, which builds the wheel, lacks it.
class ProtobufFields {
 public:
  struct Field {
    std::uint64_t number = 0;
    std::uint64_t integer = 0;
    std::string_view bytes;
  };

  explicit ProtobufFields(std::string_view message) : rest_(message) {}

  /// Empty at the end, and at anything malformed.
  std::optional<Field> next() {
    const auto tag = take_varint(rest_);
    if (!tag) return std::nullopt;
    const std::uint64_t type = *tag & 7U;
    std::optional<std::uint64_t> value;
    if (type == 0 || type == 2) value = take_varint(rest_);
    if (type == 1 || type == 5) value = type == 1 ? 8 : 4;
    if (!value || (type != 0 && *value > rest_.size())) return std::nullopt;
    if (type == 0) return Field{.number = *tag >> 3U, .integer = *value};
    const std::string_view bytes = rest_.substr(0, *value);
    rest_.remove_prefix(bytes.size());
    return Field{.number = *tag >> 3U, .bytes = bytes};
  }

 private:
  std::string_view rest_;
};

bool is_wandb_file(std::string_view head) { return head.starts_with(":W&B\xe1\xbe"); }

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t value = 0;
  for (std::size_t i = bytes.size(); i > 0; --i) value = value << 8U | static_cast<unsigned char>(bytes[i - 1]);
  return value;
}

ProtobufFields::Field field_of(std::string_view message, std::uint64_t number) {
  ProtobufFields fields(message);
  while (const auto each = fields.next()) {
    if (each->number == number) return *each;
  }
  return {};
}

class WandbFile {
 public:
  explicit WandbFile(SampleSink& sink) : sink_(&sink), records_(sink) {}

  void read(Input input) {
    for (std::size_t start = header_size; input.peek(block_size).size() > start; start = 0) {
      const std::string_view block = input.peek(block_size);
      take_block(block.substr(start), block.size() < block_size);
      input.drop(block.size());
    }
    if (is_cut_ || is_joining_) sink_->remarks().note("the file ends within a record, as it does when a run is killed");
    if (damaged_blocks_ > 0) {
      sink_->remarks().note(fmt::format("skipped the rest of {} damaged block{} of 32 KiB", damaged_blocks_,
                                        damaged_blocks_ == 1 ? "" : "s"));
    }
    if (stats_ == 0) {
      throw sink_->remarks().error(
          "has no system metrics; the run was shorter than their period, or they were turned off");
    }
    records_.finish();
  }

 private:
  void take_block(std::string_view block, bool is_last) {
    while (block.size() >= header_size) {
      const std::size_t length = little_endian(block.substr(4, 2));
      const std::string_view typed = block.substr(header_size - 1, length + 1);
      const auto type = static_cast<Chunk>(typed.front());
      if (type == Chunk::padding && length == 0) return;
      is_cut_ = is_last && typed.size() <= length;
      if (is_cut_) return;
      const auto* const bytes = std::bit_cast<const Bytef*>(typed.data());
      if (typed.size() <= length || ::crc32_z(0, bytes, typed.size()) != little_endian(block.substr(0, 4))) {
        ++damaged_blocks_;
        is_joining_ = false;
        return;
      }
      take_chunk(type, typed.substr(1));
      block.remove_prefix(header_size + length);
    }
  }

  void take_chunk(Chunk type, std::string_view data) {
    if (type == Chunk::whole || type == Chunk::first) {
      record_.clear();
      is_joining_ = true;
    }
    if (!is_joining_) return;
    if (record_.size() <= largest_record) record_ += data;
    if (type != Chunk::whole && type != Chunk::last) return;
    is_joining_ = false;
    if (record_.size() > largest_record) return;
    if (const std::string_view stats = field_of(record_, field::stats).bytes; !stats.empty()) take_stats(stats);
    if (const auto code = static_cast<std::int32_t>(field_of(field_of(record_, field::exit).bytes, 1).integer);
        code != 0)
      sink_->remarks().note(fmt::format("the run exited with status {}", code));
  }

  void take_stats(std::string_view stats) {
    ++stats_;
    ProtobufFields fields(stats);
    while (const auto item = fields.next()) {
      if (item->number != field::stats_item) continue;
      key_.assign("system.").append(field_of(item->bytes, field::item_key).bytes);
      records_.set(key_, to_number<double>(field_of(item->bytes, field::item_json).bytes));
    }
    const std::string_view time = field_of(stats, field::stats_time).bytes;
    if (time.empty()) {
      records_.discard();
      sink_->remarks().skip_row(stats_);
    } else {
      records_.end_record(Seconds(static_cast<double>(field_of(time, 1).integer) +
                                  1e-9 * static_cast<double>(field_of(time, 2).integer)),
                          stats_);
    }
  }

  SampleSink* sink_;
  RecordReader records_;
  std::string record_;
  std::string key_;
  bool is_joining_ = false;
  bool is_cut_ = false;
  std::int64_t damaged_blocks_ = 0;
  std::int64_t stats_ = 0;  ///< Counts records of system metrics. Messages use this as the line number.
};

void read_wandb_file(Input input, SampleSink& sink) { WandbFile(sink).read(std::move(input)); }

}  // namespace

const Format wandb_file{is_wandb_file, read_wandb_file};

}  // namespace oomcast::logs
