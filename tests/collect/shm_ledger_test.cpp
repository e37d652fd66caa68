#include "collect/shm/shm_ledger.hpp"

#include "support/printers.hpp"

namespace oomcast::test {
namespace {

using collect::Activity;
using collect::ShmLedger;

constexpr unsigned user = 7;

/// File 1 is new, and 100 MiB.
ShmLedger::Survey new_file(Activity job, const std::vector<Activity>& others = {}) {
  return {.files = {{1, {100_MiB, user}}}, .user = user, .job = job, .others = [others] { return others; }};
}

Bytes charged(const ShmLedger::Survey& evidence, const collect::ShmFiles& existing = {}) {
  return ShmLedger(existing).update(evidence).in_dev_shm;
}

TEST(ShmLedger, ChargesAClosedFileThatTheJobsWritesExplain) {
  EXPECT_EQ(charged(new_file({.written = 101_MiB})), 100_MiB);
}

TEST(ShmLedger, ChargesOneThatOnlyItsPageFaultsExplain) { EXPECT_EQ(charged(new_file({.touched = 300_MiB})), 100_MiB); }

TEST(ShmLedger, DoesNotChargeANeighboursFile) {
  EXPECT_EQ(charged(new_file({.written = 1_MiB})), Bytes());
  EXPECT_EQ(charged(new_file({.written = 400_MiB, .touched = 120_MiB}, {{.written = 100_MiB}})), Bytes());
}

TEST(ShmLedger, DoesNotChargeAnotherUsersFile) {
  auto evidence = new_file({.written = 100_MiB});
  evidence.files[1].owner = user + 1;
  EXPECT_EQ(charged(evidence), Bytes());
}

TEST(ShmLedger, ChargesWhatTheJobHoldsEvenIfUnlinked) {
  auto evidence = new_file({});
  evidence.holdings.files = {{1, {100_MiB, false}}, {2, {30_MiB, true}}};
  EXPECT_EQ(charged(evidence), 130_MiB);
}

TEST(ShmLedger, DoesNotChargeADataSetThatWasStagedBeforehand) {
  auto evidence = new_file({});
  evidence.holdings.files = {{1, {100_MiB, false}}};
  EXPECT_EQ(charged(evidence, evidence.files), Bytes());
}

TEST(ShmLedger, RemembersAFileUntilItIsRemoved) {
  ShmLedger ledger({});
  ledger.update(new_file({.written = 100_MiB}));
  EXPECT_EQ(ledger.update(new_file({})).in_dev_shm, 100_MiB);
  EXPECT_EQ(ledger.update({.user = user}).in_dev_shm, Bytes());
}

}  // namespace
}  // namespace oomcast::test
