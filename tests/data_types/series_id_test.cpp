#include <gtest/gtest.h>

#include "data/series.hpp"

namespace oomcast {
namespace {

TEST(SeriesId, ReadsBackEveryNameThatItWrites) {
  for (const char* const name : {"job", "shm", "address-space", "gpu0", "gpu12.mig3", "gpu1/4242", "gpu0.mig2/7",
                                 "gpu0.split", "gpu3.mig1.outside", "job@child 1, run 2", "gpu0/7@a@b"})
    EXPECT_EQ(SeriesId::parse(name).value_or(SeriesId{.qualifier = "unread"}).name(), name);
}

TEST(SeriesId, RefusesOtherNames) {
  for (const char* const name : {"", "gpu", "gpu01", "gpu0/", "gpu0job", ".split", "gpu0/7.split", "job/7", "job@"})
    EXPECT_FALSE(SeriesId::parse(name)) << name;
}

TEST(SeriesId, OnlyAProcessIsPartOfItsGpu) {
  const SeriesId gpu = SeriesId::of({1});
  EXPECT_TRUE(SeriesId::of({1}, 7).is_part_of(gpu));
  EXPECT_FALSE(SeriesId::of({0}, 7).is_part_of(gpu));
  EXPECT_FALSE(gpu.is_part_of(gpu));
}

}  // namespace
}  // namespace oomcast
