#include <algorithm>
#include <bit>

#include "allocator/workloads/axes.hpp"
#include "allocator/workloads/graph.hpp"
#include "allocator/workloads/power_law.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/units.hpp"
#include "core/cuda/device.hpp"
#include "core/family/family.hpp"
#include "core/family/files.hpp"
#include "core/sparse/io/mesh_file.hpp"

namespace memstrata::alloc {
namespace {

std::int64_t power_of_two_below(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(value, 1)));
}

// Returns whether the heap runs on a GPU. Only our heap has a choice, so only its cases keep `on`,
// and only on a CPU.
bool place_heap(HeapKind heap, Point& point, const Machine& machine) {
  bool on_gpu = heap == HeapKind::cuda || (heap != HeapKind::system && machine.device.is_gpu);
  if (heap == HeapKind::memstrata) {
    on_gpu = point.has(axis::on) ? point.is(axis::on["gpu"]) : on_gpu || machine.gpu;
  } else if (point.is(on_gpu ? axis::on["cpu"] : axis::on["gpu"])) {
    throw UsageError("heap=" + point.word(axis::heap) + " cannot run on the " +
                     (on_gpu ? "CPU" : "GPU") + " with this backend; leave out on=");
  }
  point.erase(axis::on);
  if (heap == HeapKind::memstrata && !on_gpu) point.set(axis::on["cpu"]);
  return on_gpu;
}

// Chooses a case's heap from its point. The caller fills in the rest of `config` before `plan`.
struct Choice {
  AllocConfig config;
  Device device;
  bool is_slow_to_fill = false;
  bool native = false;
  bool lacks_backend = false;

  Choice(Test test, Point& point, const Setup& setup) : config{.test = test, .seed = setup.seed} {
    const Machine& machine = setup.machine;
    point.set_default(machine.gpu || point.has(axis::on) ? axis::heap["memstrata"]
                                                         : axis::heap["kokkos"]);
    config.heap = point.choice<HeapKind>(axis::heap);
    const bool on_gpu = place_heap(config.heap, point, machine);
    native = on_gpu && config.heap != HeapKind::kokkos;
    lacks_backend = !on_gpu && machine.device.is_gpu;
    device = native ? machine.native().device : machine.device;
    is_slow_to_fill = (test == Test::fill || test == Test::drift) && !is_ours_on_gpu();
    const std::int64_t usual = is_slow_to_fill ? 32 * mib : device.is_gpu ? 8 * gib : gib;
    point.set_default(
        {axis::heap_size, std::min(usual, power_of_two_below(default_budget(device)))});
    config.heap_size = point.number(axis::heap_size);
  }

  bool is_ours_on_gpu() const { return native && config.heap == HeapKind::memstrata; }

  std::int64_t usual_threads() const {
    return is_slow_to_fill                                  ? 1 << 12
           : device.is_gpu && config.heap != HeapKind::cuda ? 1 << 20
                                                            : 1 << 16;
  }

  Problem skip_reason() const {
    if (lacks_backend) return "it runs on the threads of a CPU backend";
    if (config.one_lane && !device.is_gpu && !native) return "a CPU has no warps";
    if (config.heap == HeapKind::system && config.needs_new_heaps()) {
      return "the system's heap has no size, and cannot be made new";
    }
    return {};
  }

  // `block_bytes` is the most that the live blocks ask for.
  Plan plan(std::int64_t block_bytes, std::int64_t more_bytes,
            std::function<void(AllocConfig&)> complete = {}) const {
    if (config.largest > config.heap_size / 4) {
      throw UsageError("the largest block, of " + format_bytes(config.largest) +
                       ", is more than a quarter of heap_size");
    }
    // Kokkos' pool keeps its records beside the heap, as ours does its marks on a CPU. CUDA's heap
    // needs a context. The system's has no size, and a header in each block.
    std::int64_t heap_bytes = config.heap_size + config.heap_size / 64;
    if (config.heap == HeapKind::memstrata && !native) heap_bytes += config.heap_size / 16;
    if (config.heap == HeapKind::cuda) heap_bytes = config.heap_size + gib;
    if (config.heap == HeapKind::system) heap_bytes = block_bytes + 64 * config.threads;
    return {.obstacle = skip_reason(),
            .footprint = {.device = heap_bytes + 48 * config.threads + more_bytes},
            .native = native,
            .create = [planned = config, on_device_heap = is_ours_on_gpu(),
                       complete = std::move(complete)] {
              AllocConfig test = planned;
              if (complete) complete(test);
              if constexpr (has_native_cuda) {
                if (on_device_heap) return create_on_device_heap(test);
                if (test.heap == HeapKind::cuda) return create_on_cuda_heap(test);
              }
              return create_on_backend(test);
            }};
  }
};

