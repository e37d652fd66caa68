#include "collect/shm/shared_memory.hpp"
#include "support/printers.hpp"

namespace oomcast::test {
namespace {

using collect::ShmActivity;
using collect::ShmOwnership;

constexpr unsigned user = 7;

/// File 1 is new, and 100 MiB.
ShmOwnership::Scan new_file(ShmActivity job, const std::vector<ShmActivity>& others = {}) {
  return {.files = {{1, {100_MiB, user}}}, .user = user, .job = job, .others = [others] { return others; }};
}

Bytes charged(const ShmOwnership::Scan& scan, const collect::ShmFiles& existing = {}) {
  return ShmOwnership(existing).update(scan).in_dev_shm;
}

TEST(ShmOwnership, ChargesAClosedFileThatTheJobsWritesExplain) {
  EXPECT_EQ(charged(new_file({.written = 101_MiB})), 100_MiB);
}

TEST(ShmOwnership, ChargesAFileThatOnlyPageFaultsExplain) {
  EXPECT_EQ(charged(new_file({.touched = 300_MiB})), 100_MiB);
}

TEST(ShmOwnership, DoesNotChargeANeighboursFile) {
  EXPECT_EQ(charged(new_file({.written = 1_MiB})), Bytes());
  EXPECT_EQ(charged(new_file({.written = 400_MiB, .touched = 120_MiB}, {{.written = 100_MiB}})), Bytes());
}

TEST(ShmOwnership, DoesNotChargeAnotherUsersFile) {
  auto scan = new_file({.written = 100_MiB});
  scan.files[1].owner = user + 1;
  EXPECT_EQ(charged(scan), Bytes());
}

TEST(ShmOwnership, ChargesWhatTheJobHoldsEvenIfUnlinked) {
  auto scan = new_file({});
  scan.open.files = {{1, {100_MiB, false}}, {2, {30_MiB, true}}};
  EXPECT_EQ(charged(scan), 130_MiB);
}

TEST(ShmOwnership, DoesNotChargeADataSetThatWasStagedBeforehand) {
  auto scan = new_file({});
  scan.open.files = {{1, {100_MiB, false}}};
  EXPECT_EQ(charged(scan, scan.files), Bytes());
}

TEST(ShmOwnership, RemembersAFileUntilItIsRemoved) {
  ShmOwnership ownership({});
  ownership.update(new_file({.written = 100_MiB}));
  EXPECT_EQ(ownership.update(new_file({})).in_dev_shm, 100_MiB);
  EXPECT_EQ(ownership.update({.user = user}).in_dev_shm, Bytes());
}

}  // namespace
}  // namespace oomcast::test
