// Both faults of examples/profile/ are named. Its record is real, but its times are modelled.

#include <gmock/gmock.h>

#include <cstdlib>

#include "bench/profile/profile.hpp"
#include "bench/profile/records.hpp"

namespace memstrata::profile {
namespace {

constexpr std::uint64_t particles = 100'000;

Record record_of_example() {
  constexpr Log log{"example_test"};
  const Command command = {std::getenv("PARTICLES"), std::to_string(particles), "6"};
  const RecordFolder folder(std::filesystem::temp_directory_path());
  Environment environment = environment_with_tool(command, std::getenv("TOOL"), log);
  environment[folder_variable] = folder.path();
  environment[cupti_variable] = "none";
  const Captured run = run_captured(command, environment, false);
  EXPECT_TRUE(run.ending.succeeded()) << run.errors;
  return folder.read(log).at(0);
}

// Memory moves a byte in each nanosecond, and delivers all eight properties where one is read.
void model_times(Record& record) {
  RecordHeader& header = record.header;
  header.busy_ns = header.sampling_ns = 0;
  for (Entry& entry : record.entries) {
    Totals& totals = entry.totals;
    totals.ns = static_cast<std::uint64_t>(totals.declared_bytes) + 2 * totals.copied_bytes;
    if (entry.label == "weigh") totals.ns += 7 * sizeof(double) * particles * totals.calls;
    header.busy_ns += totals.ns;
  }
  header.end_ns = header.start_ns + header.busy_ns;
  header.host_threads = 1;
  header.cpus = {1};
}

TEST(Example, HasItsTwoFaultsNamedAndNoOther) {
  using testing::AllOf;
  using testing::HasSubstr;
  Record record = record_of_example();
  model_times(record);
  const judge::Limits host{.threads = 1, .levels = {{"l2", 3e6, 10e9}, {"dram", 0, 1e9}}};
  EXPECT_THAT(
      make_profile(record, {}, {.devices = {host}}).findings,
      testing::ElementsAre(AllOf(HasSubstr("\"step/weigh\" reaches 30%"), HasSubstr("strided")),
                           AllOf(HasSubstr("\"step/stiffness <- "), HasSubstr("looks needless")),
                           HasSubstr("near the limit of memory, above all \"step/move\"")));
}

}  // namespace
}  // namespace memstrata::profile
