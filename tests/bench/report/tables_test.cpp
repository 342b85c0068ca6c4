#include <gmock/gmock.h>

#include "bench/report/formats.hpp"
#include "core/base/console.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"

namespace memstrata {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class GridTest : public ::testing::Test {
 protected:
  std::string table(const std::string& view) {
    std::vector<Row> rows;
    const std::vector<double> seconds = {1e-3, 8e-3, 2e-3, 4e-3};
    rows.reserve(seconds.size());
    for (std::size_t c = 0; c < seconds.size(); ++c) {
      rows.push_back({.source = &cases[c],
                      .seconds = seconds[c],
                      .counters = {{"seconds_per_pass", seconds[c]},
                                   {"bytes_per_second", 1e6 / seconds[c]},
                                   {"host_seconds", 1e-6}}});
    }
    rows.push_back({.source = &cases[4], .status = Status::failed, .message = "wrong"});
    return to_tables(rows, machine, {.grid_choices = {{"--view", view}}});
  }

  Machine machine = testing::gpu_machine();
  std::vector<Case> cases =
      testing::plan({"MemoryType", "zero_copy,pinned,managed", "4KiB,1MiB"}, machine);
};

TEST_F(GridTest, MarksTheWinnerOfEachSizeAndNamesFailures) {
  EXPECT_THAT(table("time"),
              ContainsRegex("zero_copy +\\*1.000 +8.000\n +pinned +2.000 +\\*4.000"));
  EXPECT_THAT(table("time"), HasSubstr("type:managed/size:4096/workload:matmul: FAILED: wrong"));
}

TEST_F(GridTest, ShowsBandwidthOrPhases) {
  EXPECT_THAT(table("bandwidth"), ContainsRegex("pinned +0.5000 +\\*0.2500"));
  EXPECT_THAT(table("phases"), HasSubstr("1.000 us"));
}

TEST(Table, GivesTheClockOfAThrottledCase) {
  const Row row{.counters = {{"throttled", 1}, {"running_clock_hz", 1.234e9}}};
  EXPECT_EQ(note(row, false), "throttled to 1234 MHz");
}

TEST(Table, ShowsTheFigureInItsOwnUnitBesideAnyColumns) {
  const auto table = [](const Figure& figure) {
    const Family family{.name = "Own", .figure = figure, .columns = {{"more", "more"}}};
    const Case planned{.family = &family};
    const Row row{.source = &planned, .counters = {{figure.counter, 7e12}, {"more", 1}}};
    return to_tables({row}, testing::cpu_machine(), {});
  };
  EXPECT_THAT(table({"items_per_second", "T points/s", 1e-12}),
              ContainsRegex("T points/s\n.* 7.000"));
  EXPECT_THAT(table({"flops_per_second", "TFLOP/s", 1e-12}), ContainsRegex("TFLOP/s.*\n.* 7.000"));
}

std::string stream_table(const Counters& counters) {
  const std::vector<Case> cases = testing::plan({"Stream", "copy"}, testing::gpu_machine());
  return to_tables({{.source = cases.data(), .counters = counters}}, testing::gpu_machine(), {});
}

TEST(Table, LeavesOutARateThatRepeatsAnother) {
  EXPECT_THAT(stream_table({{"bytes_per_second", 2e9}, {"dram_bytes_per_second", 2e9}}),
              ::testing::Not(HasSubstr("DRAM")));
  EXPECT_THAT(stream_table({{"bytes_per_second", 2e9}, {"dram_bytes_per_second", 1e9}}),
              ContainsRegex("DRAM GB/s\n.* 2.000 +1.000\n"));
}

TEST(Table, ExplainsSingleLetters) {
  EXPECT_THAT(stream_table({}), HasSubstr("\n  S = scalar type: 1 float, 2 double\n"));
}

// Each case has a value of its own in every column, and the longest notes.
TEST(Table, FitsTheConsoleForEveryFamilyAndLosesNoValue) {
  for (const Machine& machine : {testing::gpu_machine(), testing::cpu_machine()}) {
    std::map<const Family*, std::vector<Row>> by_family;
    const std::vector<Case> cases = testing::plan({"--suite=full"}, machine);
    for (const Case& planned : cases) {
      Row row{.source = &planned, .statistic = "mean", .repetitions = 2};
      std::vector<std::string> counters = {"seconds_per_pass",
                                           "dram_bytes_per_second",
                                           "watts",
                                           "kernel_bytes_per_second",
                                           "peak_fraction",
                                           "flops_per_second",
                                           "joules",
                                           "narrow_vectors",
                                           "disturbed",
                                           "shrunk_into_cache",
                                           planned.family->figure.counter};
      for (const Column& column : planned.family->columns) counters.push_back(column.counter);
      for (const std::string& counter : counters) {
        row.counters[counter] = 1.5 + static_cast<double>(row.counters.size());
      }
      row.counters["joules"] = 7654;
      if (by_family[planned.family].size() < 40) by_family[planned.family].push_back(row);
    }
    for (const auto& [family, rows] : by_family) {
      const std::string table = family_table(rows, "", false);
      EXPECT_TRUE(fits_console(table)) << table;
      EXPECT_THAT(table, HasSubstr("disturbed by other work"));
      std::size_t shown = 0;
      for (auto at = table.find(" 7654"); at != std::string::npos; at = table.find(" 7654", at + 1))
        ++shown;
      EXPECT_EQ(shown, rows.size()) << table;
    }
  }
}

}  // namespace
}  // namespace memstrata
