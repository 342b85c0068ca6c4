#include "kernels/vector_add/workload.hpp"

#include <algorithm>

#include "core/base/sizes.hpp"
#include "core/family/family.hpp"
#include "core/kokkos/check.hpp"
#include "core/kokkos/pack.hpp"

namespace memstrata::vector_add {
namespace {

constexpr std::int64_t million = 1'000'000;
constexpr std::int64_t bytes_per_element = 12;

namespace axis {
constexpr Axis millions{
    .name = "millions",
    .meaning = "millions of floats in each array",
    .max = 10 * million,
    .default_rule = "200 on a GPU, and at least four times the last-level cache"};
// Kokkos counts teams in an int, and steps past the last one by as many again.
constexpr Axis grid{.name = "grid", .meaning = "teams", .max = 1 << 30, .words = {"auto"}};
constexpr Axis block{.name = "block",
                     .meaning = "threads in a team; on a CPU, at most the backend's threads",
                     .max = 1024,
                     .words = {"auto"}};
constexpr Axis memory{.name = "memory",
                      .meaning = "where the arrays live; managed and pinned need a GPU",
                      .words = {"device", "managed", "pinned"},
                      .defaults = "device"};
}  // namespace axis

struct Add {
  Vectors vectors;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const auto [a, b, c, count] = vectors;
    const Index threads = Index{team.league_size()} * team.team_size();
    const Index thread = Index{team.league_rank()} * team.team_size() + team.team_rank();
    constexpr Index width = Pack<float>::size;
    if constexpr (on_gpu) {
      // Neighbouring threads take neighbouring packs.
      Index i = thread * width;
      MEMSTRATA_NO_UNROLL
      for (; i + width <= count; i += threads * width) {
        Pack<float> sum = load_pack(a, i);
        const Pack<float> other = load_pack(b, i);
        for (int l = 0; l < width; ++l) sum.lane[l] += other.lane[l];
        store_pack(c, i, sum);
      }
      for (; i < count; ++i) c[i] = a[i] + b[i];
    } else {
      // Each thread takes one run of whole cache lines.
      const Index share = (count / width / threads + 1) * width;
      const Index end = (thread + 1) * share < count ? (thread + 1) * share : count;
      for (Index i = thread * share; i < end; ++i) c[i] = a[i] + b[i];
    }
  }
};

// Sets array[i] = value(i) from the host, which is where managed pages then live.
template <class Space, class Function>
void fill_from_host(const Array<float, Space>& array, const Function& value) {
  using Host = std::conditional_t<on_gpu, Kokkos::DefaultHostExecutionSpace, Exec>;
  const auto fill = [&value](float* target, Index first, Index count) {
    Kokkos::parallel_for("VectorAdd::fill", RangeOn<Host>(0, count),
                         [=](Index i) { target[i] = value(first + i); });
    Kokkos::fence();
  };
  const auto count = static_cast<Index>(array.size());
  if constexpr (Kokkos::SpaceAccessibility<Host, Space>::accessible) {
    fill(array.data(), 0, count);
  } else {
    // The array is filled in pieces, so that the host needs no copy of it.
    const Index piece = std::min(count, 16 * mib);
    const auto staging = allocate<float, PinnedMemory>("VectorAdd::staging", piece);
    for (Index first = 0; first < count; first += piece) {
      const Index size = std::min(piece, count - first);
      fill(staging.data(), first, size);
      Kokkos::deep_copy(Kokkos::subview(array, std::pair(first, first + size)),
                        Kokkos::subview(staging, std::pair(Index{0}, size)));
    }
  }
}

template <class Space>
std::unique_ptr<Workload> make_workload_in(const Launch& sum, const Kernel& kernel = add) {
  const auto a = allocate<float, Space>("VectorAdd::a", sum.count);
  const auto b = allocate<float, Space>("VectorAdd::b", sum.count);
  const auto c = allocate<float, Space>("VectorAdd::c", sum.count);
  const Random first(sum.seed, 0);
  const Random second(sum.seed, 1);
  fill_from_host(a, [=](Index i) { return first.real<float>(i); });
  fill_from_host(b, [=](Index i) { return second.real<float>(i); });
  fill_from_host(c, [](Index /*i*/) { return poison<float>; });
  // An empty launch loads the kernel, so that the first pass shows page migration alone.
  kernel({}, {a.data(), b.data(), c.data(), 0});

  // One addition is correctly rounded everywhere.
  const auto is_right = KOKKOS_LAMBDA(Index i) {
    return c(i) == first.real<float>(i) + second.real<float>(i);
  };
  const auto count = static_cast<double>(sum.count);
  const double bytes = bytes_per_element * count;
  return workload_of(
      {.work =
           {.bytes = bytes, .flops = count, .items = count, .dram_bytes = sum.in_dram ? bytes : 0},
       .reset = [=] { poison_array("VectorAdd::poison", c); },
       .run =
           [=] {
             kernel(sum, {a.data(), b.data(), c.data(), sum.count});
           },
       .verify = [=] { return check_each("VectorAdd::verify", sum.count, is_right); },
       .counters = [=](const Timing& timing) -> Counters {
         return {{"first_pass_seconds", timing.first_pass_seconds},
                 {"teams", sum.grid},
                 {"team_size", sum.block}};
       },
       .starts_poisoned = true});
}

Launch choose_launch(const Point& point, const Machine& machine, std::uint64_t seed) {
  const Index count = point.number(axis::millions) * million;
  const bool auto_grid = point.is(axis::grid["auto"]);
  Index block = 0;
  if (!point.is(axis::block["auto"])) {
    block = point.number(axis::block);
  } else if (on_gpu) {
    block = auto_grid ? 256 : machine.max_team_size;
  } else {
    // The host's threads are divided among the teams.
    const Index spare = auto_grid ? 1 : machine.threads / point.number(axis::grid);
    block = std::clamp<Index>(spare, 1, machine.max_team_size);
  }
  const Index filling =
      on_gpu ? divide_up(count, block * Pack<float>::size) : machine.threads / block;
  const Index grid = auto_grid ? std::min(filling, axis::grid.max) : point.number(axis::grid);
  return {count, static_cast<int>(grid), static_cast<int>(block), !point.is(axis::memory["pinned"]),
          seed};
}

Plan plan(Point& point, const Setup& setup) {
  const Machine& machine = setup.machine;
  const Device& device = machine.device;
  const Index beyond = divide_up(beyond_cache * device.sizing_cache_bytes(), 4 * million);
  const Index wanted = std::max<Index>(device.is_gpu ? 200 : 50, beyond);
  const Index budget = std::min(default_budget(device), default_budget(machine.host));
  point.set_default(
      {axis::millions, std::clamp<Index>(budget / (bytes_per_element * million), 1, wanted)});

  Plan plan{.free_axes = {{axis::millions.name, Freedom::streamed_amount}}};
  const bool managed = point.is(axis::memory["managed"]);
  const bool pinned = point.is(axis::memory["pinned"]);
  if (!device.is_gpu && (managed || pinned)) {
    plan.obstacle = point.word(axis::memory) + " memory needs a GPU; on the " + machine.backend +
                    " backend, memory takes only device";
  } else if (!point.is(axis::block["auto"]) && point.number(axis::block) > machine.max_team_size) {
    plan.obstacle = "on the " + machine.backend + " backend here, block takes 1 to " +
                    std::to_string(machine.max_team_size) + " or auto";
  }
  Footprint& bytes = plan.footprint;
  (managed  ? bytes.managed
   : pinned ? bytes.pinned
            : bytes.device) = point.number(axis::millions) * million * bytes_per_element;
  plan.create = [=] {
    const Launch sum = choose_launch(point, setup.machine, setup.seed);
    if (managed) return make_workload_in<ManagedMemory>(sum);
    return pinned ? make_workload_in<PinnedMemory>(sum) : make_workload(sum);
  };
  return plan;
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  using namespace axis;
  if (suite == Suite::health) return {};
  if (suite == Suite::quick) return {{{millions, 50}}};
  std::vector<Point> points = {{memory["device"]}};
  if (!machine.device.is_gpu) return points;
  points.insert(points.end(), {{memory["managed"]}, {memory["pinned"]}});
  if (suite != Suite::full) return points;
  for (const AxisWord where : {memory["device"], memory["managed"]}) {
    for (const int size : {1, 256})
      points.push_back({{millions, 1}, {grid, 1}, {block, size}, where});
    for (const int count : {1, 10, 100}) points.push_back({{millions, count}, where});
  }
  return points;
}

}  // namespace

void add(const Launch& launch, const Vectors& vectors) {
  Kokkos::parallel_for("VectorAdd", Teams(launch.grid, launch.block), Add{vectors});
}

std::unique_ptr<Workload> make_workload(const Launch& launch, const Kernel& kernel) {
  return make_workload_in<Memory>(launch, kernel);
}

Family family() {
  return {.name = "VectorAdd",
          .summary = "c = a + b on floats, by launch shape and kind of memory.",
          .axes = {axis::millions, axis::grid, axis::block, axis::memory},
          .columns = {{"first_pass_seconds", "first pass", 1, Column::Format::seconds},
                      {"teams", "teams", 1, Column::Format::integer},
                      {"team_size", "team size", 1, Column::Format::integer}},
          .suite = suite,
          .plan = plan};
}

}  // namespace memstrata::vector_add
