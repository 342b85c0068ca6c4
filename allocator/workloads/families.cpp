#include "allocator/families.hpp"

#include <algorithm>
#include <bit>

#include "allocator/workloads/create.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"

namespace memstrata::alloc {
namespace {

// In the order of HeapKind.
const std::vector<std::string> heaps = {"memstrata", "cuda", "kokkos"};

std::vector<Axis> axes(Test test) {
  std::vector<Axis> axes = {
      {.name = "size",
       .meaning = "of a block; mixed is 16 B to 4 KiB at random",
       .kind = Axis::Kind::bytes,
       .min = test == Test::fill ? 16 : 1,
       .max = 16 * mib,
       .words = {"mixed"},
       .defaults = {16, 32, 256, 1024, 4096, "mixed"}},
      {.name = "threads",
       .meaning = "that allocate at once",
       .max = std::int64_t{1} << 28,
       .default_rule = "2^20; 2^16 for CUDA's heap and on a CPU; fewer if the blocks need it"},
      {.name = "heap",
       .meaning = "ours, CUDA's malloc, or Kokkos::MemoryPool on the backend",
       .kind = Axis::Kind::word,
       .words = heaps,
       .defaults = {"memstrata"},
       .sweep = [](const Point&, const Machine& machine) {
         return std::vector<Value>{machine.gpu ? "memstrata" : "kokkos"};
       }}};
  if (test == Test::alloc) {
    axes.push_back({.name = "state",
                    .meaning = "a cold heap is new in every pass",
                    .kind = Axis::Kind::word,
                    .words = {"warm", "cold"},
                    .defaults = {"warm"}});
  }
  axes.push_back({.name = "heap_size",
                  .meaning = "the heap's memory",
                  .kind = Axis::Kind::bytes,
                  .min = mib,
                  .max = tib,
                  .default_rule = test == Test::fill
                                      ? "8 GiB or what fits; 32 MiB for the slower heaps"
                                      : "8 GiB or what fits; 1 GiB on a CPU"});
  return axes;
}

std::int64_t size_of(const Point& point) {
  return point.is("size", "mixed") ? 0 : point.number("size");
}

std::int64_t power_of_two_below(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(value, 1)));
}

void resolve(Test test, Point& point, const Machine& machine) {
  const bool gpu = machine.device.is_gpu;
  const bool slow_fill = test == Test::fill && !point.is("heap", "memstrata");
  const std::int64_t usual = slow_fill ? 32 * mib : gpu ? 8 * gib : gib;
  point.set_default("heap_size",
                    std::min(usual, power_of_two_below(default_budget(machine.device))));
  const std::int64_t size = point.is("size", "mixed") ? most_mixed : point.number("size");
  if (size > point.number("heap_size") / 4) {
    throw UsageError("a block's size is at most a quarter of heap_size");
  }
  const std::int64_t threads = slow_fill                          ? 1 << 12
                               : gpu && !point.is("heap", "cuda") ? 1 << 20
                                                                  : 1 << 16;
  // Half of the heap is live.
  point.set_default("threads",
                    std::min(threads, power_of_two_below(point.number("heap_size") / 2 / size)));
}

std::vector<Point> suite(Test test, Suite suite) {
  if (suite == Suite::health) return {};
  if (suite == Suite::quick) {
    if (test != Test::alloc) return {};
    return {{{"size", 32}, {"threads", 1 << 16}, {"heap", "memstrata"}, {"heap_size", 64 * mib}},
            {{"size", 32}, {"threads", 1 << 16}, {"heap", "kokkos"}, {"heap_size", 64 * mib}}};
  }
  if (suite == Suite::standard) {
    if (test == Test::fill) return {{{"size", "mixed"}}};
    return {{{"size", 32}}, {{"size", "mixed"}}};
  }
  std::vector<Point> points;
  for (const std::string& heap : heaps) {
    // CUDA's heap takes up to a second for a round.
    if (heap == "memstrata" || test == Test::alloc) {
      points.push_back({{"heap", heap}});
    } else {
      points.insert(points.end(),
                    {{{"heap", heap}, {"size", 32}}, {{"heap", heap}, {"size", "mixed"}}});
    }
  }
  if (test == Test::alloc) points.push_back({{"heap", "memstrata"}, {"state", "cold"}});
  return points;
}

std::unique_ptr<Workload> create(Test test, const Point& point, std::uint64_t seed) {
  const Case one{test,
                 point.choice<HeapKind>("heap", heaps),
                 size_of(point),
                 point.number("threads"),
                 point.number("heap_size"),
                 point.is("state", "cold"),
                 seed};
  if constexpr (has_native_cuda) {
    if (one.heap == HeapKind::memstrata) return create_on_device_heap(one);
    if (one.heap == HeapKind::cuda) return create_on_cuda_heap(one);
  }
  return create_on_kokkos_pool(one);
}

Family family(Test test, const std::string& name, const std::string& summary) {
  const std::vector<Column> rates = {{"mallocs_per_second", "M mallocs/s", 1e-6},
                                     {"frees_per_second", "M frees/s", 1e-6},
                                     {"pairs_per_second", "M pairs/s", 1e-6},
                                     {"null_fraction", "% null", 100, Column::Format::brief}};
  const std::vector<Column> shares = {
      {"utilization", "% used", 100, Column::Format::brief},
      {"utilization_after_churn", "after churn", 100, Column::Format::brief}};
  return {
      .name = name,
      .summary = summary,
      .axes = axes(test),
      .columns = test == Test::fill ? shares : rates,
      .figure = test == Test::fill ? "utilization" : "pairs_per_second",
      .native = [](const Point& point) { return !point.is("heap", "kokkos"); },
      .suite = [test](Suite which, const Machine&) { return suite(test, which); },
      .resolve = [test](Point& point, const Machine& machine) { resolve(test, point, machine); },
      .footprint =
          [](const Point& point) {
            // Kokkos' pool keeps its records beside the heap, and CUDA's needs a context.
            const std::int64_t heap = point.number("heap_size");
            const std::int64_t beside = point.is("heap", "cuda") ? gib : heap / 64;
            return Footprint{.device = heap + beside + 48 * point.number("threads")};
          },
      .create = [test](const Point& point, const Machine&,
                       std::uint64_t seed) { return create(test, point, seed); }};
}

}  // namespace

Family alloc_family() {
  return family(Test::alloc, "Alloc", "malloc and free inside a kernel, timed apart.");
}

Family churn_family() {
  return family(Test::churn, "AllocChurn", "A heap's steady state, with random lifetimes.");
}

Family fill_family() {
  return family(Test::fill, "AllocFill", "How much of a heap can be had before malloc gives null.");
}

}  // namespace memstrata::alloc
