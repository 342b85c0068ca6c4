#include <algorithm>
#include <bit>

#include "allocator/workloads/case.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/cuda/device.hpp"
#include "core/family/family.hpp"

namespace memstrata::alloc {
namespace {

namespace axis {
constexpr Axis size{.name = "size",
                    .meaning = "of a block; mixed is 16 B to 4 KiB at random",
                    .kind = Axis::Kind::bytes,
                    .max = 16 * mib,
                    .words = {"mixed"},
                    .defaults = "16,32,256,1KiB,4KiB,mixed"};
constexpr Axis threads{
    .name = "threads",
    .meaning = "that allocate at once",
    .max = std::int64_t{1} << 28,
    .default_rule = "2^20; 2^16 for CUDA's heap and on a CPU; fewer if the blocks need it"};
// In the order of HeapKind.
constexpr Axis heap{.name = "heap",
                    .meaning = "ours, CUDA's malloc, or Kokkos::MemoryPool on the backend",
                    .words = {"memstrata", "cuda", "kokkos"},
                    .default_rule = "memstrata; kokkos without a GPU"};
constexpr Axis state{.name = "state",
                     .meaning = "a cold heap is new in every pass",
                     .words = {"warm", "cold"},
                     .defaults = "warm"};
constexpr Axis heap_size{.name = "heap_size",
                         .meaning = "the heap's memory",
                         .kind = Axis::Kind::bytes,
                         .min = mib,
                         .max = tib,
                         .default_rule = "8 GiB or what fits; 1 GiB on a CPU"};
}  // namespace axis

std::int64_t power_of_two_below(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(value, 1)));
}

Plan plan(Test test, Point& point, const Setup& setup) {
  point.set_default(setup.machine.gpu ? axis::heap["memstrata"] : axis::heap["kokkos"]);
  const auto heap = point.choice<HeapKind>(axis::heap);
  const bool native = heap != HeapKind::kokkos;
  const Device device = native ? setup.machine.native().device : setup.machine.device;
  const bool slow_fill = test == Test::fill && heap != HeapKind::memstrata;
  const std::int64_t usual = slow_fill ? 32 * mib : device.is_gpu ? 8 * gib : gib;
  point.set_default({axis::heap_size, std::min(usual, power_of_two_below(default_budget(device)))});
  const std::int64_t heap_size = point.number(axis::heap_size);
  const bool mixed = point.is(axis::size["mixed"]);
  const std::int64_t largest = mixed ? most_mixed : point.number(axis::size);
  if (largest > heap_size / 4) throw UsageError("a block's size is at most a quarter of heap_size");
  const std::int64_t threads = slow_fill                                 ? 1 << 12
                               : device.is_gpu && heap != HeapKind::cuda ? 1 << 20
                                                                         : 1 << 16;
  // Half of the heap is live.
  point.set_default(
      {axis::threads, std::min(threads, power_of_two_below(heap_size / 2 / largest))});

  const Case one{test,
                 heap,
                 mixed ? 0 : largest,
                 point.number(axis::threads),
                 heap_size,
                 point.is(axis::state["cold"]),
                 setup.seed};
  // Kokkos' pool keeps its records beside the heap, and CUDA's needs a context.
  const std::int64_t beside = heap == HeapKind::cuda ? gib : heap_size / 64;
  return {.footprint = {.device = heap_size + beside + 48 * one.threads},
          .native = native,
          .create = [one] {
            if constexpr (has_native_cuda) {
              if (one.heap == HeapKind::memstrata) return create_on_device_heap(one);
              if (one.heap == HeapKind::cuda) return create_on_cuda_heap(one);
            }
            return create_on_kokkos_pool(one);
          }};
}

std::vector<Point> suite(Test test, Suite suite, const Machine& /*machine*/) {
  using namespace axis;
  if (suite == Suite::health || (suite == Suite::quick && test != Test::alloc)) return {};
  if (suite == Suite::quick) {
    return {{{size, 32}, {threads, 1 << 16}, heap["memstrata"], {heap_size, 64 * mib}},
            {{size, 32}, {threads, 1 << 16}, heap["kokkos"], {heap_size, 64 * mib}}};
  }
  if (suite == Suite::standard) {
    if (test == Test::fill) return {{size["mixed"]}};
    return {{{size, 32}}, {size["mixed"]}};
  }
  if (test == Test::alloc) {
    return {
        {heap["memstrata"]}, {heap["cuda"]}, {heap["kokkos"]}, {heap["memstrata"], state["cold"]}};
  }
  // CUDA's heap takes up to a second for a round.
  return {{heap["memstrata"]},
          {heap["cuda"], {size, 32}},
          {heap["cuda"], size["mixed"]},
          {heap["kokkos"], {size, 32}},
          {heap["kokkos"], size["mixed"]}};
}

Family rate_family(Test test, const std::string& name, const std::string& summary) {
  const Figure pairs{"pairs_per_second", "M pairs/s", 1e-6};
  Family family{.name = name,
                .summary = summary,
                .axes = {axis::size, axis::threads, axis::heap, axis::heap_size},
                .figure = pairs,
                .columns = {{"mallocs_per_second", "M mallocs/s", 1e-6},
                            {"frees_per_second", "M frees/s", 1e-6},
                            Column::of(pairs),
                            {"null_fraction", "% null", 100, Column::Format::brief}},
                .suite = std::bind_front(suite, test),
                .plan = std::bind_front(plan, test)};
  if (test == Test::alloc) family.axes.insert(family.axes.end() - 1, axis::state);
  return family;
}

}  // namespace

Family alloc_family() {
  return rate_family(Test::alloc, "Alloc", "malloc and free inside a kernel, timed apart.");
}

Family churn_family() {
  return rate_family(Test::churn, "AllocChurn", "A heap's steady state, with random lifetimes.");
}

Family fill_family() {
  Axis size = axis::size;
  size.min = 16;
  Axis heap_size = axis::heap_size;
  heap_size.default_rule = "8 GiB or what fits; 32 MiB for the slower heaps";
  return {.name = "AllocFill",
          .summary = "How much of a heap can be had before malloc gives null.",
          .axes = {size, axis::threads, axis::heap, heap_size},
          .figure = {"utilization", "%", 100},
          .columns = {{"utilization", "% used", 100, Column::Format::brief},
                      {"utilization_after_churn", "after churn", 100, Column::Format::brief}},
          .suite = std::bind_front(suite, Test::fill),
          .plan = std::bind_front(plan, Test::fill)};
}

}  // namespace memstrata::alloc
