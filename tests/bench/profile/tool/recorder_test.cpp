// Tests the attribution of events, with times that the tests choose and a GPU that they play.

#include "bench/profile/tool/recorder.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include "bench/profile/tool/session.hpp"
#include "tests/bench/profile/tool/records.hpp"

namespace memstrata::profile {
namespace {

using testing::ElementsAre;
using OperationKind = GpuOperation::Kind;

class Recording : public testing::Test {
 protected:
  std::uint64_t begin(std::string_view label, std::string_view space, std::uint64_t now_ns) {
    return recorder.begin_kernel(EntryKind::parallel_for, label, space, now_ns);
  }
  void host_kernel(std::string_view label, Interval interval = {1, 2}) {
    recorder.end_kernel(begin(label, "Serial", interval.start_ns), interval.end_ns);
  }
  void gpu_kernel(std::string_view label, std::initializer_list<std::uint32_t> correlations) {
    const std::uint64_t id = begin(label, "Cuda", 1);
    for (const std::uint32_t correlation : correlations) recorder.launch({correlation, "cuda"}, 1);
    recorder.end_kernel(id, 2);
  }
  void complete(const GpuOperation& operation) { recorder.gpu_calls().complete({&operation, 1}); }
  DeepCopy copy(std::string_view to_space, std::uint64_t bytes = 1000) const {
    return {{to_space, "to", &folder}, {"Host", "from", &recorder}, bytes};
  }
  Record record() const { return folder.records().at(0); }
  Totals totals(const std::string& label) const { return entry_of(record(), label).totals; }

