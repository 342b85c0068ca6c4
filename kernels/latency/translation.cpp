#include <fmt/format.h>

#include "core/base/errors.hpp"
#include "core/base/units.hpp"
#include "kernels/common/levels.hpp"
#include "kernels/common/place.hpp"
#include "kernels/common/tlbs.hpp"
#include "kernels/latency/config.hpp"

// A pointer chase over a fixed number of lines, which stay in one cache however far they are
// spread. So only the translation of their addresses changes with the size.
namespace memstrata::latency {
namespace {

using hierarchy::axis::lines;
using hierarchy::axis::pages;

constexpr Axis span{
    .name = "size",
    .meaning = "the span over which the lines are spread, rounded down to whole KiB",
    .kind = Axis::Kind::bytes,
    .min = hierarchy::granule,
    .max = 64 * tib,
    .default_rule = "powers of two; on a GPU up to nearly all of its memory"};

const Device& device_of(const Point& point, const Setup& setup) {
  return node::is_on_host(point, setup.machine) ? setup.machine.host : setup.machine.device;
}

std::vector<Value> default_pages(const Point& point, const Setup& setup) {
  if (device_of(point, setup).is_gpu) return {};
  return {std::string(pages["small"].word), std::string(pages["huge"].word)};
}

std::vector<Value> default_lines(const Point& point, const Setup& setup) {
  const Device& device = device_of(point, setup);
  std::vector<std::int64_t> counts = hierarchy::usual_lines(device);
  if (point.has(span)) {
    const std::int64_t room = point.number(span) / hierarchy::granule * hierarchy::granule;
    while (counts.size() > 1 && counts.back() * device.line_bytes > room) counts.pop_back();
  }
  return {counts.begin(), counts.end()};
}

std::vector<Value> default_spans(const Point& point, const Setup& setup) {
  const std::vector<std::int64_t> sizes = hierarchy::usual_spans(
      device_of(point, setup), point.has(pages) ? point.word(pages) : "", point.number(lines));
  return {sizes.begin(), sizes.end()};
}

Plan plan_translation(Point& point, const Setup& setup) {
  const node::Place place = node::locate(point, setup.machine, node::Threads::one);
  const Device& device = place.machine.device;
  const std::int64_t least = round_up(point.number(lines) * device.line_bytes, hierarchy::granule);
  point.set_default({span, least});
  point.set({span, point.number(span) / hierarchy::granule * hierarchy::granule});
  ChaseConfig chase{.size = point.number(span),
                    .access = device.is_gpu ? Access::past_l1 : Access::cached,
                    .fits_cache = true,
                    .seed = setup.seed,
                    .line_bytes = device.line_bytes,
                    .shape = Shape::spread,
                    .lines = point.number(lines),
                    .fits_l1 = false};
  if (point.has(pages)) chase.huge_pages = point.is(pages["huge"]);
  Plan plan = plan_chase(chase, device);
  if (device.is_gpu && point.has(pages)) {
    plan.obstacle = "a GPU's driver chooses its pages; give space=host";
  } else if (chase.size < least) {
    plan.obstacle = fmt::format("{} lines take {}; give a larger size or fewer lines", chase.lines,
                                format_bytes(least));
  }
  return place.complete(plan);
}

// Clearing huge pages takes a CPU most of a second for each GiB, so a suite stops early.
std::vector<Point> translation_suite(Suite suite, const Machine& machine) {
  if (suite != Suite::full) return {};
  if (machine.device.is_gpu) return std::vector<Point>(1);
  std::vector<Point> points = {{pages["small"]}};
  for (const std::int64_t count : hierarchy::usual_lines(machine.device)) {
    for (const std::int64_t size : hierarchy::usual_spans(machine.device, "huge", count)) {
      if (size <= gib) points.push_back({pages["huge"], {lines, count}, {span, size}});
    }
  }
  return points;
}

std::string describe_sweeps(const std::vector<Sample>& samples, const Machine& /*machine*/) {
  // Fewer sizes cannot show a plateau and a step.
  if (samples.size() < 6) return "";
  return hierarchy::describe_tlbs(hierarchy::find_tlbs(samples)) +
         "  Each reach is the last size that fitted. --suite=discover narrows it down.\n";
}

}  // namespace

Family translation_family() {
  return {.name = "Translation",
          .summary = "The reach of each TLB and the cost of a miss, by a chase over many pages.",
          .axes = {node::axis::space, pages.swept_by(default_pages), lines.swept_by(default_lines),
                   span.swept_by(default_spans)},
          .figure = latency_figure,
          .columns = {Column::of(latency_figure), cycles_column},
          .suite = translation_suite,
          .plan = plan_translation,
          .remarks = describe_sweeps};
}

}  // namespace memstrata::latency
