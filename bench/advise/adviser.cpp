#include "bench/advise/adviser.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/base/sizes.hpp"
#include "core/base/units.hpp"
#include "kernels/common/levels.hpp"
#include "kernels/scatter/outline.hpp"

namespace memstrata::advice {
namespace {

using Lines = std::vector<std::string>;

// Says which cache would hold the mesh, since that decides how much an order can gain.
Lines cache_notes(const indexed::MatrixChoice& mesh, bool has_values, const Machine& machine) {
  const Device& device = machine.device;
  const sparse::Totals& totals = mesh.original().totals;
  const std::int64_t s = mesh.shape.scalar_bytes();
  const std::int64_t fields = has_values
                                  ? s * (totals.rows + totals.columns)
                                  : mesh.fields.components * s * (totals.rows + 2 * totals.columns);
  const std::int64_t whole = fields + (has_values ? 4 + s : 4) * totals.entries + 4 * totals.rows;
  const char* const no_cache = "no cache";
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
    return no_cache;
  };
  std::string text =
      fmt::format("With {} in CSR, your mesh takes {}",
                  has_values ? "its values" : "Gather's fields", format_bytes(whole));
  if (!device.knows_caches()) return {text + "; this machine's caches are not known."};
  text += ", and would fit " + holder(whole);
  if (holder(fields) != holder(whole)) {
    text += fmt::format("; the {} alone take {}, and would fit {}",
                        has_values ? "vectors" : "fields", format_bytes(fields), holder(fields));
  }
  Lines notes = {text + '.'};
  if (mesh.copies > 1) {
    notes.push_back(fmt::format(
        "The times are from {} copies, which fit {}. Leave out copies= to rank the mesh alone.",
        mesh.copies, holder(mesh.copies * whole)));
  } else if (holder(whole) != no_cache) {
    notes.push_back(fmt::format("If other work empties the caches between passes, give copies={}.",
                                divide_up(beyond_cache * device.sizing_cache_bytes(), whole)));
  }
  return notes;
}

// Returns a note for each reason why cases were not ranked, with what those cases have in common.
Lines omissions(const std::vector<Candidate>& candidates) {
  std::map<std::string, Candidates> by_cause;
  for (const Candidate& candidate : candidates) {
    if (candidate.is_measured()) continue;
    std::string cause = candidate.skip_reason.empty() ? "not run" : candidate.skip_reason;
    if (candidate.is_above_peak()) cause = "the rate is above the hardware's peak, so it is wrong";
    by_cause[(candidate.has_failed ? "FAILED: " : "") + cause].push_back(&candidate);
  }
  Lines notes;
  for (const auto& [cause, group] : by_cause) {
    Lines settings;
    for (const Axis& varied :
         {indexed::axis::order, scatter::axis::variant, indexed::axis::layout}) {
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
  return notes;
}

Lines disturbance_notes(const std::vector<Candidate>& candidates) {
  const auto bad = std::ranges::count_if(candidates, &Candidate::is_badly_disturbed);
  const auto slight = std::ranges::count_if(candidates, &Candidate::is_disturbed) - bad;
  Lines notes;
  if (slight > 0) {
    notes.push_back(fmt::format(
        "Other work took up to {:.0f}% of the time of {} of the cases, so ties are wider, and "
        "gains may be off by as much.",
        100 * tolerable_wait, slight));
  }
  if (std::ranges::any_of(candidates, &Candidate::shared_the_gpu)) {
    notes.emplace_back("Another process has the GPU open; nvidia-smi lists it.");
  } else if (bad > 0) {
    notes.emplace_back(
        "Against other work, leave it a core with OMP_NUM_THREADS, or give "
        "--benchmark_repetitions=9; one undisturbed repetition of a case is enough.");
  }
  return notes;
}

// Ranks the operation's candidates. If there is no baseline, the ranking says why it was skipped.
Ranking rank_operation(const std::vector<Candidate>& candidates, const Operation& operation,
                       const std::optional<std::string>& order = {}) {
  Ranking ranking = rank(operation, measured_of(candidates, operation), order);
  const auto skipped = std::ranges::find_if(candidates, [&](const Candidate& any) {
    return any.family == operation.family && any.has_file_order() && any.is_usual() &&
           !any.skip_reason.empty();
  });
  if (ranking.baseline == nullptr && skipped != candidates.end()) {
    ranking.withheld += fmt::format(" ({})", skipped->skip_reason);
  }
  return ranking;
}

// The orders other than the file's, by what became of them in the first operation.
struct Orders {
  Lines tried;  // Such an order was measured, or is the file's own.
  Lines untried;
};

Orders orders_in(const std::vector<Candidate>& candidates, const Operation& operation) {
  std::map<std::string, bool> was_tried;
  for (const Candidate& candidate : candidates) {
    if (candidate.family != operation.family || candidate.has_file_order()) continue;
    was_tried[candidate.order()] |=
        candidate.is_measured() || candidate.skip_reason == unchanged_matrix;
  }
  Orders orders;
  for (const auto& [name, tried] : was_tried) {
    (tried ? orders.tried : orders.untried).push_back("order=" + name);
  }
  return orders;
}

std::string order_sentence(const Ranking& first, const Orders& orders, bool has_elements) {
  if (orders.tried.empty()) {
    return orders.untried.empty() ? "Only the file's order was asked for."
                                  : "No advice on the order, since no other could be tried.";
  }
  const Candidate& chosen = *first.chosen;
  const std::string ties =
      first.tied_orders.empty()
          ? ""
          : fmt::format(" (a tie with order={})", fmt::join(first.tied_orders, ", order="));
  if (chosen.has_file_order()) {
    return fmt::format("Keep the file's order{}. It was compared with {}.", ties,
                       fmt::join(orders.tried, ", "));
  }
  return fmt::format("Use order={}{}{}.", chosen.order(),
                     has_elements ? " for the nodes and the elements" : "", ties);
}

std::string spoken(const std::string& kernel) {
  if (kernel == "variant=vendor") return "cuSPARSE";
  if (kernel == "variant=kokkos_kernels") return "Kokkos Kernels";
  return kernel == "variant=plain" ? "a plain CSR loop" : kernel;
}

// Says how much faster the chosen candidate is than the baseline, and which step brings how much.
std::string gain_clause(const Ranking& ranking) {
  const Candidate& chosen = *ranking.chosen;
  const Candidate& baseline = *ranking.baseline;
  if (&chosen == &baseline) return "nothing that was tried is surely faster";
  if (ranking.gains_are_in_doubt) return "other work disturbed the cases that would give its gain";
  const std::string before = spoken(baseline.kernel()) + " in the file's order";
  if (!is_slower(baseline, chosen) && !is_slower(chosen, baseline)) {
    return "that is level with " + before;
  }
  const double whole = baseline.seconds() / chosen.seconds();
  if (chosen.kernel() == baseline.kernel()) {
    return fmt::format("renumbering alone makes it {:.2f} times as fast", whole);
  }
  std::string clause = fmt::format("that is {:.2f} times as fast as {}", whole, before);
  const auto gain = std::ranges::find(ranking.gains, baseline.kernel(), &Ranking::Gain::kernel);
  if (chosen.has_file_order() || gain == ranking.gains.end()) return clause;
  return fmt::format("{}: {:.2f} from renumbering alone, and {:.2f} from the {}", clause,
                     gain->renumbering, gain->layout, chosen.is_usual() ? "kernel" : "layout");
}

std::string kernel_sentence(const Ranking& ranking) {
  const std::string_view operation = ranking.operation.spoken;
  if (ranking.chosen == nullptr) {
    return fmt::format("No advice for {}, since {}.", operation, ranking.withheld);
  }
  Lines tied;
  std::ranges::transform(ranking.tied_kernels, std::back_inserter(tied), spoken);
  return fmt::format("For {}, use {}{}; {}.", operation, spoken(ranking.chosen->kernel()),
                     tied.empty() ? "" : fmt::format(" (a tie with {})", fmt::join(tied, ", ")),
                     gain_clause(ranking));
}

// Returns the expression that gives the order to memstrata::sparse.
std::string permutation_call(const indexed::MatrixChoice& mesh) {
  const sparse::Unknowns unknowns = mesh.unknowns();
  if (unknowns.numbering == sparse::Numbering::interleaved) {
    if (mesh.order() == sparse::Order::rcm) {
      if (mesh.mesh().elements) return "sparse::rcm_permutation(A);";
      return fmt::format("sparse::rcm_permutation(A, {});", unknowns.per_node);
    }
    if (mesh.order() == sparse::Order::hilbert) {
      return "sparse::hilbert_permutation(A, coordinates);";
    }
  }
  return "sparse::Permutation(old_rows);  // These are the order file's numbers, less 1.";
}

Lines library_call(const Candidate& chosen, const indexed::MatrixChoice& mesh) {
  const sparse::Matrix& matrix = mesh.original();
  const bool is_square = matrix.rows() == matrix.columns;
  const bool permutes = !chosen.has_file_order() && is_square;
  Lines lines = {fmt::format("With <memstrata/sparse.hpp>, for a {}KokkosSparse::CrsMatrix A:",
                             chosen.has_file_order() || is_square ? "" : "renumbered "),
                 "  namespace sparse = memstrata::sparse;"};
  if (permutes) lines.push_back("  const auto order = " + permutation_call(mesh));
  const auto block_size = static_cast<int>(chosen.median_of("block_size"));
  Lines options;
  if (permutes) options.emplace_back(".permutation = order");
  // A mesh does not say how many unknowns its nodes have in A, so the library detects them.
  if (!mesh.mesh().elements) {
    options.push_back(
        ".format = sparse::Format::" +
        (block_size > 1 ? fmt::format("blocks, .block_size = {}", block_size) : "tiles"));
  }
  lines.push_back(fmt::format(
      "  const sparse::DeviceMatrix<{}> matrix(A{});", mesh.shape.S == 1 ? "float" : "double",
      options.empty() ? "" : fmt::format(", {{{}}}", fmt::join(options, ", "))));
  lines.push_back(fmt::format(
      "  matrix.multiply(x, y);{}",
      permutes ? "  // Keep the vectors in the new order; order.to_new and to_old convert." : ""));
  return lines;
}

}  // namespace

Advice conclude(const std::vector<Candidate>& candidates, const Schedule& schedule,
                const Setup& setup) {
  const Operation& operation = schedule.operations().front();
  const indexed::MatrixChoice mesh = schedule.mesh(setup);
  Advice advice{.notes = omissions(candidates)};
  if (!mesh.has_points() && !schedule.has_given_orders()) {
    advice.notes.emplace_back("order=hilbert was not tried; it takes coords=FILE.");
  }
  if (std::ranges::any_of(candidates, &Candidate::is_predicted)) {
    advice.notes.emplace_back(
        "No library's SpMV and no coloured scatter can be predicted, so they were not tried.");
  }
  if (mesh.mesh().elements) {
    advice.notes.emplace_back(
        "The times are for one unknown a node; for several, give --advise=MATRIX coords=MESH.");
    advice.notes.emplace_back("The elements' order follows from the nodes', and was not timed.");
  }
  std::ranges::move(disturbance_notes(candidates), std::back_inserter(advice.notes));
  const auto was_throttled = [](const Candidate& any) { return any.median_of("throttled") > 0; };
  if (const auto throttled = std::ranges::count_if(candidates, was_throttled); throttled > 0) {
    advice.notes.push_back(fmt::format("The GPU was throttled in {} of the cases.", throttled));
  }
  std::ranges::move(cache_notes(mesh, operation.family == "SpMV", setup.machine),
                    std::back_inserter(advice.notes));

  Ranking first = rank_operation(candidates, operation);
  // One impossible time puts the clock, and so every other time, in doubt.
  if (std::ranges::any_of(candidates, &Candidate::is_above_peak)) {
    first = {.operation = operation,
             .entries = first.entries,
             .baseline = first.baseline,
             .withheld = "a rate above the hardware's peak puts the times in doubt"};
  }
  advice.rankings = {first};
  for (const Operation& later : std::span(schedule.operations()).subspan(1)) {
    // No candidate has the empty order, so nothing is chosen unless the first operation has chosen.
    const std::string order = first.chosen != nullptr ? first.chosen->order() : "";
    advice.rankings.push_back(rank_operation(candidates, later, order));
    if (const Problem obstacle = schedule.obstacle(later, setup)) {
      advice.rankings.back().withheld = *obstacle;
    }
  }
  if (first.chosen == nullptr) {
    advice.recommendation = {
        fmt::format("No recommendation: for {}, {}.", operation.spoken, first.withheld)};
    advice.undecided = fmt::format("--advise cannot advise: {}", first.withheld);
    return advice;
  }

  const Orders orders = orders_in(candidates, operation);
  advice.recommendation = {order_sentence(first, orders, mesh.has_elements())};
  for (const Ranking& ranking : advice.rankings) {
    advice.recommendation.push_back(kernel_sentence(ranking));
    if (!schedule.is_required(ranking.operation)) continue;
    const std::string_view subject = ranking.operation.spoken;
    if (ranking.chosen == nullptr) {
      advice.undecided = fmt::format("--advise cannot advise on {}: {}", subject, ranking.withheld);
    } else if (ranking.gains_are_in_doubt) {
      advice.undecided =
          fmt::format("--advise cannot give the gain of {}: other work disturbed it", subject);
    }
  }
  if (!orders.tried.empty() || orders.untried.empty()) advice.order = first.chosen;
  if (!orders.untried.empty() && (orders.tried.empty() || schedule.has_given_orders())) {
    advice.undecided = fmt::format("--advise could not try {}", fmt::join(orders.untried, " or "));
  }
  if (const auto failed = std::ranges::count_if(candidates, &Candidate::has_failed); failed > 0) {
    advice.recommendation.push_back(
        fmt::format("This advice ignores {} FAILED case{}.", failed, failed == 1 ? "" : "s"));
  }
  return advice;
}

Lines steps_to_apply(const Advice& advice, const Setup& setup,
                     const std::vector<std::filesystem::path>& order_files) {
  const Ranking& first = advice.rankings.front();
  if (first.chosen == nullptr) return {};
  const indexed::MatrixChoice mesh = matrix_of(first.chosen->point, setup);
  Lines lines;
  if (order_files.size() > 1) {
    lines.push_back(fmt::format("The order of the nodes is in {}, and that of the elements in {}.",
                                order_files[0].string(), order_files[1].string()));
  } else if (!order_files.empty()) {
    lines.push_back(fmt::format("The order is in {}.", order_files[0].string()));
  } else if (!first.chosen->has_file_order()) {
    lines.push_back(fmt::format("--advise-out=order.mtx writes the order{}.",
                                mesh.has_elements() ? "s of the nodes and the elements" : ""));
  }
  if (first.operation.family == "SpMV" && !first.chosen->is_usual()) {
    std::ranges::move(library_call(*first.chosen, mesh), std::back_inserter(lines));
  }
  return lines;
}

}  // namespace memstrata::advice
