#include "collect/probe/probe_tables.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <ctime>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "probe/wire.hpp"

namespace oomcast::collect {
namespace {

static_assert(static_cast<unsigned>(Origin::recyclable_object) + 1 == wire::origin_count &&
              static_cast<int>(Origin::arena) == static_cast<int>(wire::Origin::arena));

/// Bounds each cache, so that corrupt tables cannot fill the watcher's memory.
constexpr std::size_t most_cached = 16384;

/// Keeps the compiler from reading the job's memory again in place of the copy that was checked.
template <typename Item>
void copy_out(const void* from, std::span<Item> to) {
  if (!to.empty()) std::memcpy(static_cast<void*>(to.data()), from, to.size_bytes());
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

wire::Header header_of(const wire::Tables& tables) {
  wire::Header header;
  copy_out(&tables.header, std::span(&header, 1));
  return header;
}

/// Returns `known[key]`, and calls `make` for it the first time.
template <typename Map, typename Make>
const Map::mapped_type& cached(Map& known, typename Map::key_type key, const Make& make) {
  if (const auto found = known.find(key); found != known.end()) return found->second;
  auto value = make();
  if (known.size() >= most_cached) known.clear();
  return known.emplace(key, std::move(value)).first->second;
}

}  // namespace

void ProbeTables::Unmap::operator()(wire::Tables* tables) const { ::munmap(tables, sizeof(wire::Tables)); }

std::optional<ProbeTables> ProbeTables::open(const Descriptor& file) {
  // Only a memfd has these seals. With any other kind of file, a read could hang or fault.
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  struct stat status{};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(file.get(), &status) != 0 ||
      status.st_size != sizeof(wire::Tables)) {
    return std::nullopt;
  }
  void* const mapped = ::mmap(nullptr, sizeof(wire::Tables), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapped == MAP_FAILED) return std::nullopt;
  ProbeTables tables(static_cast<wire::Tables*>(mapped));
  return header_of(*tables.tables_).magic == wire::magic ? std::optional(std::move(tables)) : std::nullopt;
}

ProbeTables::Contents ProbeTables::read(SiteCatalog& catalog) {
  const wire::Header header = header_of(*tables_);
  std::vector<wire::Site> sites(std::min<std::size_t>(header.sites_used, wire::most_sites));
  copy_out(tables_->sites.data(), std::span(sites));

  Contents contents{.misses_malloc = header.coverage == static_cast<std::uint32_t>(wire::Coverage::none),
                    .sees_every_malloc = header.coverage == static_cast<std::uint32_t>(wire::Coverage::all),
                    .has_unknown_python = header.python == static_cast<std::uint32_t>(wire::Python::unknown)};
  for (std::size_t i = 0; i < sites.size(); ++i) {
    const wire::SiteKey key = sites[i].key;
    const Bytes live = bytes(sites[i].bytes);
    if (live <= Bytes() || live > largest_size || key.origin >= wire::origin_count) continue;
    const auto id = cached(sites_, i, [&] {
      return catalog.sites.id_of({.origin = static_cast<Origin>(key.origin),
                                  .by_new_thread = key.by_new_thread != 0,
                                  .native = native_stack(key.native, catalog),
                                  .python = python_stack(key.python, catalog)});
    });
    if (id) contents.live.emplace_back(*id, live);
    is_catalog_full_ = is_catalog_full_ || !id;
  }
  contents.is_complete = header.dropped == 0 && !is_catalog_full_;
  return contents;
}

void ProbeTables::ask_for_objects(Seconds time) const {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  std::atomic_ref(tables_->header.sample_objects_until) = now.tv_sec + std::llround(time.count());
}

void ProbeTables::ask_for_census() const { std::atomic_ref(tables_->header.requests) |= wire::census_request; }

void ProbeTables::ask_for_survey() const { std::atomic_ref(tables_->header.requests) |= wire::survey_request; }

std::vector<wire::Block> ProbeTables::blocks() const {
  std::vector<wire::Block> blocks(wire::most_blocks);
  copy_out(tables_->blocks.data(), std::span(blocks));
  std::erase_if(blocks, [](const wire::Block& block) {
    return block.address == 0 || block.size == 0 ||
           std::cmp_greater(std::max(block.address, block.size), largest_size.rounded());
  });
  return blocks;
}

template <typename Item>
std::vector<Item> ProbeTables::record(std::uint32_t ref) const {
  if (ref == 0 || ref + 1UL >= wire::most_words) return {};
  const std::size_t size = std::atomic_ref(tables_->words.at(ref));
  const std::size_t room = (wire::most_words - ref - 1) * sizeof(std::uint32_t);
  std::vector<Item> items(size <= std::min(room, wire::longest_record) ? size / sizeof(Item) : 0);
  copy_out(&tables_->words.at(ref + 1), std::span(items));
  return items;
}

const std::string& ProbeTables::text(std::uint32_t ref) {
  return cached(texts_, ref, [&] {
    const auto characters = record<char>(ref);
    return characters.empty() ? "?" : printable({characters.data(), characters.size()});
  });
}

StackId ProbeTables::native_stack(std::uint32_t ref, SiteCatalog& catalog) {
  return cached(native_stacks_, ref, [&] {
    std::vector<std::optional<FrameId>> frames;
    for (const auto& frame : record<wire::NativeFrame>(ref))
      frames.push_back(catalog.frames.id_of({.module = text(frame.module), .offset = frame.offset}));
    return intern(frames, catalog);
  });
}

StackId ProbeTables::python_stack(std::uint32_t ref, SiteCatalog& catalog) {
  const auto python_frame = [&](wire::Ref frame) -> std::optional<FrameId> {
    const auto described = record<wire::PythonFrame>(frame);
    if (described.size() != 1) return std::nullopt;
    const auto [file, function, line] = described.front();
    return catalog.frames.id_of({.function = text(function), .file = text(file), .line = std::max(line, 0)});
  };
  return cached(python_stacks_, ref, [&] {
    std::vector<std::optional<FrameId>> frames;
    for (const wire::Ref frame : record<wire::Ref>(ref))
      frames.push_back(cached(python_frames_, frame, [&] { return python_frame(frame); }));
    return intern(frames, catalog);
  });
}

StackId ProbeTables::intern(const std::vector<std::optional<FrameId>>& frames, SiteCatalog& catalog) {
  std::vector<FrameId> stack;
  for (const auto& frame : frames) {
    if (frame) stack.push_back(*frame);
  }
  // With a frame missing, the wrong line might be blamed.
  const auto id = stack.size() == frames.size() ? catalog.stacks.id_of(std::move(stack)) : std::nullopt;
  is_catalog_full_ = is_catalog_full_ || !id;
  return id.value_or(0);
}

}  // namespace oomcast::collect
