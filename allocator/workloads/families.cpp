#include <algorithm>
#include <bit>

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

namespace axis {
constexpr Axis size{.name = "size",
                    .meaning = "of a block; mixed is 16 B to 4 KiB at random",
                    .kind = Axis::Kind::bytes,
                    .max = gib,
                    .words = {"mixed"},
                    .defaults = "16,32,256,1KiB,4KiB,mixed"};
constexpr Axis threads{.name = "threads",
                       .meaning = "that allocate at once",
                       .max = std::int64_t{1} << 28,
                       .default_rule =
                           "2^20, but 2^24 for AllocWrite in our heap; 2^16 for CUDA's heap and on "
                           "a CPU; fewer if the blocks need it"};
// The words are in the order of HeapKind.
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
constexpr Axis frees{.name = "frees",
                     .meaning = "each thread frees its own block, or a random other thread's",
                     .words = {"own", "shuffled"},
                     .defaults = "own",
                     .unnamed = "own"};
constexpr Axis lanes{.name = "lanes",
                     .meaning = "of each warp that take part",
                     .words = {"all", "one"},
                     .defaults = "all",
                     .unnamed = "all"};
constexpr Axis steps{.name = "steps",
                     .meaning = "after each of which the size doubles",
                     .max = 24,
                     .defaults = "1,3,5,7"};
constexpr Axis fill{.name = "fill",
                    .meaning = "the percentage of the heap that a step asks for",
                    .max = 100,
                    .defaults = "10"};
constexpr Axis keep{.name = "keep",
                    .meaning = "the percentage of a step's blocks that stay alive",
                    .min = 0,
                    .max = 100,
                    .defaults = "1"};
constexpr Axis matrix{.name = "matrix",
                      .meaning = "a Matrix Market coordinate file, whose rows are the vertices",
                      .text = "a path",
                      .default_rule = "a generated power law"};
constexpr Axis vertices{.name = "vertices",
                        .meaning = "of the generated graph",
                        .max = std::int64_t{1} << 26,
                        .default_rule = "2^20; 2^16 for CUDA's heap and on a CPU"};
}  // namespace axis

std::int64_t power_of_two_below(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(value, 1)));
}

// Chooses a case's heap from its point. The caller fills in the rest of `config` before `plan`.
struct Choice {
  AllocConfig config;
  Device device;
  bool is_slow_to_fill = false;

  Choice(Test test, Point& point, const Setup& setup) : config{.test = test, .seed = setup.seed} {
    point.set_default(setup.machine.gpu ? axis::heap["memstrata"] : axis::heap["kokkos"]);
    config.heap = point.choice<HeapKind>(axis::heap);
    device = config.heap != HeapKind::kokkos ? setup.machine.native().device : setup.machine.device;
    is_slow_to_fill =
        (test == Test::fill || test == Test::drift) && config.heap != HeapKind::memstrata;
    const std::int64_t usual = is_slow_to_fill ? 32 * mib : device.is_gpu ? 8 * gib : gib;
    point.set_default(
        {axis::heap_size, std::min(usual, power_of_two_below(default_budget(device)))});
    config.heap_size = point.number(axis::heap_size);
  }

  std::int64_t usual_threads() const {
    return is_slow_to_fill                                  ? 1 << 12
           : device.is_gpu && config.heap != HeapKind::cuda ? 1 << 20
                                                            : 1 << 16;
  }

