#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/units.hpp"
#include "kernels/common/levels.hpp"
#include "kernels/random_access/config.hpp"

// Independent accesses to random words of one table, as in HPCC's RandomAccess.
namespace memstrata::random_access {
namespace {

constexpr Axis op{
    .name = "op",
    .meaning =
        "a load; a load and a store to that word; an atomic addition of an integer, or of a double",
    .words = {"load", "update", "atomic", "atomic_double"}};
constexpr Axis table_size{.name = "size",
                          .meaning = "the size of the table, rounded down to a power of two",
                          .kind = Axis::Kind::bytes,
                          .min = kib,
                          .max = 64 * tib,
                          .default_rule = "one for each cache, and one far beyond them"};
constexpr Axis pages{
    .name = "pages",
    .meaning = "the page size on a CPU; any asks for huge pages and takes what it gets",
    .words = {"huge", "small", "any"},
    .default_rule = "huge and small on a CPU"};

constexpr Axis tables{.name = "tables",
                      .meaning = "one table for all threads, or on a CPU one of that size for each",
                      .words = {"shared", "own"},
                      .default_rule = "shared",
                      .unnamed = "shared"};
constexpr Axis phases{.name = "phases",
                      .meaning =
                          "the number of parts of the table that the same accesses go to in turn; "
                          "auto measures how far the TLBs reach",
                      .max = 1024,
                      .words = {"auto"},
                      .default_rule = "1",
                      .unnamed = "1"};

std::vector<Value> default_sizes(const Point& /*point*/, const Setup& setup) {
  const Device& device = setup.machine.device;
  std::vector<Value> sizes;
  for (const char* level : {"l1", "l2", "l3"}) {
    if (const auto extent = hierarchy::extent_of(level, device, 1)) {
      sizes.emplace_back(power_of_two_within(extent->usual));
    }
  }
  sizes.emplace_back(power_of_two_within(4 * streaming_array_bytes(device, 4)));
  return sizes;
}

std::vector<Value> default_pages(const Point& /*point*/, const Setup& setup) {
  const std::vector<std::string> words(pages.words.begin(), pages.words.end() - 1);
  return setup.machine.device.is_gpu ? std::vector<Value>()
                                     : std::vector<Value>(words.begin(), words.end());
}

Plan plan(Point& point, const Setup& setup) {
  const Device& device = setup.machine.device;
  const std::int64_t size = power_of_two_within(point.number(table_size));
  point.set({table_size, size});
  // Every pass repeats the same accesses, so it makes far more than the caches have lines.
  Accesses accesses{point.choice<Op>(op),
                    size / 8,
                    std::int64_t{setup.machine.threads} * (device.is_gpu ? 4 : 1),
                    device.is_gpu ? 32 : 1 << 19,
                    point.is(pages["huge"]) || point.is(pages["any"]),
                    setup.seed,
                    point.is(tables["own"]),
                    point.is(pages["any"])};
  if (point.is(phases["auto"])) {
    accesses.phases.reset();
  } else if (point.has(phases)) {
    accesses.phases = point.number<int>(phases);
  }
  // In parts this large the caches serve too few loads to change the rate. It takes three sizes to
  // see a level rate that then falls.
  const std::int64_t least_part = 32 * device.last_cache_bytes();
  if (size >= 4 * least_part) accesses.least_probed_bytes = least_part;
  Plan plan{.footprint = {.device = saturating_product(
                              {size, accesses.own_tables ? accesses.walkers : 1})},
            .create = [accesses] { return create_workload(accesses); }};
  if (device.is_gpu && point.has(pages)) plan.obstacle = "a GPU's driver chooses its pages";
  if (device.is_gpu && accesses.own_tables) plan.obstacle = "a GPU's threads share one table";
  // A cache serves its share of a random table, so the table must be far larger than the cache.
  if (device.knows_caches() && size >= 2 * beyond_cache * device.last_cache_bytes()) {
    plan.free_axes[table_size.name] = Freedom::amount;
  }
  // A GPU's driver chooses large pages, with which a CPU's huge pages are comparable.
  if (point.is(pages["huge"])) plan.free_axes[pages.name] = Freedom::choice;
  return plan;
}

// On a GPU the full suite also fills the card, since only then can a table outgrow the TLBs.
std::vector<Point> suite(Suite suite, const Machine& machine) {
  if (suite != Suite::full) return {};
  std::vector<Point> points(1);
  const Device& device = machine.device;
  if (device.is_gpu && !device.shares_host_memory) {
    const std::int64_t largest = power_of_two_within(device.memory_bytes / 32 * 31);
    points.push_back({op["load"], {table_size, largest}});
    points.push_back({op["load"], {table_size, largest}, phases["auto"]});
  }
  return points;
}

std::string explain_reach(const std::vector<Sample>& samples, const Machine& machine) {
  std::set<std::string> explained;
  std::string text;
  for (const auto& [point, counters] : samples) {
    const std::string title = point.describe({table_size, pages});
    if (!counters.contains("reach_speedup") || !explained.insert(title).second) continue;
    text += fmt::format("  At {}, loads that keep within {} are {:.1f} times as fast.\n", title,
                        format_bytes(static_cast<std::int64_t>(counters.at("reach_bytes"))),
                        counters.at("reach_speedup"));
  }
  if (text.empty()) return text;
  return text +
         "  Beyond that, translating the addresses is the limit; `bench Translation` measures "
         "it.\n" +
         (machine.device.is_gpu
              ? "  phases=auto makes the same accesses in parts of the table that the TLBs reach.\n"
              : "");
}

}  // namespace

std::optional<Reach> find_reach(const hierarchy::Curve& rates) {
  const std::vector<hierarchy::Plateau> plateaus = hierarchy::find_plateaus(rates);
  if (plateaus.empty()) return {};
  const double speedup = plateaus.front().value / rates.rbegin()->second;
  if (speedup < 1.25) return {};
  return Reach{plateaus.front().last_size, speedup};
}

Family family() {
  return {.name = "Random",
          .summary = "Independent loads, updates and atomic updates of random words in a table.",
          .axes = {op, table_size.swept_by(default_sizes), pages.swept_by(default_pages), tables,
                   phases},
          .figure = {"items_per_second", "G/s", 1e-9},
          .columns = {{"phase_count", "phases run", 1, Column::Format::integer}},
          .suite = suite,
          .plan = plan,
          .remarks = explain_reach};
}

}  // namespace memstrata::random_access
