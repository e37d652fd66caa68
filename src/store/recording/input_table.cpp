#include "store/recording/input_table.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "data/masking.hpp"
#include "store/recording/tick_codec.hpp"

namespace oomcast::store {
namespace {

/// The table loses one segment at a time. More segments would lose less, but compress worse.
constexpr std::size_t segments_in_table = 16;

/// What SQLite adds to a row, roughly.
constexpr std::size_t row_overhead = 32;

/// While the disk fails, no more than this waits in memory.
constexpr std::size_t most_unwritten = 4U << 20U;

/// A batch grows to this size only if the disk hangs. Its ticks are then dropped.
constexpr std::size_t largest_batch = 16U << 20U;

/// No row that oomcast writes comes near this size, and a forged one must not use up the memory.
constexpr std::size_t largest_row = 64U << 20U;

/// zlib's largest window, so that it holds the previous tick, and a small hash table. Together they take 132 KiB.
constexpr int window_bits = 15;
constexpr int memory_level = 3;

/// Passes `input` through `deflate` or `inflate`, and returns all the output for it.
std::string run_zlib(z_stream& stream, int (*step)(z_streamp, int), std::string_view input) {
  stream.next_in = std::bit_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::string output;
  std::array<char, 4096> buffer{};
  do {
    stream.next_out = std::bit_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    const int status = step(&stream, Z_SYNC_FLUSH);
    if ((status != Z_OK && status != Z_BUF_ERROR) || output.size() > largest_row)
      throw StoreError("its inputs cannot be unpacked");
    output.append(buffer.data(), buffer.size() - stream.avail_out);
  } while (stream.avail_out == 0);
  return output;
}

class Inflater {
 public:
  Inflater() { inflateInit(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  std::string unpack(const Blob& row) { return run_zlib(stream_, inflate, row.bytes); }

  void take_ticks(const Blob& row, const std::function<void(Tick)>& take) {
    const std::string bytes = unpack(row);
    for (std::string_view rest = bytes; !rest.empty();) take(decode_tick(rest));
  }

 private:
  z_stream stream_{};
};

}  // namespace

class Deflater {
 public:
  Deflater() { deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, window_bits, memory_level, Z_DEFAULT_STRATEGY); }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() { deflateEnd(&stream_); }

  Blob compress(std::string_view bytes) { return {run_zlib(stream_, deflate, bytes)}; }