  Plan plan(std::int64_t more_bytes, std::function<void(AllocConfig&)> complete = {}) const {
    if (config.largest > config.heap_size / 4) {
      throw UsageError("the largest block, of " + format_bytes(config.largest) +
                       ", is more than a quarter of heap_size");
    }
    // Kokkos' pool keeps its records beside the heap, and CUDA's needs a context.
    const std::int64_t beside = config.heap == HeapKind::cuda ? gib : config.heap_size / 64;
    return {.footprint = {.device = config.heap_size + beside + 48 * config.threads + more_bytes},
            .native = config.heap != HeapKind::kokkos,
            .create = [planned = config, complete = std::move(complete)] {
              AllocConfig test = planned;
              if (complete) complete(test);
              if constexpr (has_native_cuda) {
                if (test.heap == HeapKind::memstrata) return create_on_device_heap(test);
                if (test.heap == HeapKind::cuda) return create_on_cuda_heap(test);
              }
              return create_on_kokkos_pool(test);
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
  if (test == Test::write && config.heap == HeapKind::memstrata) threads *= 16;
  // By default the live blocks take at most half of the heap.
  point.set_default({axis::threads,
                     std::min(threads, power_of_two_below(config.heap_size / 2 / config.largest))});
  config.threads = point.number(axis::threads);
  const bool has_array = test == Test::write || test == Test::work;
  Plan plan =
      choice.plan(config.threads * (has_array ? round_up(config.largest, 16) : 32 * config.steps));
  if (test == Test::drift && config.drift_blocks(config.steps - 1) == 0) {
    throw UsageError("the last step's share of the heap holds no block; raise fill or heap_size");
  }
  if (config.one_lane && !choice.device.is_gpu && !plan.native)
    plan.obstacle = "a CPU has no warps";
  return plan;
}

Plan plan_graph(Point& point, const Setup& setup) {
  Choice choice(Test::graph, point, setup);
  AllocConfig& config = choice.config;
  const auto use = [](AllocConfig& test, const sparse::Sparsity& graph) {
    test.offsets = graph.row_offsets;
    test.neighbours = graph.column_indices;
  };
  if (!point.has(axis::matrix)) {
    point.set_default({axis::vertices, choice.usual_threads()});
    config.threads = point.number(axis::vertices);
    config.largest = list_bytes(greatest_degree(greatest_generated_degree));
    Plan plan = choice.plan(32 * config.threads, [use, &files = setup.files](AllocConfig& test) {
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
  return choice.plan(4 * matrix.totals.entries);
}

// Returns a suite function that, in the full suite, runs the family on each heap.
auto on_each_heap(const Point& for_slower_heaps) {
  return [=](Suite suite, const Machine& /*machine*/) {
    std::vector<Point> points;
    if (suite != Suite::full) return points;
    points = {{axis::heap["memstrata"]}, for_slower_heaps, for_slower_heaps};
    points[1].set(axis::heap["cuda"]);
    points[2].set(axis::heap["kokkos"]);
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
  heap_size.default_rule = "8 GiB or what fits; 32 MiB for the slower heaps";
  return heap_size;
}();

Family beside_array(Test test, const std::string& name, const std::string& summary,
                    const Axis& size) {
  const Figure rate{"heap_bytes_per_second", "GB/s", 1e-9};
  return {.name = name,
          .summary = summary,
          .axes = {size, axis::threads, axis::heap, axis::heap_size},
          .figure = rate,
          .columns = {Column::of(rate),
                      {"array_bytes_per_second", "array GB/s", 1e-9},
                      {"heap_over_array", "x array"},
                      nulls},
          .suite = on_each_heap({{axis::size, 256}}),
          .plan = std::bind_front(plan, test)};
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
    return {{heap["memstrata"]},
            {heap["cuda"]},
            {heap["kokkos"]},
            {heap["memstrata"], state["cold"]},
            {heap["memstrata"], {size, 32}, frees["shuffled"]},
            {heap["memstrata"], {size, 32}, lanes["one"]},
            {heap["memstrata"], {size, 160 * mib}, {threads, 48}}};
  }
  // CUDA's heap takes up to a second for a round.
  return {{heap["memstrata"]},
          {heap["cuda"], {size, 32}},
          {heap["cuda"], size["mixed"]},
          {heap["kokkos"], {size, 32}},
          {heap["kokkos"], size["mixed"]}};
}

Family rate_family(Test test, const std::string& name, const std::string& summary) {
  Family family{.name = name,
                .summary = summary,
                .axes = {axis::size, axis::threads, axis::heap, axis::heap_size},
                .figure = pairs,
                .columns = {{"mallocs_per_second", "M mallocs/s", 1e-6},
                            {"frees_per_second", "M frees/s", 1e-6},
                            Column::of(pairs),
                            nulls,
                            {"create_seconds", "to create", 1, Column::Format::seconds}},
                .suite = std::bind_front(suite, test),
                .plan = std::bind_front(plan, test)};
  if (test == Test::alloc) {
    family.axes = {axis::size,      axis::threads, axis::heap, axis::state,
                   axis::heap_size, axis::frees,   axis::lanes};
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
          .summary = "How much of a heap can be had before malloc gives null.",
          .axes = {linked_size, axis::threads, axis::heap, filled_heap_size},
          .figure = utilization,
          .columns = {{"utilization", "% used", 100, Column::Format::brief},
                      {"utilization_after_churn", "after churn", 100, Column::Format::brief},
                      {"failed_malloc_seconds", "a failing malloc", 1, Column::Format::seconds}},
          .suite = std::bind_front(suite, Test::fill),
          .plan = std::bind_front(plan, Test::fill)};
}

Family drift_family() {
  Axis size = linked_size;
  size.meaning = "of the first step's blocks";
  size.words = {};
  size.defaults = "32";
  return {.name = "AllocDrift",
          .summary = "What is left of a heap when a few blocks stay alive while the sizes grow.",
          .axes = {size, axis::steps, axis::fill, axis::keep, axis::threads, axis::heap,
                   filled_heap_size},
          .figure = utilization,
          .columns = {{"live_share", "% live", 100},
                      {"usable_share", "% usable", 100},
                      {"utilization", "% in all", 100},
                      {"largest_block_bytes", "largest KiB", 1.0 / kib}},
          .suite = on_each_heap({{axis::steps, 7}}),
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
  return {.name = "AllocGraph",
          .summary = "Lists of neighbours that are built, grown and shrunk in batches.",
          .axes = {axis::matrix, axis::vertices, axis::heap, axis::heap_size},
          .figure = pairs,
          .columns = {Column::of(pairs), {"edges_per_second", "M edges/s", 1e-6}, nulls},
          .suite = on_each_heap({}),
          .plan = plan_graph};
}

}  // namespace memstrata::alloc
