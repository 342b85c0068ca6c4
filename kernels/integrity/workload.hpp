#pragma once

#include <memory>

#include "core/family/workload.hpp"
#include "kernels/integrity/patterns.hpp"

namespace memstrata::integrity {

struct TestParameters {
  TestPattern pattern;
  std::uint64_t seed = 0;
  std::int64_t passes = 0;  // This and the next have their meaning in PatternOptions.
  double wait_seconds = 0;
  std::int64_t capacity_bytes = 0;  // The part has this much memory in all.
  double allocation_seconds = 0;
};

// Runs a pattern once for each `run`, with new random data each time. What it finds adds up until
// the next `reset`.
class MemoryTest final : public Workload {
 public:
  // Throws if the memory's check misses an error that is planted to prove it.
  MemoryTest(std::unique_ptr<TestedMemory> memory, const TestParameters& parameters);

  void reset() override;
  void run() override;
  Work work() const override;
  Problem verify() override;
  Counters counters(const Timing& timing) const override;
  std::string details() const override;

 private:
  std::unique_ptr<TestedMemory> memory_;
  TestParameters parameters_;
  std::optional<Tester> tester_;
  std::int64_t runs_ = 0;
  std::int64_t words_of_last_run_ = 0;
};

}  // namespace memstrata::integrity
