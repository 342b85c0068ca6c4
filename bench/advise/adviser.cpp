#include "bench/advise/adviser.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/sparse/reorder/order_file.hpp"
#include "kernels/common/indexed/matrix_choice.hpp"
#include "kernels/common/levels.hpp"
#include "kernels/scatter/outline.hpp"

namespace memstrata::advice {
namespace {

namespace axis = indexed::axis;

// The first sweep of each family starts with what most codes have: the file's order, in CSR, with
// atomics.
const std::vector<std::vector<std::string>> sweeps = {
    {"Gather", "layout=csr,sell,tiles"},
    {"Scatter", "variant=atomic", "layout=csr,tiles"},
    {"Scatter", "variant=scatter_view,coloured", "layout=csr"},
    {"Scatter", "variant=transposed", "layout=csr,sell,tiles"}};

indexed::MatrixChoice matrix_of(const Candidate& candidate, const Setup& setup) {
  Point point = candidate.point;
  return {point, setup, [](const sparse::Totals&, std::int64_t) { return 0; }};
}

// Says which cache would hold the mesh, since that decides how much an order can gain.
std::vector<std::string> cache_notes(const indexed::MatrixChoice& mesh, const Machine& machine) {
  const Device& device = machine.device;
  const sparse::Totals& totals = mesh.original().totals;
  const std::int64_t fields =
      mesh.fields.components * mesh.shape.scalar_bytes() * (totals.rows + 2 * totals.columns);
  const std::int64_t whole = fields + 4 * (totals.entries + totals.rows);
  const auto holder = [&](std::int64_t bytes) -> std::string {
    for (const Cache& cache : device.caches) {
      // A GPU's L1 keeps nothing from one pass to the next.
      if (device.is_gpu && cache.level == 1) continue;
      const auto extent = hierarchy::extent_of(hierarchy::name_of(cache), device, machine.threads);
      if (!extent || bytes > extent->most) continue;
      const std::int64_t room = hierarchy::capacity(cache, device, machine.threads);
      const char* const helped = bytes > room ? " together with L2" : "";
      return fmt::format("L{} ({}){}", cache.level, format_bytes(room), helped);
    }
    return "no cache";
  };
  std::string text =
      fmt::format("With Gather's fields in CSR, your mesh takes {}", format_bytes(whole));
  if (!device.knows_caches()) return {text + "; this machine's caches are not known."};
  text += ", and would fit " + holder(whole);
  if (holder(fields) != holder(whole)) {
    text += fmt::format("; the fields alone take {}, and would fit {}", format_bytes(fields),
                        holder(fields));
  }
  if (mesh.copies == 1) return {text + '.'};
  return {text + '.',
          fmt::format(
              "The times are from {} copies, which fit {}. Give copies=1 to rank the mesh alone.",
              mesh.copies, holder(mesh.copies * whole))};
}

// Adds a note for each reason why cases were not ranked, with what those cases have in common.
void add_omissions(const std::vector<Candidate>& candidates, std::vector<std::string>& notes) {
  std::map<std::string, std::vector<const Candidate*>> by_cause;
  for (const Candidate& candidate : candidates) {
    if (candidate.repetitions.empty()) by_cause[candidate.skip_reason].push_back(&candidate);
  }
  for (const auto& [cause, group] : by_cause) {
    std::vector<std::string> settings;
    for (const Axis& varied : {axis::order, scatter::axis::variant, axis::layout}) {
      const std::string setting = group[0]->point.describe({varied});
      const auto has_it = [&](const Candidate* candidate) {
        return candidate->point.describe({varied}) == setting;
      };
      if (std::ranges::all_of(group, has_it)) settings.push_back(setting);
    }
    notes.push_back(fmt::format("Not ranked, {} case{}{}{}: {}.", group.size(),
                                group.size() == 1 ? "" : "s", settings.empty() ? "" : " with ",
                                fmt::join(settings, " "), cause));
  }
}

// Drops the orders that leave the matrix unchanged, which only noise could tell from the file's.
void drop_unchanged_orders(std::vector<Candidate>& candidates, const Setup& setup) {
  for (Candidate& candidate : candidates) {
    if (candidate.repetitions.empty() || candidate.point.is(axis::order["file"])) continue;
    const indexed::MatrixChoice mesh = matrix_of(candidate, setup);
    if (mesh.reordered().matrix != mesh.original()) continue;
    candidate.repetitions.clear();
    candidate.skip_reason = "it leaves the matrix as the file has it";
  }
}

// No code on one thread uses atomics, and there a ScatterView adds plainly.
void put_plain_additions_first(std::vector<Candidate>& candidates) {
  const auto first = std::ranges::find(candidates, "Scatter", &Candidate::family);
  const auto plain = std::find_if(first, candidates.end(), [](const Candidate& candidate) {
    return candidate.point.is(scatter::axis::variant["scatter_view"]);
  });
  std::rotate(first, plain, plain + 1);
}

}  // namespace

std::vector<Request> choose(const std::string& path, const std::vector<std::string>& words) {
  std::map<std::string, std::string> given;
  for (const std::string& word : words) {
    const std::size_t mark = word.find('=');
    const std::string name = lower_case(word.substr(0, mark));
    const bool is_count = name == "s" || name == axis::copies.name || name == axis::components.name;
    if (mark == std::string::npos || mark + 1 == word.size() ||
        (!is_count && name != axis::coords.name && name != axis::order.name)) {
      throw UsageError(
          "--advise chooses its own cases, and takes only coords=, order=, components=, copies= "
          "and S= with their values, not " +
          quoted_input(word));
    }
    const bool is_sweep =
        word.find(',') != std::string::npos || word.find("..") != std::string::npos;
    if (!given.emplace(name, word.substr(mark + 1)).second || (is_count && is_sweep)) {
      throw UsageError(quoted_input(word) + ": --advise ranks one mesh, so give one value");
    }
  }
  given.emplace("order", given.contains("coords") ? "rcm,partition,hilbert" : "rcm,partition");
  given["order"].insert(0, "file,");
  given["matrix"] = path;
  std::vector<Request> requests;
  for (std::vector<std::string> sweep : sweeps) {
    for (const auto& [name, value] : given) sweep.push_back(fmt::format("{}={}", name, value));
    requests.push_back({std::move(sweep)});
  }
  return requests;
}

Advice conclude(std::vector<Candidate> candidates, const Setup& setup) {
  drop_unchanged_orders(candidates, setup);
  if (setup.machine.threads == 1) put_plain_additions_first(candidates);
  const auto [rankings, recommendation, chosen] = rank(candidates);
  Advice advice{rankings, {}, recommendation};
  add_omissions(candidates, advice.notes);
  if (chosen == nullptr) {
    advice.recommendation = "No recommendation, since the file's order in CSR was not measured.";
    return advice;
  }
  const indexed::MatrixChoice mesh = matrix_of(*chosen, setup);
  const Point& point = chosen->point;
  const bool is_square = mesh.original().rows() == mesh.original().columns;
  const auto has_coords = [](const Candidate& candidate) {
    return candidate.point.has(axis::coords);
  };
  if (is_square && std::ranges::none_of(candidates, has_coords)) {
    advice.notes.emplace_back(
        "order=hilbert was not tried; it takes coords=FILE, and a place in order= if that is "
        "given.");
  }
  std::ranges::move(cache_notes(mesh, setup.machine), std::back_inserter(advice.notes));
  advice.file = [mesh, order = point.word(axis::order), name = point.spelled(axis::matrix)] {
    if (order != axis::order["file"].word) {
      return sparse::order_file_text(mesh.reordered().old_rows, {order, "row", name});
    }
    return sparse::order_file_text(sparse::identity(mesh.original().rows()), {order, "row", name});
  };
  return advice;
}

}  // namespace memstrata::advice