 private:
  z_stream stream_{};
};

namespace {

std::string masked_ticks(std::string_view bytes, const Masker& secrets) {
  std::string masked;
  while (!bytes.empty()) {
    Tick tick = decode_tick(bytes);
    mask_whole_tick(tick, secrets);
    encode(tick, masked);
  }
  return masked;
}

/// Masks one zlib stream, which is the `column` of the rows whose `key` is `value`.
void mask_stream(Database& database, std::string_view column, std::string_view key, std::int64_t value,
                 const Masker& secrets) {
  std::vector<std::pair<std::int64_t, Blob>> rows;
  const auto query =
      fmt::format("SELECT position, {0} FROM input WHERE {1} = ? AND {0} NOT NULL ORDER BY 1", column, key);
  for (auto row = database.query(query, value); row.step();) {
    const auto position = row.take<std::int64_t>();
    rows.emplace_back(position, row.take<Blob>());
  }

  Inflater search;
  if (std::ranges::none_of(rows, [&](const auto& row) { return secrets.may_occur_in(search.unpack(row.second)); }))
    return;
  Inflater inflater;
  Deflater deflater;
  for (const auto& [position, packed] : rows) {
    std::string bytes = inflater.unpack(packed);
    if (secrets.may_occur_in(bytes)) bytes = masked_ticks(bytes, secrets);
    database.change(fmt::format("UPDATE input SET {} = ? WHERE position = ?", column), deflater.compress(bytes),
                    position);
  }
}

}  // namespace

void InputBatch::add(const Tick& tick) {
  if (ticks.empty()) start = tick.time;
  if (!has_lost_ticks) encode(tick, ticks);
  if (ticks.size() > largest_batch) {
    has_lost_ticks = true;
    std::string().swap(ticks);  // Assigning to it would keep its memory.
  }
  // This part is never dropped, so it may hold only what is bounded. The ranks of ever new processes are not.
  if (!tick.new_sites.empty() || tick.planned_end || !tick.symbols.empty())
    encode({.new_sites = tick.new_sites, .planned_end = tick.planned_end, .symbols = tick.symbols}, lasting);
}

InputWriter::InputWriter(std::size_t capacity) : capacity_(capacity) {}

InputWriter::~InputWriter() = default;

void InputWriter::add(const InputBatch& batch) {
  if (batch.ticks.empty() && !batch.has_lost_ticks) return;
  if (!deflater_ || segment_sizes_.back() > capacity_ / segments_in_table) start_segment();
  InputRow& row = unwritten_.emplace_back(InputRow{last_segment(), batch.start});
  const std::size_t size = row.ticks.emplace(deflater_->compress(batch.ticks)).bytes.size() + row_overhead;
  if (!batch.lasting.empty()) row.lasting = Deflater().compress(batch.lasting);
  segment_sizes_.back() += size;
  unwritten_size_ += size;

  if (batch.has_lost_ticks || unwritten_size_ > most_unwritten) {
    start_segment();
    drop_segments_before(last_segment());
  } else if (segment_sizes_.size() > 1 && std::reduce(segment_sizes_.begin(), segment_sizes_.end()) > capacity_) {
    drop_segments_before(first_segment_ + 1);
  }
}

void InputWriter::start_segment() {
  deflater_.reset();
  deflater_ = std::make_unique<Deflater>();
  segment_sizes_.push_back(0);
}

void InputWriter::drop_segments_before(std::int64_t segment) {
  for (; first_segment_ < segment; ++first_segment_) segment_sizes_.pop_front();
  has_dropped_ = true;
  unwritten_size_ = 0;
  std::erase_if(unwritten_, [&](const InputRow& row) { return row.segment < segment && !row.lasting; });
  for (InputRow& row : unwritten_) {
    if (row.segment < segment) row.ticks.reset();
    if (row.ticks) unwritten_size_ += row.ticks->bytes.size();
  }
}

void InputWriter::write(Database& database) const {
  if (has_dropped_) {
    database.change("DELETE FROM input WHERE segment < ? AND lasting IS NULL", first_segment_);
    database.change("UPDATE input SET ticks = NULL WHERE segment < ? AND ticks IS NOT NULL", first_segment_);
  }
  for (const auto& [segment, start, ticks, lasting] : unwritten_)
    database.change("INSERT INTO input VALUES (NULL,?,?,?,?)", segment, start, ticks, lasting);
}

void InputWriter::note_commit() {
  has_dropped_ = false;
  unwritten_.clear();
  unwritten_size_ = 0;
}

void InputWriter::mask(Database& database, const Masker& secrets) {
  deflater_.reset();  // The next row must not refer to what the last segment held before.
  for (std::int64_t segment = first_segment_; segment <= last_segment(); ++segment) {
    // Each has its own transaction, so that readers wait only briefly.
    database.execute("BEGIN IMMEDIATE");
    mask_stream(database, "ticks", "segment", segment, secrets);
    database.execute("COMMIT");
  }
  database.execute("BEGIN IMMEDIATE");
  for (auto row = database.query("SELECT position FROM input WHERE lasting NOT NULL"); row.step();)
    mask_stream(database, "lasting", "position", row.take<std::int64_t>(), secrets);
  database.execute("COMMIT");
}

InputReader::InputReader(Database& database) {
  if (!database.has_table("input")) return;
  for (auto row = database.query("SELECT segment, t_s, ticks, lasting FROM input ORDER BY position"); row.step();) {
    rows_.push_back({row.take<std::int64_t>(), row.take<Seconds>(), row.take<std::optional<Blob>>(),
                     row.take<std::optional<Blob>>()});
  }
}

std::optional<Seconds> InputReader::first_time() const {
  const auto first = std::ranges::find_if(rows_, [](const InputRow& row) { return row.ticks.has_value(); });
  if (first == rows_.end()) return std::nullopt;
  return first->segment == 0 ? 0s : first->start;
}

void InputReader::read_lasting(const std::function<void(Tick)>& take) const {
  for (const InputRow& row : rows_) {
    if (!row.ticks && row.lasting) Inflater().take_ticks(*row.lasting, take);
  }
}

void InputReader::read_kept(const std::function<void(Tick)>& take) const {
  std::optional<std::int64_t> open_segment;
  std::optional<Inflater> inflater;
  for (const auto& [segment, start, ticks, lasting] : rows_) {
    if (!ticks) continue;
    Inflater& stream = std::exchange(open_segment, segment) == segment && inflater ? *inflater : inflater.emplace();
    stream.take_ticks(*ticks, take);
  }
}

}  // namespace oomcast::store
