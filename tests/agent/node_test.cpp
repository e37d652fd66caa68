#include <gmock/gmock.h>
#include <sys/stat.h>

#include <latch>

#include "agent/node_source.hpp"
#include "cluster/http/pages.hpp"
#include "cluster/metrics.hpp"
#include "cluster/prometheus/publish.hpp"
#include "support/fake_machine.hpp"

namespace oomcast::agent {
namespace {

using namespace std::string_literals;
using test::digits;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string container_id(char digit) { return std::string(64, digit); }
constexpr const char* pod_slice = "/kubepods.slice/kubepods-pod0a1b2c3d_0000_1111_2222_333344445555.slice";

class Node : public testing::Test {
 protected:
  Node() { machine.write("/proc/sys/kernel/random/boot_id", "first\n"); }

  void start() {
    source.reset();
    job_table.emplace(forecast::Options(), AgentOutput{.log = [&](const JobIdentity&, const std::string& line,
                                                                  const std::string&) { logged += line + "\n"; },
                                                       .send = [](const alerts::AlertUpdate&) {}});
    source.emplace(
        NodeSource::Options{
            .files = machine.files(), .clock = [&] { return now; }, .wall_clock = [&] { return Moment(now); }},
        settings);
  }

  void restart() {
    source.value().finish(job_table.value());
    start();
  }

  std::vector<JobView> round(int count = 1) {
    if (!source) start();
    std::vector<JobView> views;
    for (; count > 0; --count) {
      now += 5s;
      source.value().round(job_table.value());
      views = job_table.value().review(Moment(now), [](const cluster::PeerQuestions&) { return cluster::PeerFacts(); });
    }
    return views;
  }

  std::vector<std::string> ids(int rounds = 2) {
    std::vector<std::string> found;
    for (const JobView& view : round(rounds)) found.push_back(view.identity.id);
    return found;
  }

  std::string metrics() { return prometheus::exposition(cluster::metrics_of({.jobs = round()})); }

  void charge(const std::string& group, Bytes anonymous, int kills = 0) const {
    machine.cgroup(group, {{"memory.max", digits(8_GiB)},
                           {"memory.current", digits(8_GiB)},
                           {"memory.events", "oom_kill " + std::to_string(kills)},
                           {"memory.stat",
                            "anon " + digits(anonymous) + "\nshmem 0\ninactive_file " + digits(8_GiB - anonymous)}});
  }

  void become_root(int pid) const { machine.write(collect::proc_path(pid, "status"), "Uid:\t0\nRssAnon:\t1 kB\n"); }

