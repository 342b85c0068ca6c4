#include "core/family/family.hpp"
#include "core/base/sizes.hpp"
#include "core/cuda/device.hpp"
#include "kernels/buffer_alloc/api.hpp"

namespace memstrata::buffer_alloc {
namespace {

namespace axis {
// The words are in the order of Kind.
constexpr Axis api{
    .name = "api",
    .meaning = "the allocator; pool is cudaMallocAsync, and kokkos a View on the backend",
    .words = {"cuda_malloc", "pool", "managed", "pinned", "kokkos"}};
constexpr Axis size{.name = "size",
                    .meaning = "the size of the buffer, rounded up to 8 bytes",
                    .kind = Axis::Kind::bytes,
                    .max = tib,
                    .defaults = "4KiB,1MiB,256MiB"};
}  // namespace axis

std::vector<Point> suite(Suite suite, const Machine& /*machine*/) {
  if (suite == Suite::health) return {};
  if (suite == Suite::quick) return {{{axis::size, mib}}};
  if (suite == Suite::standard) return {{}};
  return {{}, {{axis::size, 64 * kib}}, {{axis::size, 16 * mib}}, {{axis::size, gib}}};
}

Plan plan(Point& point, const Setup& setup) {
  const std::int64_t size = round_up(point.number(axis::size), 8);
  point.set({axis::size, size});
  const auto kind = point.choice<Kind>(axis::api);
  Plan plan{.native = kind != Kind::kokkos};
  Footprint& bytes = plan.footprint;
  (kind == Kind::managed  ? bytes.managed
   : kind == Kind::pinned ? bytes.pinned
                          : bytes.device) = size;
  if (kind == Kind::pool && !setup.machine.native().device.has_memory_pools) {
    plan.obstacle = "this GPU has no stream-ordered allocator";
  }
  plan.create = [=] {
    if constexpr (has_native_cuda) {
      if (kind != Kind::kokkos) return make_workload(make_cuda_api(kind), size / 8, setup.seed);
    }
    return make_workload(make_kokkos_api(), size / 8, setup.seed);
  };
  return plan;
}

}  // namespace

Family family() {
  constexpr auto seconds = Column::Format::seconds;
  return {.name = "BufferAlloc",
          .summary = "The time to allocate a buffer, touch it for the first time, and free it.",
          .axes = {axis::api, axis::size},
          .figure = time_figure,
          .columns = {{"allocate_seconds", "allocate", 1, seconds},
                      {"touch_seconds", "first touch", 1, seconds},
                      {"free_seconds", "free", 1, seconds},
                      {"rewrite_seconds", "second write", 1, seconds}},
          .suite = suite,
          .plan = plan};
}

}  // namespace memstrata::buffer_alloc
