#include "base/worker.hpp"

#include <gmock/gmock.h>

#include <latch>
#include <stdexcept>

namespace oomcast {
namespace {

TEST(Worker, RunsTasksInOrder) {
  std::vector<int> done;
  Worker worker(Worker::AtExit::join);
  for (int task = 0; task < 3; ++task) worker.post([&, task](const std::stop_token&) { done.push_back(task); });
  ASSERT_TRUE(worker.wait(Seconds::max()));
  EXPECT_THAT(done, testing::ElementsAre(0, 1, 2));
}

TEST(Worker, ReportsOnlyTheFirstOfConsecutiveFailures) {
  Worker worker(Worker::AtExit::join);
  const auto problem_after = [&](const std::string& failure) {
    worker.post([=](const std::stop_token&) {
      if (!failure.empty()) throw std::runtime_error(failure);
    });
    worker.wait(Seconds::max());
    return worker.take_problem();
  };
  EXPECT_EQ(problem_after("full"), "full");
  EXPECT_EQ(problem_after("still full"), std::nullopt);
  EXPECT_EQ(problem_after(""), std::nullopt);
  EXPECT_EQ(problem_after("full again"), "full again");
  EXPECT_EQ(worker.failures(), 3);
}

TEST(Worker, LeavesAStuckTaskBehind) {
  const auto started = std::make_shared<std::latch>(1);
  const auto released = std::make_shared<std::latch>(1);
  {
    Worker worker(Worker::AtExit::abandon);
    worker.post([=](const std::stop_token&) {
      started->count_down();
      released->wait();
    });
    started->wait();
    EXPECT_FALSE(worker.wait(0s));
  }
  released->count_down();
}

}  // namespace
}  // namespace oomcast
