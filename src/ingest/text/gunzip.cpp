#include "ingest/text/gunzip.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <bit>
#include <new>

#include "core/error.hpp"

namespace oomcast::ingest {
namespace {

/// A log of an idle GPU shrinks about 200-fold. Only one thing repeated without end comes near deflate's best, 1032.
constexpr std::uint64_t most_expansion = 500;
constexpr std::uint64_t always_unpacked = 32U << 20U;

class Gunzip final : public Stream {
 public:
  explicit Gunzip(Input packed) : packed_(std::move(packed)) {
    constexpr int gzip_wrapper = 16;
    if (::inflateInit2(&zlib_, gzip_wrapper + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { ::inflateEnd(&zlib_); }

  std::size_t read(std::span<char> buffer) override {
    zlib_.next_out = std::bit_cast<Bytef*>(buffer.data());
    zlib_.avail_out = static_cast<uInt>(buffer.size());
    while (zlib_.avail_out == buffer.size() && !has_ended_) unpack_some();
    const std::size_t count = buffer.size() - zlib_.avail_out;
    given_ += count;
    if (given_ > always_unpacked && given_ > most_expansion * taken_) {
      throw UserError(
          fmt::format("{} unpacks to more than {} times its size; if it really is a log, pipe it in "
                      "through zcat, and give - as the file",
                      packed_.name(), most_expansion));
    }
    return count;
  }

 private:
  void unpack_some() {
    const std::string_view packed = packed_.peek(1U << 14U);
    zlib_.next_in = std::bit_cast<const Bytef*>(packed.data());
    zlib_.avail_in = static_cast<uInt>(packed.size());
    const int result = ::inflate(&zlib_, Z_NO_FLUSH);
    packed_.drop(packed.size() - zlib_.avail_in);
    taken_ += packed.size() - zlib_.avail_in;
    if (result == Z_STREAM_END) {
      has_ended_ = !is_gzip(packed_);
      ::inflateReset(&zlib_);
    } else if (result == Z_BUF_ERROR) {
      has_ended_ = packed_.origin()->is_cut_archive = true;
    } else if (result != Z_OK) {
      throw UserError(fmt::format("{} is a damaged gzip ({}); zcat gives the part before the damage", packed_.name(),
                                  zlib_.msg != nullptr ? zlib_.msg : ::zError(result)));
    }
  }

  Input packed_;
  z_stream zlib_{};
  std::uint64_t taken_ = 0;
  std::uint64_t given_ = 0;
  bool has_ended_ = false;
};

}  // namespace

bool is_gzip(Input& input) { return input.peek(2) == "\x1f\x8b"; }

std::unique_ptr<Stream> gunzip(Input packed) { return std::make_unique<Gunzip>(std::move(packed)); }

}  // namespace oomcast::ingest
