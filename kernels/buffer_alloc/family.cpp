#include "kernels/buffer_alloc/family.hpp"

#include "core/base/sizes.hpp"
#include "kernels/buffer_alloc/api.hpp"

namespace memstrata::buffer_alloc {
namespace {

// In the order of Kind.
const std::vector<std::string> apis = {"cuda_malloc", "pool", "managed", "pinned", "kokkos"};

std::vector<Point> suite(Suite suite, const Machine& /*machine*/) {
  if (suite == Suite::health) return {};
  if (suite == Suite::quick) return {{{"size", mib}}};
  if (suite == Suite::standard) return {{}};
  return {{}, {{"size", 64 * kib}}, {{"size", 16 * mib}}, {{"size", gib}}};
}

Problem obstacle(const Point& point, const Machine& machine) {
  if (point.is("api", "pool") && !machine.device.has_memory_pools) {
    return "this GPU has no stream-ordered allocator";
  }
  return {};
}

Footprint footprint(const Point& point) {
  const std::int64_t size = point.number("size");
  if (point.is("api", "managed")) return {.managed = size};
  if (point.is("api", "pinned")) return {.pinned = size};
  return {.device = size};
}

std::unique_ptr<Api> make_api([[maybe_unused]] Kind kind) {
  if constexpr (has_native_cuda) {
    if (kind != Kind::kokkos) return make_cuda_api(kind);
  }
  return make_kokkos_api();
}

}  // namespace

Family family() {
  constexpr auto seconds = Column::Format::seconds;
  return {.name = "BufferAlloc",
          .summary = "The time to allocate a buffer, touch it for the first time, and free it.",
          .axes = {{.name = "api",
                    .meaning = "pool is CUDA's stream-ordered one; kokkos is a View on the backend",
                    .kind = Axis::Kind::word,
                    .words = apis,
                    .defaults = {apis.begin(), apis.end()}},
                   {.name = "size",
                    .meaning = "of the buffer, rounded up to 8 bytes",
                    .kind = Axis::Kind::bytes,
                    .max = tib,
                    .defaults = {4 * kib, mib, 256 * mib}}},
          .columns = {{"allocate_seconds", "allocate", 1, seconds},
                      {"touch_seconds", "first touch", 1, seconds},
                      {"free_seconds", "free", 1, seconds},
                      {"rewrite_seconds", "second write", 1, seconds}},
          .figure = "seconds_per_pass",
          .native = [](const Point& point) { return !point.is("api", "kokkos"); },
          .suite = suite,
          .resolve = [](Point& point,
                        const Machine&) { point.set("size", round_up(point.number("size"), 8)); },
          .obstacle = obstacle,
          .footprint = footprint,
          .create =
              [](const Point& point, const Machine&, std::uint64_t seed) {
                return make_workload(make_api(point.choice<Kind>("api", apis)),
                                     point.number("size") / 8, seed);
              }};
}

}  // namespace memstrata::buffer_alloc
