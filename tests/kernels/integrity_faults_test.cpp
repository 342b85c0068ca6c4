// Runs Integrity's patterns on a simulated memory with faults. With FAULT_SEEDS=100, the first test
// prints how many faults of each kind every pattern finds.

#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <set>

#include "bench/report/formats.hpp"
#include "kernels/integrity/workload.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/simulated_memory.hpp"

namespace memstrata::integrity {
namespace {

int seed_count() {
  const char* const chosen = std::getenv("FAULT_SEEDS");
  return chosen != nullptr ? std::stoi(chosen) : 10;
}

Evidence simulate(const TestPattern& pattern, SimulatedMemory& memory, int seed) {
  Tester tester(memory);
  pattern.run(tester, {.random = Random(seed, 1), .passes = 4, .wait_seconds = 2});
  return tester.evidence();
}

// Returns how many of the seeded defects each pattern finds, and prints that as a row. Every defect
// must be found by some pattern.
std::map<std::string_view, int> count_found(const char* name, Defect defect, int window = 1) {
  const bool is_of_a_cell =
      defect != Defect::stuck_address_line && defect != Defect::shorted_address_lines;
  std::map<std::string_view, int> found;
  std::set<int> found_by_any;
  std::cout << "| " << name << " |";
  for (const TestPattern& pattern : test_patterns) {
    for (int seed = 0; seed < seed_count(); ++seed) {
      SimulatedMemory memory(defect, seed, window);
      const Evidence evidence = simulate(pattern, memory, seed);
      found[pattern.name] += evidence.wrong_words > 0 ? 1 : 0;
      if (evidence.wrong_words > 0) found_by_any.insert(seed);
      EXPECT_EQ(memory.cached_reads(), 0) << pattern.name;
      // A block move carries an error away from its cell.
      if (!is_of_a_cell || pattern.run == block_move) continue;
      for (const WrongWord& wrong : evidence.listed) {
        EXPECT_EQ(wrong.first_read.index, memory.victim()) << pattern.name;
      }
    }
    std::cout << ' ' << found[pattern.name] << " |";
  }
  std::cout << '\n';
  EXPECT_EQ(found_by_any.size(), seed_count()) << name;
  return found;
}

// These patterns must find a defect wherever it lies, by the theory of march tests.
TEST(SimulatedFaults, EachKindIsAlwaysFoundByThePatternsMeantForIt) {
  const auto expect = [](const std::map<std::string_view, int>& found,
                         std::initializer_list<const char*> patterns) {
    for (const char* pattern : patterns) EXPECT_EQ(found.at(pattern), seed_count()) << pattern;
  };
  const auto marches = {"ones_and_zeros", "walking_8bit", "random_word", "random_data"};
  const auto by_address = {"address_walk", "own_address", "random_data", "stress"};
  expect(count_found("Stuck bit", Defect::stuck_bit),
         {"own_address", "ones_and_zeros", "walking_32bit", "retention", "stress"});
  expect(count_found("Failed transition", Defect::failed_transition), marches);
  // Bridged bits show only where they differ, which they never do in a solid word.
  EXPECT_EQ(count_found("Bridged bits", Defect::bridged_bits).at("ones_and_zeros"), 0);
  expect(count_found("Stuck address line", Defect::stuck_address_line), by_address);
  expect(count_found("Shorted address lines", Defect::shorted_address_lines), by_address);
  expect(count_found("Coupled cells", Defect::coupled_cells), marches);

  // A parallel march loses that guarantee for cells that are in flight together.
  const auto together =
      count_found("Coupled, together", Defect::coupled_cells, SimulatedMemory::size);
  EXPECT_LT(together.at("ones_and_zeros"), seed_count());

  for (const auto& [pattern, found] : count_found("Decay", Defect::decay)) {
    EXPECT_EQ(found, pattern == "retention" ? seed_count() : 0) << pattern;
  }
}

TEST(SimulatedFaults, ASoundMemoryPasses) {
  for (const TestPattern& pattern : test_patterns) {
    SimulatedMemory memory(Defect::none, 0);
    EXPECT_EQ(simulate(pattern, memory, 0).wrong_words, 0) << pattern.name;
  }
}

TEST(SimulatedFaults, ASecondReadTellsAMisreadWordFromABadCell) {
  SimulatedMemory memory(Defect::misread, 0);
  const Evidence evidence = simulate(test_patterns[2], memory, 0);
  ASSERT_EQ(evidence.wrong_words, 1);
  EXPECT_EQ(evidence.listed[0].second_read, evidence.listed[0].first_read.expected);
}

TEST(SimulatedFaults, AFailedRowHoldsTheEvidence) {
  auto memory = std::make_unique<SimulatedMemory>(Defect::stuck_bit, 3);
  const std::int64_t offset = 8 * memory->victim();
  const int bit = std::countr_zero(memory->victim_bit());
  MemoryTest test(std::move(memory), {.pattern = test_patterns[2], .capacity_bytes = 32 * kib});
  test.run();
  EXPECT_EQ(test.work().bytes, 12 * 8 * kib);

  const auto cases = testing::plan({"Integrity", "ones_and_zeros"}, testing::gpu_machine());
  const Outcome outcome{.status = Status::failed,
                        .message = test.verify().value(),
                        .counters = test.counters({}),
                        .details = test.details()};
  EXPECT_THAT(outcome.message, ::testing::HasSubstr("wrong words: 3; the first, at offset 0x"));
  EXPECT_THAT(outcome.message,
              ::testing::HasSubstr("wrong bits: " + std::to_string(bit) + " (3x);"));
  const Json row =
      Json::parse(to_json({}, rows_of(cases.at(0), {outcome}, 0), "")).at("benchmarks").at(0);
  EXPECT_EQ(row.at("verified"), 0);
  EXPECT_EQ(row.at("tested_fraction"), 0.25);
  EXPECT_EQ(row.at("wrong_words"), 3);
  EXPECT_EQ(row.at("second_reads_agreeing"), 3);
  std::vector<int> counts(64);
  counts.at(bit) = 3;
  EXPECT_EQ(row.at("wrong_bit_counts"), counts);
  const Json& first = row.at("first_wrong_words").at(0);
  const auto word = [&first](const char* key) {
    return std::stoull(first.at(key).get<std::string>(), nullptr, 16);
  };
  EXPECT_EQ(first.at("offset"), offset);
  EXPECT_EQ(word("address"), 0x7f0000000000 + offset);
  EXPECT_EQ(word("expected") ^ word("actual"), Word{1} << bit);
  EXPECT_EQ(word("second_read"), word("actual"));
}

}  // namespace
}  // namespace memstrata::integrity
