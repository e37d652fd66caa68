#include "collect/probe/probe_tables.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <memory>
#include <random>
#include <utility>

#include "probe/tables/publisher.hpp"
#include "support/printers.hpp"

namespace oomcast::collect {
namespace {

class SharedTables : public ::testing::Test {
 protected:
  SharedTables() { publisher->open(*tables, wire::Python::known, wire::Coverage::all); }

  [[nodiscard]] Descriptor file(unsigned seals = F_SEAL_SHRINK, std::size_t size = sizeof(wire::Tables)) const {
    Descriptor made(::memfd_create("test", MFD_ALLOW_SEALING));
    EXPECT_EQ(::write(made.get(), tables.get(), size), size);
    ::fcntl(made.get(), F_ADD_SEALS, seals);
    return made;
  }

  wire::Ref text(std::string_view content) { return publisher->record(std::span(content)); }

  template <typename Item>
  wire::Ref one(const Item& item) {
    return publisher->record(std::span(&item, 1));
  }

  probe::SiteId site(std::string_view path, int line) {
    const wire::Ref native = one(wire::NativeFrame{text("/lib/libcodec.so"), 0x1234});
    const wire::Ref python = one(one(wire::PythonFrame{text(path), text("load"), line}));
    return publisher->site({.native = native & 0xfffffU, .python = python & 0xfffffU});
  }

  std::unique_ptr<wire::Tables> tables = std::make_unique<wire::Tables>();
  std::unique_ptr<probe::Publisher> publisher = std::make_unique<probe::Publisher>();
  SiteCatalog catalog;
};

TEST_F(SharedTables, GiveTheLiveSitesWithTheirFramesAsPrintableText) {
  publisher->charge(site("data\x1b[2J.py", 56), 1 << 20);
  publisher->charge(site("data\x1b[2J.py", 56), 1 << 20);
  site("freed.py", 1);
  const auto contents = ProbeTables::open(file()).value().read(catalog);
  ASSERT_EQ(contents.live.size(), 1U);
  EXPECT_EQ(contents.live[0].second, 2_MiB);
  const Site& found = catalog.sites[contents.live[0].first];
  EXPECT_EQ(catalog.frames[catalog.stacks[found.native].at(0)], (Frame{"/lib/libcodec.so", 0x1234}));
  EXPECT_EQ(catalog.frames[catalog.stacks[found.python].at(0)], (Frame{"", 0, "load", "data?[2J.py", 56}));
  EXPECT_TRUE(contents.is_complete);
}

TEST_F(SharedTables, OfTwoProcessesShareTheirSitesWhateverTheOrder) {
  publisher->charge(site("a.py", 1), 1);
  const auto first = ProbeTables::open(file()).value().read(catalog);
  tables = std::make_unique<wire::Tables>();
  publisher = std::make_unique<probe::Publisher>();
  publisher->open(*tables, wire::Python::known, wire::Coverage::all);
  site("b.py", 2);
  publisher->charge(site("a.py", 1), 1);
  EXPECT_EQ(ProbeTables::open(file()).value().read(catalog).live, first.live);
}

TEST_F(SharedTables, ReportWhenTheyAreFull) {
  for (int line = 0; std::cmp_less_equal(line, wire::most_sites); ++line) site("a.py", line);
  EXPECT_EQ(site("b.py", 1), 0U);
  EXPECT_FALSE(ProbeTables::open(file()).value().read(catalog).is_complete);
}

TEST_F(SharedTables, AreRefusedUnlessSealedWholeAndOfThisVersion) {
  EXPECT_FALSE(ProbeTables::open(file(0)));
  EXPECT_FALSE(ProbeTables::open(file(F_SEAL_SHRINK, 4096)));
  EXPECT_FALSE(ProbeTables::open(message_pair().first));
  ++tables->header.magic;
  EXPECT_FALSE(ProbeTables::open(file()));
}

TEST_F(SharedTables, GiveOnlyValidValuesWhenCorrupt) {
  std::mt19937_64 random(1);
  // Small numbers pass for lengths and references, and so get furthest.
  for (auto& word : tables->words) word = static_cast<std::uint32_t>(random() >> (random() % 2 == 0 ? 58 : 32));
  for (auto& each : std::span(tables->sites).first(3000))
    each = {static_cast<std::int64_t>(random()) >> (random() % 40), std::bit_cast<wire::SiteKey>(random())};
  tables->header.sites_used = UINT32_MAX;
  const auto contents = ProbeTables::open(file()).value().read(catalog);
  EXPECT_GT(contents.live.size(), 100U);
  for (const auto& [id, live] : contents.live) {
    EXPECT_TRUE(live > Bytes() && live <= largest_size);
    EXPECT_LE(catalog.sites[id].origin, Origin::recyclable_object);
    for (const FrameId frame : catalog.stacks[catalog.sites[id].native]) EXPECT_TRUE(catalog.frames[frame].is_native());
  }
}

}  // namespace
}  // namespace oomcast::collect
