// How rows are judged, on synthetic records of a GPU and of MPI ranks.

#include "bench/profile/profile.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "bench/profile/labels.hpp"

namespace memstrata::profile {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;

constexpr std::uint64_t second = 1'000'000'000;

auto near(double value) { return Optional(testing::DoubleNear(value, 1e-9 * value + 1e-12)); }

judge::Limits host_of(int threads, double dram_rate) {
  return {.device_name = "CPU",
          .threads = threads,
          .levels = {{"l2", 1e6 * threads, 50e9 * threads}, {"dram", 0, dram_rate}}};
}

MachineLimits node_with_gpu() {
  const judge::Limits gpu{.device_name = "GPU",
                          .is_gpu = true,
                          .levels = {{"l1", 30e6, 30e12}, {"l2", 50e6, 8e12}, {"dram", 0, 2e12}},
                          .float_flops = 60e12,
                          .double_flops = 30e12,
                          .to_device = 50e9,
                          .to_host = 40e9};
  return {.devices = {gpu, host_of(1, 10e9), host_of(16, 100e9)},
          .gpu_name = "GPU",
          .host_cpus = 16,
          .host_gpus = 2};
}

// It has 100 calls, which take a second together.
Entry kernel(const std::string& label, double dram_bytes, double declared_bytes = 0) {
  return {.kind = EntryKind::parallel_for,
          .timing = Timing::traced,
          .label = label,
          .space = "Cuda",
          .totals = {.calls = 100,
                     .timed_calls = 100,
                     .ns = second,
                     .declared_bytes = declared_bytes,
                     .calls_with_bytes = declared_bytes > 0 ? 100U : 0U,
                     .samples = dram_bytes > 0 ? 5U : 0U,
                     .counts = {.dram_read_bytes = dram_bytes, .l2_requested_bytes = dram_bytes}}};
}

Entry host_kernel(const std::string& space) {
  Entry entry = kernel("on the host", 0, 5e9);
  entry.space = space;
  entry.timing = Timing::host;
  return entry;
}

Entry copy_of(double bytes, const std::string& to, const std::string& from) {
  Entry entry = kernel("to", 0);
  entry.kind = EntryKind::deep_copy;
  entry.space = to;
  entry.source_label = "from";
  entry.source_space = from;
  entry.totals.copied_bytes = static_cast<std::uint64_t>(bytes);
  return entry;
}

Record record_of(const std::vector<Entry>& entries, std::uint32_t threads = 16) {
  Record record{.header = {}, .entries = entries};
  for (const Entry& entry : entries) {
    record.header.busy_ns += entry.totals.ns;
    record.header.end_ns += entry.totals.ns + entry.totals.gap_ns;
  }
  record.header.host_threads = threads;
  std::ranges::copy(std::string_view("no permission"), record.header.no_counters_reason.begin());
  return record;
}

Profile profile_of(const std::vector<Entry>& entries, const Job& job = {},
                   const MachineLimits& machine = node_with_gpu(), std::uint32_t threads = 16) {
  return make_profile(record_of(entries, threads), job, machine);
}

TEST(Kernels, AreSortedByWhatTheLimitWouldSave) {
  Entry cached = kernel("cached", 0.2e12);
  cached.totals.counts.l2_requested_bytes = 4e12;
  const Profile profile =
      profile_of({kernel("unknown", 0), kernel("fast", 1.8e12), cached, kernel("slow", 0.4e12)});
  EXPECT_EQ(profile.kernels[0].label, "slow");
  EXPECT_THAT(profile.kernels[0].saving_seconds, near(0.8));
  EXPECT_EQ(profile.kernels[1].bottleneck, "l2");
  EXPECT_THAT(profile.kernels[1].saving_seconds, near(0.5));
  EXPECT_THAT(profile.kernels[2].limit_fraction, near(0.9));
  EXPECT_FALSE(profile.kernels[3].saving_seconds);
  EXPECT_THAT(profile.kernels[3].unknown, HasSubstr("bytes are unknown: no permission"));
  EXPECT_THAT(profile.findings.front(),
              AllOf(HasSubstr("\"slow\" reaches 20%"), HasSubstr("up to")));
}

TEST(Kernels, ThatSaturateMemoryWithUnneededBytesAreNamed) {
  const Profile profile =
      profile_of({kernel("sound", 2e12, 1.9e12), kernel("strided", 2e12, 0.5e12)});
  EXPECT_THAT(profile.kernels[0].limit_fraction, near(1));
  EXPECT_THAT(profile.kernels[0].saving_seconds, near(0.75));
  EXPECT_EQ(profile.kernels[1].waste, 0);
  EXPECT_THAT(profile.findings.front(), HasSubstr("\"strided\" moves 4.0 times"));
  EXPECT_THAT(profile_of({kernel("undeclared", 2e12)}).findings, Contains(HasSubstr("waste any")));
}

TEST(Kernels, ThatComputeArePromisedNoSavingOfMemory) {
  Entry declared = kernel("declared", 0.1e12);
  declared.totals.declared_flops = 27e12;
  declared.totals.calls_with_flops = 100;
  Entry counted = kernel("counted", 0.1e12);
  counted.totals.counts.fp64_instructions = 13.5e12;
  const Profile profile = profile_of({declared, counted});
  for (const Row& row : profile.kernels) {
    EXPECT_EQ(row.bottleneck, "arithmetic");
    EXPECT_THAT(row.saving_seconds, near(0.1));
  }
  EXPECT_THAT(profile.findings, Not(Contains(HasSubstr("could save"))));
}

TEST(Kernels, WhoseDeclaredBytesFitACacheAreComparedWithIt) {
  EXPECT_EQ(profile_of({kernel("small", 0, 100 * 10e6)}).kernels[0].bottleneck, "l2");
  EXPECT_EQ(profile_of({kernel("large", 0, 100 * 60e6)}).kernels[0].bottleneck, "dram");
}

TEST(Kernels, AreNotHeldToACacheThatTheRestOfTheProgramOverflows) {
  const auto level = [](std::uint64_t ns, std::uint64_t view_bytes) {
    Entry entry = host_kernel("OpenMP");
    entry.totals.declared_bytes = 100 * 10e6;
    entry.totals.ns = ns;
    Record record = record_of({entry});
    record.header.spaces[0] = {.name = {"Host"}, .peak_bytes = view_bytes};
    return make_profile(record, {}, node_with_gpu()).kernels[0].level;
  };
  EXPECT_EQ(level(second / 100, 10'000'000), "l2");
  EXPECT_EQ(level(second / 100, 900'000'000), "dram");
  EXPECT_EQ(level(second / 500, 900'000'000), "l2");
}

TEST(Kernels, OnACpuAreNotCalledStridedForReadingWhatTheyWrite) {
  Entry entry = host_kernel("Serial");
  EXPECT_THAT(profile_of({entry}).findings[0], AllOf(HasSubstr("50%"), Not(HasSubstr("strided"))));
  entry.totals.ns *= 2;
  EXPECT_THAT(profile_of({entry}).findings[0], AllOf(HasSubstr("25%"), HasSubstr("strided")));
}

TEST(Kernels, InSerialDoNotNameTheProfileOfAnOpenMpProgram) {
  Entry serial = host_kernel("Serial");
  serial.totals.ns *= 10;
  const Profile profile =
      profile_of({serial, host_kernel("OpenMP"), copy_of(10e9, "Host", "Host")});
  EXPECT_EQ(profile.backend, "openmp");
  EXPECT_THAT(profile.copies[0].level_limit, near(50e9));

  serial.label = "Kokkos::View::initialization [a]";
  Record record = record_of({serial, host_kernel("OpenMP")});
  for (const auto& [version, spaces] : {std::pair(20210225U, 1U), std::pair(20211015U, 2U)}) {
    record.header.interface_version = version;
    EXPECT_EQ(make_profile(record, {}, node_with_gpu()).limits.size(), spaces);
  }
}

TEST(Kernels, ThatAreMostlyUnlikeTheirSamplesAreMarked) {
  Entry varied = kernel("varied", 1e12);
  EXPECT_THAT(to_text(profile_of({varied})), Not(HasSubstr("~")));
  varied.totals.extrapolated_ns = second / 2;
  EXPECT_THAT(to_text(profile_of({varied})), AllOf(HasSubstr("~1000"), HasSubstr("estimated")));
}

TEST(Kernels, ThatAreShortAndManyAreLaunchBound) {
  Entry tiny = kernel("tiny", 1e9);
  tiny.totals.calls = tiny.totals.timed_calls = 500'000;
  tiny.totals.gap_ns = 2 * second;
  const Profile profile = profile_of({tiny, kernel("long", 1.9e12)});
  EXPECT_TRUE(profile.kernels[0].is_launch_bound);
  EXPECT_FALSE(profile.kernels[1].is_launch_bound);
  EXPECT_THAT(profile.findings.front(), AllOf(HasSubstr("launch-bound"), HasSubstr("3.000 s")));
  EXPECT_THAT(profile.findings[1], AllOf(HasSubstr("2.000 s (50%"), HasSubstr("\"tiny\"")));
}

TEST(Kernels, OnTheGpuNameTheProfileHoweverLongTheHostWorks) {
  Entry on_host = host_kernel("OpenMP");
  on_host.totals.ns *= 10;
  EXPECT_EQ(profile_of({on_host, kernel("k", 1e12)}).backend, "cuda");
}

TEST(Kernels, FarAboveTheirLimitAreNotSaidToBeAtIt) {
  const Profile profile = profile_of({kernel("boastful", 0, 10e12)});
  EXPECT_THAT(profile.caveats, Contains(HasSubstr("declares too much")));
  EXPECT_THAT(profile.findings, Not(Contains(HasSubstr("near the limit"))));
}

TEST(Copies, StandBesideTheLinkOrTheMemoryThatTheyUse) {
  const auto limit = [](const char* to, const char* from) {
    return profile_of({copy_of(10e9, to, from), host_kernel("OpenMP")}).copies[0].level_limit;
  };
  EXPECT_THAT(limit("Cuda", "CudaHostPinned"), near(50e9));
  EXPECT_THAT(limit("Host", "Cuda"), near(40e9));
  EXPECT_THAT(limit("Cuda", "Cuda"), near(1e12));
  EXPECT_THAT(limit("Host", "Host"), near(50e9));
}

TEST(Copies, AreCalledOut) {
  const auto finding = [](auto edit) {
    Entry entry = copy_of(10e9, "Cuda", "Host");
    edit(entry.totals);
    return profile_of({entry}).findings.front();
  };
  EXPECT_THAT(finding([](Totals& totals) { totals.pageable_copies = 100; }),
              AllOf(HasSubstr("pageable"), HasSubstr("800.0 ms")));
  EXPECT_THAT(finding([](Totals& totals) { totals.small_copies = 100; }), HasSubstr("Join"));
  EXPECT_THAT(finding([](Totals& totals) { totals.compared_copies = totals.needless_copies = 6; }),
              AllOf(HasSubstr("needless"), HasSubstr("990.0 ms")));
  EXPECT_THAT(
      finding([](Totals& totals) { totals.compared_copies = 1 + (totals.needless_copies = 5); }),
      Not(HasSubstr("needless")));
}

TEST(Limits, AreOnlyThoseOfTheDeviceAndThreadsThatRanTheKernel) {
  EXPECT_THAT(profile_of({host_kernel("Serial")}).kernels[0].level_limit, near(10e9));
  EXPECT_THAT(profile_of({host_kernel("OpenMP")}).kernels[0].level_limit, near(100e9));
  const auto unknown = [](const Entry& entry, const MachineLimits& machine) {
    const Row row = profile_of({entry}, {}, machine, 4).kernels[0];
    return row.limit_fraction ? "" : row.unknown;
  };
  MachineLimits machine = node_with_gpu();
  EXPECT_THAT(unknown(host_kernel("OpenMP"), machine), HasSubstr("ran 4 threads"));
  machine.gpu_name = "Other";
  EXPECT_THAT(unknown(kernel("k", 1e12), machine), HasSubstr("ran on Other"));
  machine.devices.erase(machine.devices.begin());
  EXPECT_THAT(unknown(kernel("k", 1e12), machine), HasSubstr("no GPU was measured"));
  machine.host = "login";
  EXPECT_THAT(unknown(host_kernel("Serial"), machine), HasSubstr("another host"));
}

TEST(Limits, OfTheHostAreAskedForOnlyIfItsWorkHasRates) {
  MachineLimits machine = node_with_gpu();
  machine.devices.resize(1);
  Entry on_host = host_kernel("OpenMP");
  EXPECT_TRUE(profile_of({kernel("k", 1e12), on_host}, {}, machine).lacks_host_limits);
  EXPECT_FALSE(profile_of({kernel("k", 1e12), on_host}).lacks_host_limits);
  on_host.totals.calls_with_bytes = 0;
  EXPECT_FALSE(profile_of({kernel("k", 1e12), on_host}, {}, machine).lacks_host_limits);
}

TEST(Limits, AreSharedAmongRanks) {
  const auto limit = [](const Entry& entry, int ranks, const MachineLimits& machine) {
    const Job job{.rank = 0, .ranks = 64, .ranks_on_host = ranks};
    return profile_of({entry}, job, machine, 8).kernels[0].level_limit;
  };
  MachineLimits machine = node_with_gpu();
  EXPECT_THAT(limit(host_kernel("Serial"), 16, machine), near(100e9 / 16));
  EXPECT_THAT(limit(host_kernel("Serial"), 2, machine), near(10e9));
  EXPECT_THAT(limit(host_kernel("OpenMP"), 2, machine), near(50e9));
  EXPECT_FALSE(limit(host_kernel("Serial"), 0, machine));
  EXPECT_THAT(limit(kernel("k", 1e12), 2, machine), near(2e12));
  EXPECT_THAT(limit(kernel("k", 1e12), 4, machine), near(1e12));
  machine.devices.pop_back();
  EXPECT_FALSE(limit(host_kernel("Serial"), 16, machine));
}

TEST(Jobs, AreReadFromTheLaunchersVariables) {
  const Job slurm = job_in(Environment{{"SLURM_STEP_NUM_TASKS", "11"},
                                       {"SLURM_PROCID", "9"},
                                       {"SLURM_NODEID", "2"},
                                       {"SLURM_STEP_TASKS_PER_NODE", "4(x2),3"}});
  EXPECT_EQ(std::pair(slurm.rank, slurm.ranks_on_host), std::pair(std::optional(9), 3));
  EXPECT_FALSE(job_in(Environment{{"SLURM_PROCID", "0"}}).rank);
  EXPECT_FALSE(job_in(Environment{{"PMI_SIZE", "1"}, {"PMI_RANK", "0"}}).rank);
  EXPECT_TRUE(is_launcher("/usr/bin/mpirun.openmpi"));
}

TEST(Labels, OfFunctorsAreDemangled) {
  EXPECT_EQ(readable_label("7ForceLJ/N7ForceLJ10TagComputeE"), "ForceLJ::TagCompute");
  const std::string lambda =
      "__nv_hdl_wrapper_t<false, false, false, __nv_dl_tag<double (Solver<double>::*)(int, int), "
      "&Solver<double>::dot, 1>, void(long int, double&), Kokkos::View<double*> >";
  EXPECT_EQ(readable_label(lambda), "Solver<double>::dot::{lambda#1}");
  EXPECT_EQ(readable_label("CombinedFunctorReducer<" + lambda + ", FunctorAnalysis<cut sho"),
            "Solver<double>::dot::{lambda#1}");
  EXPECT_EQ(readable_label("__nv_hdl_wrapper_t<,>>"), "__nv_hdl_wrapper_t<,>>");
  EXPECT_EQ(shortened(readable_label("ZN6StreamIdE5triadEvEUllE_"), 30),
            "Stream::triad::{lambda#1}");
  EXPECT_EQ(readable_label("i"), "i");
  EXPECT_EQ(readable_label("Newton step"), "Newton step");
}

}  // namespace
}  // namespace memstrata::profile
