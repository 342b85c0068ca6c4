// Loads the library into a real Kokkos program.

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/bench/profile/tool/records.hpp"

namespace memstrata::profile {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::uint64_t array_bytes = 800'000;

class Library : public testing::Test {
 protected:
  // Runs a shell's command, and returns its wait status.
  int run(const std::string& command) {
    const std::string output = folder.path() + "/output";
    // NOLINTNEXTLINE(bugprone-command-processor)
    const int status = std::system((command + " >'" + output + "' 2>&1").c_str());
    printed = contents_of(output);
    return status;
  }

  int profile(const std::string& task, const std::string& settings = "") {
    return run("export OMP_PROC_BIND=false " KOKKOS_TOOLS_VARIABLE "=\"$TOOL\" " +
               std::string(folder_variable) + "='" + folder.path() + "' " + settings +
               "; exec \"$PROGRAM\" " + task);
  }

  Record only_record() const {
    const std::vector<Record> records = folder.records();
    EXPECT_EQ(records.size(), 1U);
    return records.at(0);
  }

  RecordFolder folder;
  std::string printed;
};

TEST_F(Library, LeavesOutputAndExitCodeAlone) {
  const int status = run("OMP_PROC_BIND=false \"$PROGRAM\" solve");
  const std::string unprofiled = printed;
  ASSERT_EQ(WEXITSTATUS(status), 7);
  ASSERT_THAT(unprofiled, HasSubstr("12\n"));
  for (const char* settings :
       {"", "MEMSTRATA_PROFILE_FOLDER=", "MEMSTRATA_PROFILE_FOLDER=/no/such"}) {
    EXPECT_EQ(profile("solve", settings), status) << settings;
    EXPECT_EQ(printed, unprofiled) << settings;
  }
  EXPECT_EQ(folder.records().size(), 1U);
}

TEST_F(Library, RecordsKernelsCopiesAndAllocations) {
  profile("solve", "PMI_RANK=3");
  const Record record = only_record();
  EXPECT_EQ(record.header.finalized, 1);
  EXPECT_THAT(record.header.launcher_variables.data(), HasSubstr("PMI_RANK=3\n"));

  const Entry step = entry_of(record, "step");
  EXPECT_THAT(step.regions, ElementsAre("solve"));
  EXPECT_EQ(step.totals.calls, 10U);
  EXPECT_EQ(step.totals.timed_calls, 10U);
  EXPECT_GT(step.totals.ns, 0U);
  EXPECT_EQ(step.totals.declared_bytes, 10 * 3 * array_bytes);
  EXPECT_EQ(step.timing == Timing::host, !MEMSTRATA_HAS_GPU_BACKEND);
  EXPECT_EQ(entry_of(record, "read").timing, Timing::host);
  EXPECT_EQ(entry_of(record, "sum").kind, EntryKind::parallel_reduce);
  EXPECT_EQ(entry_of(record, "field").source_label, "Scalar");
  for (const Entry& entry : record.entries) EXPECT_THAT(entry.label, Not(HasSubstr("ViewFill")));

  const Totals constant = entry_of(record, "source").totals;
  const Totals changing = entry_of(record, "saved").totals;
  EXPECT_EQ(constant.copied_bytes, 10 * array_bytes);
  EXPECT_EQ(constant.timed_calls, 10U);
  EXPECT_EQ(constant.pageable_copies, MEMSTRATA_HAS_GPU_BACKEND ? 10U : 0U);
  EXPECT_EQ(constant.needless_copies, constant.compared_copies);
  EXPECT_EQ(changing.needless_copies, 0U);
  if (step.timing != Timing::fenced) {
    EXPECT_GT(constant.compared_copies, 0U);
    EXPECT_GT(changing.compared_copies, 0U);
  }

  std::uint64_t peak_bytes = 0;
  for (const SpaceUse& space : record.header.spaces) peak_bytes += space.peak_bytes;
  EXPECT_GE(peak_bytes, 4 * array_bytes);
  EXPECT_LT(peak_bytes, 5 * array_bytes);
}

TEST_F(Library, KeepsWhatItCollectedWhenTheProgramIsKilled) {
  EXPECT_EQ(WTERMSIG(profile("kill")), SIGKILL);
  const Record record = only_record();
  EXPECT_EQ(record.header.finalized, 0);
  EXPECT_EQ(entry_of(record, "step").totals.calls, 10U);
}

TEST_F(Library, KeepsAllTimesWhenTheProgramExitsWithoutFinalizing) {
  const int status = run("\"$PROGRAM\" exit");
  EXPECT_EQ(profile("exit"), status);
  const Record record = only_record();
  EXPECT_EQ(record.header.finalized, 0);
  EXPECT_EQ(entry_of(record, "sum").totals.timed_calls, 1U);
}

TEST_F(Library, LosesNoEventOfConcurrentThreads) {
  EXPECT_EQ(WEXITSTATUS(profile("threads")), 7);
  const Record record = only_record();
  for (int label = 0; label < 500; ++label) {
    ASSERT_EQ(entry_of(record, std::to_string(label)).totals.calls, 16U);
  }
}

TEST_F(Library, KeepsWithinTheLimitOnTheSizeOfFiles) {
  // The limit is in blocks of 512 bytes, and leaves room for fewer than 500 entries.
  EXPECT_EQ(WEXITSTATUS(profile("threads", "; ulimit -f 200")), 7);
  const Record record = only_record();
  std::uint64_t regions = 0;
  for (const Entry& entry : record.entries) {
    regions += entry.kind == EntryKind::region ? entry.totals.calls : 0;
  }
  EXPECT_TRUE(record.entries.back().overflow);
  EXPECT_EQ(regions, 1 + 4 * 2000U);
}

TEST_F(Library, GivesAForkedChildItsOwnRecord) {
  EXPECT_EQ(WEXITSTATUS(profile("fork")), 7);
  const std::vector<Record> records = folder.records();
  ASSERT_EQ(records.size(), 2U);
  EXPECT_NE(records[0].header.pid, records[1].header.pid);
  EXPECT_EQ(entry_of(records[0], "parent").totals.calls, 1U);
  EXPECT_THROW(entry_of(records[0], "child"), std::runtime_error);
  ASSERT_EQ(records[1].entries.size(), 1U);
  EXPECT_EQ(records[1].entries[0].label, "child");
}

TEST_F(Library, ExportsOnlyKokkosHooksAndLinksNeitherKokkosNorCuda) {
  ASSERT_EQ(run("nm -D --defined-only \"$TOOL\""), 0);
  ASSERT_THAT(printed, HasSubstr("kokkosp_init_library"));
  std::istringstream symbols(printed);
  for (std::string line; std::getline(symbols, line);) EXPECT_THAT(line, HasSubstr(" kokkosp_"));
  ASSERT_EQ(run("readelf -d \"$TOOL\" | grep NEEDED"), 0);
  EXPECT_THAT(printed, Not(testing::ContainsRegex("kokkos|libcu|libnv|fmt|omp")));
}

#if TRACES_CUDA

TEST_F(Library, FencesKernelsWithoutCupti) {
  profile("solve", std::string(cupti_variable) + "=/no/such/libcupti.so");
  const Record record = only_record();
  EXPECT_THAT(record.header.no_tracing_reason.data(), HasSubstr("/no/such/libcupti.so"));
  EXPECT_EQ(entry_of(record, "step").timing, Timing::fenced);
  EXPECT_EQ(entry_of(record, "step").totals.timed_calls, 10U);
}

TEST_F(Library, TracesKernelsOutsideKokkosAndLeavesACaptureIntact) {
  ASSERT_EQ(profile("cuda"), 0) << printed;
  EXPECT_EQ(printed, "8\n");
  const Record record = only_record();
  const auto foreign = std::ranges::find(record.entries, EntryKind::foreign_kernel, &Entry::kind);
  ASSERT_NE(foreign, record.entries.end());
  EXPECT_THAT(foreign->label, HasSubstr("outside_kokkos"));
  EXPECT_THAT(foreign->regions, ElementsAre("library"));
  EXPECT_EQ(foreign->totals.calls, 8U);
  EXPECT_EQ(foreign->totals.timed_calls, 8U);
  EXPECT_EQ(std::ranges::count(record.entries, EntryKind::foreign_kernel, &Entry::kind), 1);
}

TEST_F(Library, CountsTheBytesOfKernelsOnAGpu) {
  ASSERT_EQ(profile("stream"), 0) << printed;
  const Record record = only_record();
  const Entry sizes = entry_of(record, "two sizes");
  ASSERT_EQ(sizes.timing, Timing::traced) << record.header.no_tracing_reason.data();
  EXPECT_EQ(sizes.totals.timed_calls, 200U);
  EXPECT_EQ(record.header.lost_gpu_records, 0U);
  if (record.header.no_counters_reason[0] != '\0') {
    GTEST_SKIP() << record.header.no_counters_reason.data();
  }
  const double elements = 100 * 1.25 * (1 << 27);
  EXPECT_NEAR(sizes.totals.counts.dram_read_bytes / elements, 16, 0.8);
  EXPECT_NEAR(sizes.totals.counts.dram_write_bytes / elements, 8, 0.4);
  EXPECT_NEAR(sizes.totals.counts.fp64_instructions / elements, 1, 0.05);
  // Each thread reads a sector of 32 bytes, and writes 8 bytes.
  const double threads = 200.0 * (1 << 23);
  EXPECT_NEAR(entry_of(record, "strided").totals.counts.l2_requested_bytes / threads, 40, 2);
}

#endif

}  // namespace
}  // namespace memstrata::profile