  RecordFolder folder;
  Recorder recorder{folder.path(), true, default_budget, 0};
};

TEST_F(Recording, SumsCallsByLabelWithinRegions) {
  recorder.pop_region(0);
  recorder.push_region("outer", 0);
  recorder.push_region("inner", 0);
  host_kernel("axpy", {100, 400});
  host_kernel("axpy", {1000, 21'000});
  recorder.pop_region(22'000);
  host_kernel("axpy", {23'000, 23'001});

  const Record read = record();
  const Entry inner = entry_of(read, "axpy");
  EXPECT_THAT(inner.regions, ElementsAre("outer", "inner"));
  EXPECT_THAT(read.entries.back().regions, ElementsAre("outer"));
  EXPECT_EQ(inner.timing, Timing::host);
  const Totals& sums = inner.totals;
  EXPECT_THAT((std::array{sums.calls, sums.ns}), ElementsAre(2, 20'300));
  EXPECT_EQ(sums.squared_ns, 300.0 * 300 + 20'000.0 * 20'000);
  EXPECT_EQ(sums.gap_ns, 700U);
  EXPECT_EQ(read.header.busy_ns, 20'301U);
  EXPECT_EQ(totals("inner").host_ns, 22'000U);
}

TEST_F(Recording, KeepsEachThreadsRegionsApart) {
  recorder.push_region("main", 0);
  std::thread([&] { host_kernel("worker"); }).join();
  EXPECT_TRUE(entry_of(record(), "worker").regions.empty());
}

TEST_F(Recording, CountsNestedKernelsOnceAndRecoversFromCallsThatThrew) {
  const std::uint64_t outer = begin("outer", "Serial", 0);
  host_kernel("inner", {10, 40});
  begin("threw", "Serial", 50);
  recorder.end_kernel(outer, 100);
  recorder.begin_copy(copy("Host"), 100);
  host_kernel("next", {200, 205});
  host_kernel("Kokkos::Sort", {205, 206});
  EXPECT_EQ(totals("outer").ns, 70U);
  EXPECT_EQ(totals("threw").timed_calls, 0U);
  EXPECT_EQ(totals("next").ns, 5U);
  EXPECT_EQ(totals("Kokkos::Sort").calls, 1U);
}

TEST_F(Recording, BoundsLabelsTheirLengthAndTheDepthOfRegions) {
  const std::string long_label(5000, 'x');
  host_kernel(long_label + "a");
  host_kernel(long_label + "b");
  for (int depth = 0; depth < 100; ++depth) recorder.push_region("recursion", 0);
  for (int depth = 0; depth < 99; ++depth) recorder.pop_region(0);
  for (std::uint32_t step = 0; step < 2 * max_entries; ++step) host_kernel(std::to_string(step));
  host_kernel("0");

  const Record read = record();
  EXPECT_EQ(read.entries[0].label.size(), max_label_bytes);
  EXPECT_NE(read.entries[0].label, read.entries[1].label);
  EXPECT_THAT(entry_of(read, "0").regions, ElementsAre("recursion"));
  EXPECT_EQ(entry_of(read, "0").totals.calls, 2U);
  ASSERT_EQ(read.entries.size(), max_entries + 1);
  EXPECT_TRUE(read.entries.back().overflow);
  EXPECT_EQ(read.entries.back().totals.calls, max_entries + 2 + max_region_depth);
}

TEST_F(Recording, RefusesARecordThatIsCutShortOrOfAnotherKind) {
  host_kernel("axpy");
  const std::string contents = contents_of(recorder.ledger().path());
  EXPECT_THROW(parse_record(contents.substr(0, sizeof(RecordHeader) + 9)), std::runtime_error);
  EXPECT_THROW(parse_record("x" + contents), std::runtime_error);
}

TEST_F(Recording, GivesADeclarationToTheNextKernelOnly) {
  recorder.mark_event("memstrata: bytes=1.5e3, flops=20");
  host_kernel("Kokkos::View::initialization [x]");
  host_kernel("axpy");
  for (const char* text : {"memstrata: bytes=-1", "memstrata: bytes=nan", "memstrata: bytes=1 MB",
                           "memstrata: bytes=", "memstrata: bytes=1,5", "memstrata:", "other"}) {
    recorder.mark_event(text);
  }
  host_kernel("axpy");
  EXPECT_EQ(totals("axpy").declared_bytes, 1500);
  EXPECT_EQ(totals("axpy").declared_flops, 20);
  EXPECT_EQ(totals("axpy").calls_with_bytes, 1U);
  EXPECT_EQ(record().header.bad_declarations, 6U);
  EXPECT_STREQ(record().header.first_bad_declaration.data(), "memstrata: bytes=-1");
}

TEST_F(Recording, KeepsThePeakOfEachSpace) {
  recorder.deallocate("Cuda", 64);
  recorder.allocate("Cuda", "small", 100);
  recorder.allocate("Host", "mirror", 7);
  recorder.allocate("Cuda", "large", 200);
  recorder.deallocate("Cuda", 200);
  recorder.allocate("Cuda", "later", 150);
  const auto spaces = record().header.spaces;
  EXPECT_EQ(spaces[0].peak_bytes, 300U);
  EXPECT_STREQ(spaces[0].largest_label.data(), "large");
  EXPECT_EQ(spaces[1].peak_bytes, 7U);
}

TEST_F(Recording, TimesACallByAllItsKernelsWheneverTheyAreReported) {
  gpu_kernel("scan", {1, 2, 3});
  gpu_kernel("axpy", {4});
  complete({OperationKind::kernel, 4, {900, 1000}});
  complete({OperationKind::kernel, 1, {100, 200}});
  complete({OperationKind::kernel, 2, {250, 300}});
  EXPECT_EQ(totals("scan").timed_calls, 0U);
  complete({OperationKind::copy, 3, {300, 310}});
  EXPECT_EQ(entry_of(record(), "scan").timing, Timing::traced);
  EXPECT_EQ(totals("scan").timed_calls, 1U);
  EXPECT_EQ(totals("scan").ns, 150U);
  EXPECT_EQ(totals("scan").gap_ns, 150U);
  EXPECT_EQ(totals("axpy").gap_ns, 590U);
  EXPECT_EQ(record().header.busy_ns, 260U);
}

TEST_F(Recording, StopsWaitingForALaunchThatStartedNothing) {
  gpu_kernel("axpy", {1, 2});
  gpu_kernel("cut off", {3});
  complete({OperationKind::kernel, 1, {100, 200}});
  complete({OperationKind::kernel, 3, {0, 0}});
  for (std::uint32_t later = 0; later < GpuCalls::max_launches; ++later) {
    recorder.gpu_calls().ignore(10 + later);
  }
  complete({OperationKind::copy, 10, {300, 400}});
  EXPECT_EQ(totals("axpy").ns, 100U);
  EXPECT_EQ(totals("cut off").timed_calls, 0U);
  EXPECT_EQ(record().header.lost_gpu_records, 1U);
  EXPECT_EQ(record().header.busy_ns, 100U);
}

TEST_F(Recording, GivesWorkOutsideKokkosItsOwnEntries) {
  recorder.push_region("spmv", 0);
  recorder.launch({1, "csrmv"}, 1);
  recorder.launch({2}, 1);
  recorder.pop_region(2);
  complete({OperationKind::kernel, 1, {100, 200}, "csrmv"});
  complete({OperationKind::kernel, 2, {200, 230}, "graph node"});
  complete({OperationKind::copy, 2, {230, 240}, "", 8, "Host", "Cuda", true});
  for (const char* label : {"csrmv", "graph node", "cudaMemcpy"}) {
    EXPECT_THAT(entry_of(record(), label).regions, ElementsAre("spmv"));
    EXPECT_EQ(totals(label).calls, 1U);
  }
  EXPECT_EQ(entry_of(record(), "csrmv").kind, EntryKind::foreign_kernel);
  EXPECT_EQ(totals("cudaMemcpy").pageable_copies, 1U);
  EXPECT_EQ(record().header.busy_ns, 140U);
}

TEST_F(Recording, CountsACopysOwnKernelAsTheCopy) {
  recorder.begin_copy(copy("Cuda"), 0);
  gpu_kernel("Kokkos::ViewCopy-2D", {1, 2});
  recorder.end_copy(5);
  complete({OperationKind::kernel, 1, {10, 30}});
  complete({.kind = OperationKind::copy, .correlation = 2, .interval = {30, 35}, .pageable = true});
  ASSERT_EQ(record().entries.size(), 1U);
  const Totals sums = totals("to");
  EXPECT_THAT(
      (std::array{sums.calls, sums.ns, sums.copied_bytes, sums.small_copies, sums.pageable_copies}),
      ElementsAre(1, 25, 1000, 1, 1));
}

TEST_F(Recording, TimesAPageableCopyWithItsStagingButNotItsWait) {
  gpu_kernel("earlier", {1});
  recorder.begin_copy(copy("Cuda"), 10);
  recorder.launch({2}, 10);
  recorder.gpu_calls().returned(2, 700);
  recorder.end_copy(700);
  complete({OperationKind::kernel, 1, {5, 500}});
  complete(
      {.kind = OperationKind::copy, .correlation = 2, .interval = {600, 650}, .pageable = true});
  EXPECT_EQ(totals("to").ns, 200U);
}

TEST_F(Recording, DoesNotCallAFillPageableForItsFunctor) {
  recorder.begin_copy({{"Cuda", "to", &folder}, {"Host", "(none)", &recorder}, 8}, 0);
  gpu_kernel("Kokkos::ViewFill-1D", {1});
  recorder.end_copy(5);
  complete({.kind = OperationKind::copy, .correlation = 1, .interval = {6, 7}, .pageable = true});
  EXPECT_EQ(entry_of(record(), "to").source_label, "Scalar");
  EXPECT_EQ(totals("to").pageable_copies, 0U);
}

TEST_F(Recording, SamplesANewLabelAfterASetUpOfManyShapesHasUsedTheBudget) {
  std::uint32_t correlation = 0;
  std::uint64_t now_ns = 1;
  const auto is_sampled = [&](std::string_view label, std::uint64_t function) {
    const std::uint64_t id = begin(label, "Cuda", now_ns);
    const bool chosen = recorder.launch({++correlation, "cuda", function, 128, true}, now_ns);
    const Interval cost{now_ns, now_ns + (chosen ? 1'000'000 : 0)};
    if (chosen) recorder.gpu_calls().sampled(correlation, cost, {cost.end_ns, cost.end_ns});
    now_ns = cost.end_ns + 1;
    recorder.end_kernel(id, now_ns);
    return chosen;
  };
  for (std::uint64_t shape = 1; shape <= 200; ++shape) {
    is_sampled("set-up " + std::to_string(shape % 10), shape);
  }
  EXPECT_FALSE(is_sampled("set-up 1", 201));
  std::vector<bool> chosen(5);
  for (auto&& launch : chosen) launch = is_sampled("force", 202);
  EXPECT_EQ(chosen, (std::vector<bool>{true, false, true, false, false}));
}

TEST_F(Recording, SamplesBothPassesOfAScan) {
  const std::uint64_t id = begin("scan", "Cuda", 1);
  for (const std::uint32_t pass : {1U, 2U}) {
    EXPECT_TRUE(recorder.launch({pass, "cuda", 1, 128, true}, 1));
    recorder.gpu_calls().sampled(pass, {1, 2}, {3, 4});
    complete({.correlation = pass, .interval = {1000UL * pass, 1100UL * pass}, .threads = 128});
  }
  recorder.end_kernel(id, 5);
  recorder.gpu_calls().counted(1, Counts{.dram_read_bytes = 8});
  EXPECT_EQ(totals("scan").extrapolated_ns, 200U);
  recorder.gpu_calls().counted(2, Counts{.dram_read_bytes = 8, .dram_write_bytes = 8});
  EXPECT_EQ(totals("scan").extrapolated_ns, 0U);
  EXPECT_EQ(totals("scan").counts.dram_read_bytes, 16);
  EXPECT_EQ(totals("scan").counts.dram_write_bytes, 8);
}

TEST_F(Recording, LeavesTheWaitForTheGpuOutOfAHostCopy) {
  recorder.begin_copy(copy("Host"), 0);
  recorder.begin_fence(0);
  recorder.end_fence(900);
  recorder.end_copy(1000);
  EXPECT_EQ(totals("to").ns, 100U);
}

TEST_F(Recording, FencesACopyOnAGpuThatIsNotTraced) {
  recorder.begin_copy(copy("HIP"), 0);
  EXPECT_TRUE(recorder.copy_needs_fence());
  recorder.end_copy(50);
  EXPECT_EQ(entry_of(record(), "to").timing, Timing::fenced);
  EXPECT_EQ(totals("to").pageable_copies, 1U);
  EXPECT_EQ(execution_space(3U << 24U | 5U), "HIP");
}

TEST_F(Recording, ComparesFewCopiesAndLeavesThatOutOfTheirTime) {
  std::vector<std::uint64_t> compared;
  for (std::uint64_t call = 1; call <= 30; ++call) {
    const std::uint64_t start_ns = 100 * call;
    std::uint64_t now_ns = start_ns;
    if (recorder.begin_copy(copy("Host"), start_ns) > 0) {
      compared.push_back(call);
      now_ns += 50;
      recorder.compared(call != 3, {start_ns, now_ns});
    }
    recorder.end_copy(now_ns + 10);
  }
  EXPECT_THAT(compared, ElementsAre(2, 3, 6, 11, 22));
  EXPECT_EQ(totals("to").needless_copies, 4U);
  EXPECT_EQ(totals("to").ns, 300U);
  EXPECT_EQ(record().header.sampling_ns, 250U);
}

TEST(CopyComparison, FindsOneChangedByteAndSurvivesAShortSide) {
  std::vector<char> from(3'000'000, 1);
  const std::vector<char> to = from;
  DeepCopy copy{{"Host", "to", to.data()}, {"Host", "from", from.data()}, to.size()};
  EXPECT_EQ(sides_are_equal(copy, nullptr, UINT64_MAX), true);
  EXPECT_EQ(sides_are_equal(copy, nullptr, 0), std::nullopt);
  from.back() = 2;
  EXPECT_EQ(sides_are_equal(copy, nullptr, UINT64_MAX), false);
  void* unreadable = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  copy.to.data = unreadable;
  EXPECT_EQ(sides_are_equal(copy, nullptr, UINT64_MAX), std::nullopt);
  munmap(unreadable, 1);
}

TEST(Timeline, AgreesWithACountOfEveryNanosecondInAnyOrder) {
  std::minstd_rand random;
  for (int trial = 0; trial < 50; ++trial) {
    Timeline timeline(0);
    std::array<std::uint64_t, 20> gaps{};
    std::array<std::uint64_t, 20> expected_gaps{};
    std::array<bool, 300> busy{};
    std::array<std::size_t, 300> first_to_start{};
    std::uint64_t busy_ns = 0;
    for (std::size_t interval = 0; interval < gaps.size(); ++interval) {
      const std::uint64_t start = random() % 250;
      const std::uint64_t end = start + 1 + random() % 30;
      busy_ns += timeline.add({start, end}, gaps[interval]);
      if (!busy[start]) first_to_start[start] = interval;
      std::fill(&busy[start], &busy[end], true);
    }
    std::uint64_t idle_ns = 0;
    for (std::size_t ns = 0; ns < busy.size(); ++ns) {
      if (busy[ns]) expected_gaps[first_to_start[ns]] += idle_ns;
      idle_ns = busy[ns] ? 0 : idle_ns + 1;
    }
    EXPECT_EQ(busy_ns, static_cast<std::uint64_t>(std::ranges::count(busy, true)));
    EXPECT_EQ(gaps, expected_gaps);
  }
}

}  // namespace
}  // namespace memstrata::profile