Plan plan(Test test, Point& point, const Setup& setup) {
  Choice choice(test, point, setup);
  AllocConfig& config = choice.config;
  config.size = point.is(axis::size["mixed"]) ? 0 : point.number(axis::size);
  config.cold = point.is(axis::state["cold"]);
  config.shuffled = point.is(axis::frees["shuffled"]);
  config.one_lane = point.is(axis::lanes["one"]);
  if (test == Test::drift) {
    config.steps = point.number<int>(axis::steps);
    config.fill_percent = point.number<int>(axis::fill);
    config.keep_percent = point.number<int>(axis::keep);
  }
  config.largest = config.size > 0 ? config.size << config.steps : most_mixed;

  std::int64_t threads = choice.usual_threads();
  if (config.one_lane) threads /= choice.device.warp_width;
  // AllocWrite needs more threads, so that their blocks exceed the caches.
  if (test == Test::write && choice.is_ours_on_gpu()) threads *= 16;
  // By default the live blocks take at most half of the heap.
  point.set_default({axis::threads,
                     std::min(threads, power_of_two_below(config.heap_size / 2 / config.largest))});
  config.threads = point.number(axis::threads);
  const bool has_array = test == Test::write || test == Test::work;
  Plan plan =
      choice.plan(config.threads * config.largest,
                  config.threads * (has_array ? round_up(config.largest, 16) : 32 * config.steps));
  if (test == Test::drift && config.drift_blocks(config.steps - 1) == 0) {
    throw UsageError("the last step's share of the heap holds no block; raise fill or heap_size");
  }
  return plan;
}

Plan plan_graph(Point& point, const Setup& setup) {
  Choice choice(Test::graph, point, setup);
  AllocConfig& config = choice.config;
  config.by_edge = point.is(axis::growth["edges"]);
  const auto use = [](AllocConfig& test, const sparse::Sparsity& graph) {
    test.offsets = graph.row_offsets;
    test.neighbours = graph.column_indices;
  };
  // A list at most triples, its block is up to twice its size, and it has two while it moves.
  constexpr std::int64_t bytes_per_entry = 4 * 3 * 2 * 2;
  if (!point.has(axis::matrix)) {
    point.set_default({axis::vertices, choice.usual_threads()});
    config.threads = point.number(axis::vertices);
    config.largest = list_bytes(greatest_degree(greatest_generated_degree));
    Plan plan = choice.plan(
        8 * config.threads * bytes_per_entry, 32 * config.threads,
        [use, &files = setup.files](AllocConfig& test) {
          use(test, files.once<sparse::Sparsity>("power law " + std::to_string(test.threads), [&] {
            return generate_power_law(test.threads, test.seed);
          }));
        });
    plan.footprint.pageable = 64 * config.threads;
    return plan;
  }
  if (point.has(axis::vertices)) throw UsageError("a matrix gives the vertices; leave them out");
  const auto& [mesh, name] =
      setup.files.load<sparse::Mesh>(point.word(axis::matrix), ".mtx", [&](input::File& file) {
        return sparse::read_mesh(file, [&](const sparse::DeclaredSize& header) {
          return memory_shortage({.pageable = header.reading_bytes()}, setup.machine);
        });
      });
  const sparse::Matrix& matrix = mesh.matrix;
  point.show_as(axis::matrix, name);
  config.threads = matrix.rows();
  config.largest = list_bytes(greatest_degree(matrix.longest_row));
  use(config, matrix);
  return choice.plan(matrix.totals.entries * bytes_per_entry, 4 * matrix.totals.entries);
}

// Returns a suite function that, in the full suite, runs the family on each heap.
auto on_each_heap(const Point& for_slower_heaps, bool needs_new_heaps = false) {
  return [=](Suite suite, const Machine& machine) {
    std::vector<Point> points;
    if (suite != Suite::full) return points;
    points = {{axis::heap["memstrata"]}, for_slower_heaps, for_slower_heaps};
    points[1].set(axis::heap["cuda"]);
    points[2].set(axis::heap["kokkos"]);
    if (!machine.device.is_gpu && !needs_new_heaps) {
      points.emplace_back(for_slower_heaps).set(axis::heap["system"]);
    }
    return points;
  };
}

const Figure pairs{"pairs_per_second", "M pairs/s", 1e-6};
const Figure utilization{"utilization", "%", 100};
const Column nulls{"null_fraction", "% null", 100, Column::Format::brief};

// A family that fills its heap keeps a link in each block, so its blocks have at least 16 bytes.
constexpr Axis linked_size = [] {
  Axis size = axis::size;
  size.min = 16;
  return size;
}();
constexpr Axis filled_heap_size = [] {
  Axis heap_size = axis::heap_size;
  heap_size.default_rule = "8 GiB or what fits; 32 MiB for the slower heaps and on a CPU";
  return heap_size;
}();

Family beside_array(Test test, const std::string& name, const std::string& summary,
                    const Axis& size) {
  const Figure rate{"heap_bytes_per_second", "GB/s", 1e-9};
  return {.name = name,
          .summary = summary,
          .axes = {size, axis::threads, axis::heap, axis::heap_size, axis::on},
          .figure = rate,
          .columns = {Column::of(rate),
                      {"array_bytes_per_second", "array GB/s", 1e-9},
                      {"heap_over_array", "x array"},
                      nulls},
          .suite = on_each_heap({{axis::size, 256}}),
          .plan = std::bind_front(plan, test)};
}

