#include <gmock/gmock.h>

#include "allocator/workloads/own_heap.hpp"
#include "allocator/workloads/workloads.hpp"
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
      return heap.malloc(flaw == Flaw::short_blocks && bytes > 16 ? bytes - 16 : bytes);
    }
    void free(void* block, std::int64_t /*bytes*/) const {
      if (flaw != Flaw::never_frees) heap.free(block);
    }
  };
  static int lanes() { return 2; }

  // The odd bytes are room for the last of the short blocks.
  explicit TestedHostHeap(const AllocConfig& test) : heap_(test.heap_size + 4096) {}

  Allocator allocator() const { return {heap_.get()}; }
  void renew() const { heap_.clear(); }
  static double creation_seconds() { return 1; }
  Problem leak() const { return describe_leak(heap_.census()); }

  template <class T>
  std::shared_ptr<T[]> array(std::int64_t count) const {
    return std::make_shared<T[]>(count);
  }
  template <class T>
  std::shared_ptr<T[]> upload(std::span<const T> values) const {
    auto copy = array<T>(std::ssize(values));
    std::ranges::copy(values, copy.get());
    return copy;
  }
  static double scan(const std::int64_t* from, std::int64_t* to, std::int64_t count) {
    std::exclusive_scan(from, from + count, to, std::int64_t{0});
    return 1;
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

template <Flaw flaw = Flaw::none>
std::unique_ptr<Workload> after_a_pass(AllocConfig test) {
  if (test.heap_size == 0) test.heap_size = 4 * mib;
  auto workload = make_workload<TestedHostHeap<flaw>>(test);
  workload->reset();
  workload->run();
  return workload;
}

template <Flaw flaw>
std::string verdict(const AllocConfig& test) {
  return after_a_pass<flaw>(test)->verify().value_or("passed");
}

Counters figures(const AllocConfig& test) {
  const auto workload = after_a_pass(test);
  EXPECT_EQ(workload->verify(), std::nullopt);
  return workload->counters({});
}

// Each vertex has the next `degree` as its neighbours.
struct Band {
  Band(std::uint32_t vertices, std::uint32_t degree) {
    for (std::uint32_t v = 0; v <= vertices; ++v) offsets.push_back(v * degree);
    for (std::uint32_t n = 0; n < vertices * degree; ++n)
      neighbours.push_back(n / degree + n % degree);
  }
  std::vector<std::uint32_t> offsets;
  std::vector<std::uint32_t> neighbours;
};

TEST(AllocWorkloads, TheCheckCatchesEveryFlaw) {
  using ::testing::HasSubstr;
  using Kind = alloc::Test;
  const Band graph(1000, 16);
  std::vector<AllocConfig> cases = {
      {.shuffled = true},
      {.one_lane = true},
      {.test = Kind::drift, .steps = 2, .fill_percent = 20, .keep_percent = 30},
      {.test = Kind::graph, .offsets = graph.offsets, .neighbours = graph.neighbours},
      {.test = Kind::graph,
       .offsets = graph.offsets,
       .neighbours = graph.neighbours,
       .by_edge = true}};
  for (const Kind test : {Kind::alloc, Kind::churn, Kind::fill, Kind::write, Kind::work}) {
    cases.push_back({.test = test});
  }
  for (AllocConfig test : cases) {
    SCOPED_TRACE(static_cast<int>(test.test));
    test.size = 90;
    test.threads = 1000;
    EXPECT_EQ(verdict<Flaw::none>(test), "passed");
    EXPECT_THAT(verdict<Flaw::short_blocks>(test), HasSubstr("overlap"));
    EXPECT_THAT(verdict<Flaw::never_frees>(test), HasSubstr("not empty"));
    EXPECT_THAT(verdict<Flaw::always_null>(test), HasSubstr("no malloc"));
  }
}

TEST(AllocWorkloads, DriftLeavesThreeQuartersOfOurHeapUsable) {
  AllocConfig test{.test = alloc::Test::drift,
                   .size = 32,
                   .threads = 7,
                   .steps = 7,
                   .fill_percent = 10,
                   .keep_percent = 1};
  Counters counters = figures(test);
  EXPECT_NEAR(counters.at("live_share"), 0.007, 0.003);
  EXPECT_GT(counters.at("usable_share"), 0.75);

  test.keep_percent = 0;
  counters = figures(test);
  EXPECT_EQ(counters.at("usable_share"), 63.0 / 64);
  EXPECT_NEAR(counters.at("largest_block_bytes"), 63 * 65536, 5000);
}

// Every kernel takes a second here.
TEST(AllocWorkloads, GeneratingTakesTwoKernelsInAHeapAndThreeWithAnArray) {
  const Counters work = figures({.test = alloc::Test::work, .size = 16, .threads = 600});
  EXPECT_EQ(work.at("heap_bytes_per_second"), 16 * 300);
  EXPECT_EQ(work.at("array_bytes_per_second"), 16 * 200);
  const Counters write = figures({.test = alloc::Test::write, .size = 20, .threads = 600});
  EXPECT_EQ(write.at("heap_bytes_per_second"), 20 * 600);
  EXPECT_EQ(write.at("heap_over_array"), 1);
}

// A list of 4 fills its block, so a vertex moves at its first gain, as 1 - 0.75^4 of them do.
TEST(AllocWorkloads, AGraphsListsMoveWhenTheyGrowAndWhenTheyShrink) {
  const Band graph(10'000, 4);
  const Counters counters = figures({.test = alloc::Test::graph,
                                     .threads = 10'000,
                                     .offsets = graph.offsets,
                                     .neighbours = graph.neighbours});
  const double blocks_of_a_vertex = counters.at("pairs_per_second") * 20 / 10'000;
  EXPECT_GT(blocks_of_a_vertex, 1 + 2 * 0.68);
  EXPECT_LT(blocks_of_a_vertex, 1 + 2 * (0.68 + 0.15));
  EXPECT_EQ(counters.at("null_fraction"), 0);
}

// A list of 17 has had blocks for 4, 8, 16 and 32 neighbours, and a pass has two timed kernels.
TEST(AllocWorkloads, AListThatGrowsByEdgesDoubles) {
  const Band graph(100, 17);
  const Counters counters = figures({.test = alloc::Test::graph,
                                     .threads = 100,
                                     .offsets = graph.offsets,
                                     .neighbours = graph.neighbours,
                                     .by_edge = true});
  EXPECT_EQ(counters.at("pairs_per_second"), 100 * 4 / 2);
  EXPECT_EQ(counters.at("edges_per_second"), 100 * 17);
  EXPECT_EQ(counters.at("null_fraction"), 0);
}

TEST(AllocWorkloads, OnlySuccessfulOperationsCount) {
  const auto workload = after_a_pass<Flaw::none>({.size = 64 * kib, .threads = 100});
  ASSERT_EQ(workload->verify(), std::nullopt);
  const Counters counters = workload->counters({});
  EXPECT_EQ(counters.at("mallocs_per_second"), 63);
  EXPECT_EQ(counters.at("frees_per_second"), 63);
  EXPECT_DOUBLE_EQ(counters.at("null_fraction"), 0.37);
}

TEST(AllocWorkloads, HalfOfTheLanesChurn) {
  const auto workload =
      after_a_pass<Flaw::none>({.test = alloc::Test::churn, .size = 32, .threads = 10'000});
  ASSERT_EQ(workload->verify(), std::nullopt);
  EXPECT_NEAR(workload->counters({}).at("pairs_per_second"), 5000, 200);
}

}  // namespace
}  // namespace memstrata::alloc