  test::FakeMachine machine;
  run::Settings settings{.watch_gpus = false, .cluster = {.node = "n"}, .home = machine.path("home")};
  Seconds now = 1000s;
  std::string logged;
  std::optional<JobTable> job_table;
  std::optional<NodeSource> source;
};

TEST(Placement, KnowsEachRuntimesPathsAndNoneThatAUserMadeUp) {
  const std::string id = container_id('a');
  const auto name_in = [](const std::string& path) {
    const auto found = collect::placement_of(path);
    return found ? found->pod_uid.substr(0, 9) + found->name.substr(0, 6) : "none";
  };
  EXPECT_EQ(name_in("/slurm_n1/uid_7/job_42/step_0/task_0"), "42");
  EXPECT_EQ(name_in("/system.slice/slurmstepd.scope/job_42/step_0/user/docker-" + id + ".scope"), "42");
  EXPECT_EQ(name_in("/system.slice/n1_slurmstepd.scope/s5K1KKYAYG5D00/step_0"), "s5K1KK");
  EXPECT_EQ(name_in(pod_slice + "/cri-containerd-"s + id + ".scope"), "0a1b2c3d-aaaaaa");
  EXPECT_EQ(name_in("/kubepods/burstable/pod0a1b2c3d-0000-1111-2222-333344445555/" + id), "0a1b2c3d-aaaaaa");
  EXPECT_EQ(name_in("/docker/" + id + "/slurm/uid_7/job_42"), "aaaaaa");
  EXPECT_EQ(name_in("/user.slice/x"s + pod_slice + "/crio-" + id + ".scope"), "aaaaaa");
  for (const std::string& path :
       {"/"s, "/system.slice/slurmstepd.scope/system"s, "/user.slice/u/slurmstepd.scope/job_42"s,
        "/machine.slice/libpod-conmon-" + id + ".scope"})
    EXPECT_EQ(name_in(path), "none") << path;
}

TEST_F(Node, TreesBeginBelowShellsAndKeepTheirOrphans) {
  machine.put({.pid = 10, .name = "tmux: server"});
  machine.put({.pid = 11, .parent = 10, .session = 11, .name = "bash"});
  machine.put({.pid = 20, .parent = 11, .anonymous = 10_MiB, .name = "torchrun"});
  machine.put({.pid = 21, .parent = 20, .anonymous = 1_MiB, .name = "sh"});
  machine.put({.pid = 22, .parent = 21, .anonymous = 2_GiB, .session = 22});
  machine.put({.pid = 30, .parent = 11, .anonymous = 3_GiB});
  machine.put({.pid = 40, .parent = 11, .anonymous = 50_MiB, .name = "vim"});
  EXPECT_THAT(ids(), ElementsAre("pid-20-20", "pid-30-30"));

  machine.end(20);
  machine.end(21);
  machine.put({.pid = 22, .anonymous = 2_GiB});
  machine.put({.pid = 50, .parent = 11, .anonymous = 1_MiB, .forked_from = 11, .name = "bash"});
  round(5);
  machine.put({.pid = 50, .parent = 11, .anonymous = 1_GiB});
  EXPECT_THAT(ids(), ElementsAre("pid-20-20", "pid-30-30", "pid-50-50"));
}

TEST_F(Node, AProgramIsAJobWhateverItIsCalled) {
  machine.put({.pid = 10, .anonymous = 1_MiB, .name = "codegen_run.py"});
  machine.put({.pid = 11, .parent = 10, .anonymous = 1_GiB});
  machine.put({.pid = 20, .anonymous = 1_GiB, .name = "node"});
  machine.put({.pid = 21, .parent = 20, .anonymous = 1_GiB, .name = "init_model.py"});
  EXPECT_THAT(ids(), ElementsAre("pid-10-10", "pid-20-20", "pid-21-21"));
}

TEST_F(Node, OnlyTheJobThatAWatcherWatchesIsLeftToIt) {
  const auto watch = [&](int pid, const std::string& arguments) {
    machine.put({.pid = pid, .anonymous = 1_MiB, .name = "oomcast"});
    machine.write(collect::proc_path(pid, "cmdline"), "oomcast\0watch\0"s + arguments);
  };
  const auto nest = [&](int pid, int inner) {
    std::ofstream(machine.path(collect::proc_path(pid, "status")), std::ios::app)
        << "NSpid:\t" << pid << "\t" << inner << "\n";
    machine.join_cgroup_v2(pid, "/docker/" + container_id('a'));
  };
  for (const int pid : {10, 20, 30, 40}) machine.put({.pid = pid, .anonymous = 1_GiB});
  watch(50, "1");
  watch(51, "--interval\0"s + "10\0"s + "20");
  watch(52, "30");
  nest(40, 30);
  nest(52, 31);

  std::vector<std::string> left;
  for (const JobView& view : round(2)) {
    if (view.is_left_to_run) left.push_back(view.identity.id);
  }
  EXPECT_THAT(left, ElementsAre("container-aaaaaaaaaaaa", "pid-20-20"));
}

TEST_F(Node, ASpawnedWorkerGetsItsParentsCommand) {
  machine.put({.pid = 10});
  machine.put({.pid = 11, .parent = 10, .anonymous = 1_GiB});
  machine.write("/proc/10/cmdline", "python\0train.py\0"s);
  machine.write("/proc/11/cmdline", "python\0-c\0from multiprocessing.spawn import x\0--multiprocessing-fork\0"s);
  EXPECT_EQ(round().at(0).report.run.value().command, "python train.py");

  machine.write("/proc/10/cmdline", "python\0other.py\0"s);
  EXPECT_EQ(round(25).at(0).report.run.value().command, "python other.py") << "an exec that did not change stack_start";
}

TEST_F(Node, ASlurmJobThatBeginsAsSlurmstepdGetsItsCgroupAndItsEnd) {
  machine.put({.pid = 10, .anonymous = 1_MiB, .name = "slurmstepd"});
  machine.write("/proc/10/cmdline", "slurmstepd: [4.batch]");
  machine.join_cgroup_v2(10, "/system.slice/slurmstepd.scope/system");
  become_root(10);
  round(3);
  const std::string job = "/system.slice/slurmstepd.scope/job_4";
  machine.put({.pid = 11, .parent = 10});
  machine.join_cgroup_v2(11, job);
  machine.write("/proc/11/cmdline", "trainer\0"s);
  machine.write("/proc/11/environ", "SLURM_JOB_END_TIME=2000\0"s);

  std::vector<JobView> views;
  for (Bytes used = 5_GiB; used < 6_GiB; used += 1_MiB) {
    charge(job, used);
    views = round();
  }

  ASSERT_EQ(views.size(), 1U);
  EXPECT_EQ(views[0].report.resources.at(0).limit, 8_GiB);
  EXPECT_THAT(views[0].report.resources.at(0).alerts, testing::Contains(testing::Field(&Alert::job_ends_first, true)));
}

TEST_F(Node, OneKillIsNotBlamedOnEveryJobThatEndsJustThen) {
  machine.write("/proc/vmstat", "oom_kill 3\n");
  for (const int pid : {10, 20, 30}) machine.put({.pid = pid, .anonymous = pid * 1_GiB});
  round(2);
  machine.write("/proc/vmstat", "oom_kill 4\n");
  machine.end(20);
  machine.end(30);
  round();
  machine.end(10);
  EXPECT_THAT(ids(), ElementsAre("pid-30-30"));
}

TEST_F(Node, AReusedPidIsAnotherJobAlsoAcrossARestartOrReboot) {
  machine.put({.pid = 30, .anonymous = 3_GiB});
  round(10);
  restart();
  EXPECT_EQ(round().at(0).report.resources.at(0).points, 11);

  machine.write("/proc/sys/kernel/random/boot_id", "second\n");
  restart();
  EXPECT_EQ(round().at(0).report.resources.at(0).points, 1);

  machine.put({.pid = 30, .anonymous = 1_GiB, .start = 999});
  const auto views = round(2);
  ASSERT_EQ(views.size(), 1U);
  EXPECT_EQ(views[0].identity.id, "pid-30-999");
  EXPECT_EQ(views[0].report.resources.at(0).peak, 1_GiB);
}

TEST_F(Node, FollowsASizeAtEveryRound) {
  for (Bytes size = 1_GiB; size < 1_GiB + 20_MiB; size += 1_MiB) {
    machine.put({.pid = 30, .anonymous = size});
    EXPECT_EQ(round().at(0).report.resources.at(0).used, size);
  }
}

TEST_F(Node, OnlyRootCanNameASlurmJob) {
  for (const int pid : {10, 20}) {
    machine.put({.pid = pid, .anonymous = 1_MiB, .name = "slurmstepd"});
    machine.write(collect::proc_path(pid, "cmdline"), "slurmstepd: [" + std::to_string(pid) + "0.batch]");
    machine.put({.pid = pid + 1, .parent = pid, .anonymous = 1_GiB});
    machine.write(collect::proc_path(pid + 1, "cmdline"), "trainer\0"s);
    machine.write(collect::proc_path(pid + 1, "environ"), "SLURM_JOB_ID=5\0SLURM_MEM_PER_NODE=2048\0"s);
  }
  become_root(10);
  const auto views = round();
  ASSERT_EQ(views.size(), 2U);
  EXPECT_EQ(views[0].identity.id, "pid-21-21");
  EXPECT_EQ(views[0].report.resources.at(0).limit, 61_GiB);
  EXPECT_EQ(views[1].identity.group, "slurm-100");
  EXPECT_EQ(views[1].report.resources.at(0).limit, 2_GiB);
}

TEST_F(Node, APodIsSeenFromAnotherPodsCgroupNamespace) {
  const std::string scope = "/cri-containerd-" + container_id('a') + ".scope";
  machine.put({.pid = 10});
  machine.put({.pid = 11, .name = "pause"});
  machine.write("/proc/10/cgroup", "0::/../.."s + (pod_slice + 15) + scope + "\n");
  machine.write("/proc/11/cgroup", "0::/../.."s + (pod_slice + 15) + "/" + container_id('b') + "\n");
  machine.write("/proc/77/cgroup", "0::/\n");
  machine.write(
      "/proc/77/mountinfo",
      "30 22 0:26 / /own rw - cgroup2 cgroup2 rw\n31 22 0:26 /../../.. /sys/fs/cgroup ro - cgroup2 cgroup2 rw\n");
  std::filesystem::create_symlink("77", machine.path("/proc/self"));
  machine.cgroup("/kubepods.slice/ours/agent", {{"cgroup.procs", "77"}});
  machine.write("/var/log/containers/bert-worker-1_ml_py-torch-" + container_id('a') + ".log", "");
  charge(pod_slice + scope, 3_GiB);

  const std::string text = metrics();

  EXPECT_THAT(text, HasSubstr(R"(namespace="ml",pod="bert-worker-1",container="py-torch",group="ml/bert",)"
                              R"(resource="job",kind="host"} 3221225472)"));
  EXPECT_THAT(text, HasSubstr("} 8589934592\n"));
  EXPECT_THAT(ids(), ElementsAre("ml/bert-worker-1/py-torch"));
}

TEST_F(Node, TheLeakOfAKilledAndRemovedContainerIsRecognisedInTheNext) {
  const auto leak = [&](int pid, char id, Bytes until) {
    const std::string group = "/docker/" + container_id(id);
    machine.put({.pid = pid});
    machine.write(collect::proc_path(pid, "cmdline"), "python\0train.py\0"s);
    machine.join_cgroup_v2(pid, group);
    for (Bytes used = 6_GiB; used < until; used += 8_MiB) {
      charge(group, used);
      round();
    }
  };
  machine.write("/proc/vmstat", "oom_kill 3\n");
  leak(10, 'a', 8_GiB);
  machine.end(10);
  std::filesystem::remove_all(machine.path("/sys/fs/cgroup/docker"));
  machine.write("/proc/vmstat", "oom_kill 4\n");

  const JobView dead = round().at(0);
  EXPECT_TRUE(dead.has_ended);
  EXPECT_EQ(dead.events.at(EventKind::oom_kill), 1);
  EXPECT_EQ(dead.signatures.back().signature.cause, Cause::copy_on_write);
  EXPECT_THAT(logged, HasSubstr("the job was OOM-killed"));
  EXPECT_THAT(round(61), IsEmpty());

  logged.clear();
  leak(20, 'b', 6_GiB + 160_MiB);
  EXPECT_THAT(logged, testing::ContainsRegex("WARNING.*seen in 1 other job"));
}

TEST_F(Node, AKillCountsAlsoWhenAnotherStepIsThenTheLargest) {
  const std::string job = "/system.slice/slurmstepd.scope/job_4";
  for (const auto& [pid, step] : {std::pair(10, "/step_batch"), {20, "/step_0"}}) {
    machine.put({.pid = pid, .anonymous = pid * 100_MiB});
    machine.join_cgroup_v2(pid, job + step);
    charge(job + step, 1_GiB);
  }
  charge(job, 3_GiB);
  round(2);
  machine.put({.pid = 20, .anonymous = Bytes()});
  charge(job, 1_GiB, 1);

  EXPECT_EQ(round().at(0).events.at(EventKind::oom_kill), 1);
  EXPECT_THAT(logged, HasSubstr("(pid 20)"));
}

TEST_F(Node, BoundsItsJobsAndItsDisk) {
  for (int pid = 10; pid < 20; ++pid) machine.put({.pid = pid, .anonymous = pid * 1_GiB});
  settings.agent.max_jobs = 3;
  settings.agent.disk = 1_KiB;
  EXPECT_THAT(ids(20), ElementsAre("pid-17-17", "pid-18-18", "pid-19-19"));
  source.value().finish(job_table.value());

  std::map<ErrorSource, std::size_t> errors;
  AgentHealth health;
  source.value().report(errors, health);
  EXPECT_EQ(health.skipped_jobs, 7U);
  EXPECT_LE(health.state, 1_KiB);
  EXPECT_GT(errors[ErrorSource::state], 0U);
}

TEST_F(Node, AJobWhoseMemoryHangsReadersDoesNotStopTheOthers) {
  machine.put({.pid = 10, .anonymous = 1_GiB});
  machine.put({.pid = 20, .anonymous = 1_GiB});
  const auto pipe = machine.path("/proc/10/environ");
  ASSERT_EQ(::mkfifo(pipe.c_str(), S_IRWXU), 0);
  for (const int pid : {10, 20}) machine.write(collect::proc_path(pid, "cmdline"), "trainer\0"s);

  const auto views = round(3);

  ASSERT_EQ(views.size(), 2U);
  EXPECT_EQ(views[0].report.resources.at(0).points, 3);
  EXPECT_EQ(views[1].report.run.value().command, "trainer");
  const std::ofstream release(pipe);
}

TEST(GuardedReader, OneOwnersHungReadsCostOneWaitInARoundAndOthersNothing) {
  collect::GuardedReader guard(200ms);
  const auto release = std::make_shared<std::latch>(1);
  for (int pid = 0; pid < 60; ++pid) {
    if (pid % 10 == 0) guard.begin_round();
    guard({"ana", pid}, [release] {
      release->wait();
      return "";
    });
    EXPECT_EQ(guard.timeouts(), std::min(pid / 10 + 1, 4));
  }
  EXPECT_EQ(guard({"bo", 1}, [] { return "read"; }), "read");
  release->count_down();
}

TEST(HttpPages, IsUnhealthyOnceTheSnapshotIsOldAndHidesCodeFromOtherUsers) {
  const Frame secret{.function = "private_f", .file = "/private/a.py"};
  Report report{.run = oomcast::Run{.command = "private"},
                .resources = {{.series = {.labels = {{"limit_source", "/private"}}}}},
                .events = {{.detail = "private"}},
                .notices = {"private"},
                .findings = {{.place = secret, .stacks = {{{secret}}}, .holder = Holder{"private"}}}};
  cluster::HttpPages pages;
  pages.configure({.own_token = "own"}, Language::en);
  const cluster::HttpPages::Instant start;
  pages.show(std::make_shared<NodeSnapshot>(NodeSnapshot{.jobs = {{.report = std::move(report)}}, .valid_for = 10s}),
             start);
  const auto get = [&](const char* path, bool is_owner, std::chrono::seconds later) {
    return pages.page_for({path, {{"host", "127.0.0.1"}}, is_owner ? "own" : ""}, start + later);
  };
  EXPECT_EQ(get("/healthz", false, 9s).status, 200U);
  EXPECT_EQ(get("/healthz", false, 11s).status, 503U);
  EXPECT_THAT(*get("/api/jobs", true, 0s).body, HasSubstr("private_f"));
  EXPECT_THAT(*get("/api/jobs", false, 0s).body, Not(HasSubstr("private")));
  EXPECT_THAT(*get("/metrics", true, 0s).body, Not(HasSubstr("private")));
}

}  // namespace
}  // namespace oomcast::agent