std::vector<Point> suite(Test test, Suite suite, const Machine& machine) {
  using namespace axis;
  if (suite == Suite::health || (suite == Suite::quick && test != Test::alloc)) return {};
  if (suite == Suite::quick) {
    // The quick suite has the same cases on every machine.
    return {{{size, 32}, {threads, 1 << 16}, heap["memstrata"], on["gpu"], {heap_size, 64 * mib}},
            {{size, 32}, {threads, 1 << 16}, heap["kokkos"], {heap_size, 64 * mib}}};
  }
  if (suite == Suite::standard) {
    if (test == Test::fill) return {{size["mixed"]}};
    return {{{size, 32}}, {size["mixed"]}};
  }
  // CUDA's heap takes up to a second for a round, so only Alloc has it at every size.
  std::vector<Point> points = {{heap["memstrata"]},
                               {heap["cuda"], {size, 32}},
                               {heap["cuda"], size["mixed"]},
                               {heap["kokkos"], {size, 32}},
                               {heap["kokkos"], size["mixed"]}};
  if (test == Test::alloc) {
    points = {{heap["memstrata"]},
              {heap["cuda"]},
              {heap["kokkos"]},
              {heap["memstrata"], state["cold"]},
              {heap["memstrata"], {size, 32}, frees["shuffled"]},
              {heap["memstrata"], {size, 32}, lanes["one"]},
              {heap["memstrata"], {size, 160 * mib}, {threads, machine.gpu ? 48 : 6}}};
  }
  if (!machine.device.is_gpu && test != Test::fill) {
    points.insert(points.end(), {{heap["system"], {size, 32}}, {heap["system"], size["mixed"]}});
  }
  return points;
}

Family rate_family(Test test, const std::string& name, const std::string& summary) {
  Family family{.name = name,
                .summary = summary,
                .axes = {axis::size, axis::threads, axis::heap, axis::heap_size, axis::on},
                .figure = pairs,
                .columns = {{"mallocs_per_second", "M mallocs/s", 1e-6},
                            {"frees_per_second", "M frees/s", 1e-6},
                            Column::of(pairs),
                            nulls,
                            {"create_seconds", "to create", 1, Column::Format::seconds}},
                .suite = std::bind_front(suite, test),
                .plan = std::bind_front(plan, test)};
  if (test == Test::alloc) {
    family.axes = {axis::size,      axis::threads, axis::heap,  axis::state,
                   axis::heap_size, axis::frees,   axis::lanes, axis::on};
  }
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
  return {.name = "AllocFill",
          .summary = "The share of a heap that can be allocated before malloc returns null.",
          .axes = {linked_size, axis::threads, axis::heap, filled_heap_size, axis::on},
          .figure = utilization,
          .columns = {{"utilization", "% used", 100, Column::Format::brief},
                      {"utilization_after_churn", "after churn", 100, Column::Format::brief},
                      {"failed_malloc_seconds", "a failing malloc", 1, Column::Format::seconds}},
          .suite = std::bind_front(suite, Test::fill),
          .plan = std::bind_front(plan, Test::fill)};
}

Family drift_family() {
  Axis size = linked_size;
  size.meaning = "the size of the first step's blocks";
  size.words = {};
  size.defaults = "32";
  return {.name = "AllocDrift",
          .summary = "Fragmentation of a heap when a few blocks stay alive while the sizes grow.",
          .axes = {size, axis::steps, axis::fill, axis::keep, axis::threads, axis::heap,
                   filled_heap_size, axis::on},
          .figure = utilization,
          .columns = {{"live_share", "% live", 100},
                      {"usable_share", "% usable", 100},
                      {"utilization", "% in all", 100},
                      {"largest_block_bytes", "largest KiB", 1.0 / kib}},
          .suite = on_each_heap({{axis::steps, 7}}, /*needs_new_heaps=*/true),
          .plan = std::bind_front(plan, Test::drift)};
}

Family write_family() {
  return beside_array(Test::write, "AllocWrite", "Writing to a heap's blocks, and to one array.",
                      axis::size);
}

Family work_family() {
  Axis size = linked_size;
  size.meaning = "the most that a thread generates, in items of 16 B";
  size.words = {};
  size.defaults = "64,256,4KiB";
  return beside_array(Test::work, "AllocWork",
                      "Threads that generate lists: in a heap, or by a prefix sum and one array.",
                      size);
}

Family graph_family() {
  return {
      .name = "AllocGraph",
      .summary = "Lists of neighbours that grow and shrink, in batches or edge by edge.",
      .axes = {axis::matrix, axis::vertices, axis::heap, axis::heap_size, axis::growth, axis::on},
      .figure = pairs,
      .columns = {Column::of(pairs), {"edges_per_second", "M edges/s", 1e-6}, nulls},
      .suite = on_each_heap({}),
      .plan = plan_graph};
}

}  // namespace memstrata::alloc
