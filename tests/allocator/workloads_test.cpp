#include <gmock/gmock.h>

#include "allocator/workloads/fill.hpp"
#include "allocator/workloads/leak.hpp"
#include "core/base/sizes.hpp"
#include "memstrata/host_heap.hpp"

namespace memstrata::alloc {
namespace {

enum class Flaw { none, short_blocks, never_frees, always_null };

template <Flaw flaw>
class TestedHostHeap {
 public:
  struct Allocator {
    Heap heap;
    void* malloc(std::int64_t bytes) const {
      if (flaw == Flaw::always_null) return nullptr;
      return heap.malloc(flaw == Flaw::short_blocks ? bytes - 16 : bytes);
    }
    void free(void* block, std::int64_t /*bytes*/) const {
      if (flaw != Flaw::never_frees) heap.free(block);
    }
  };
  static int lanes() { return 2; }

  // The odd bytes are room for the last of the short blocks.
  explicit TestedHostHeap(const Case& test) : heap_(test.heap_size + 4096) {}

  Allocator allocator() const { return {heap_.get()}; }
  void renew() const { heap_.clear(); }
  Problem leak() const { return describe_leak(heap_.census()); }

  template <class T>
  std::shared_ptr<T[]> array(std::int64_t count) const {
    return std::make_shared<T[]>(count);
  }
  void run(const char* /*label*/, std::int64_t count, const auto& function) const {
    for (std::int64_t i = 0; i < count; ++i) function(i);
  }
  double time(const char* label, std::int64_t count, const auto& function) const {
    run(label, count, function);
    return 1;
  }
  std::int64_t sum(const char* label, std::int64_t count, const auto& function) const {
    std::int64_t total = 0;
    run(label, count, [&](std::int64_t i) { total += function(i); });
    return total;
  }

 private:
  HostHeap heap_;
};

template <Flaw flaw>
std::unique_ptr<Workload> after_a_pass(Test test, std::int64_t size, std::int64_t threads) {
  auto workload = make_workload<TestedHostHeap<flaw>>(
      {.test = test, .size = size, .threads = threads, .heap_size = 4 * mib});
  workload->reset();
  workload->run();
  return workload;
}

template <Flaw flaw>
std::string verdict(Test test) {
  return after_a_pass<flaw>(test, 90, 1000)->verify().value_or("passed");
}

TEST(AllocWorkloads, TheCheckCatchesEveryFlaw) {
  using ::testing::HasSubstr;
  for (const auto test : {alloc::Test::alloc, alloc::Test::churn, alloc::Test::fill}) {
    EXPECT_EQ(verdict<Flaw::none>(test), "passed");
    EXPECT_THAT(verdict<Flaw::short_blocks>(test), HasSubstr("overlap"));
    EXPECT_THAT(verdict<Flaw::never_frees>(test), HasSubstr("not empty"));
    EXPECT_THAT(verdict<Flaw::always_null>(test), HasSubstr("no malloc"));
  }
}

TEST(AllocWorkloads, OnlySuccessfulOperationsCount) {
  const auto workload = after_a_pass<Flaw::none>(alloc::Test::alloc, 64 * kib, 100);
  ASSERT_EQ(workload->verify(), std::nullopt);
  const Counters counters = workload->counters({});
  EXPECT_EQ(counters.at("mallocs_per_second"), 63);
  EXPECT_EQ(counters.at("frees_per_second"), 63);
  EXPECT_DOUBLE_EQ(counters.at("null_fraction"), 0.37);
}

TEST(AllocWorkloads, HalfOfTheLanesChurn) {
  const auto workload = after_a_pass<Flaw::none>(alloc::Test::churn, 32, 10'000);
  ASSERT_EQ(workload->verify(), std::nullopt);
  EXPECT_NEAR(workload->counters({}).at("pairs_per_second"), 5000, 200);
}

}  // namespace
}  // namespace memstrata::alloc
