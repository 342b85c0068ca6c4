#include "bench/advise/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "bench/advise/ranking.hpp"
#include "bench/cli/axis_syntax.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "kernels/gather/outline.hpp"
#include "kernels/spmv/axes.hpp"

namespace memstrata::advice {
namespace {

using Words = std::vector<std::string>;

constexpr Axis operation_axis{.name = "operation", .words = names_of(operations)};

// An order that takes this many times as long as the best gets no further layouts.
constexpr double hopeless_ratio = 1.25;

// Returns the operation's kernels as sweeps. The usual ones come first.
std::vector<Words> kernels_of(const Operation& operation, const Machine& machine,
                              const indexed::MatrixChoice& mesh, bool to_predict) {
  const bool on_gpu = machine.device.is_gpu;
  if (operation.family == "SpMV") {
    std::vector<Words> sweeps;
    if (machine.backend == "cuda" && !to_predict) sweeps.push_back({"variant=vendor"});
    if (!to_predict) sweeps.push_back({"variant=kokkos_kernels"});
    // Nobody who has a library multiplies with one GPU thread a row.
    if (!on_gpu || !machine.has_kokkos_kernels || to_predict) sweeps.push_back({"variant=plain"});
    sweeps.push_back({mesh.unknowns().per_node > 1 ? "layout=auto,tiles" : "layout=auto"});
    return sweeps;
  }
  if (operation.family == "Gather") {
    return {{mesh.fields.components > 1 ? "variant=tuned" : "variant=plain,tuned", "layout=csr"},
            {"layout=sell"},
            {"layout=tiles"}};
  }
  // On a GPU a ScatterView adds atomically. On one thread it adds plainly, as any code would.
  const char* const usual = on_gpu                 ? "variant=atomic"
                            : machine.threads == 1 ? "variant=scatter_view"
                                                   : "variant=atomic,scatter_view";
  std::vector<Words> sweeps = {{usual, "layout=csr"},
                               {"variant=transposed", "layout=csr,sell,tiles"},
                               {"variant=atomic", "layout=tiles"}};
  if ((on_gpu || machine.threads > 1) && !to_predict) {
    sweeps.push_back({"variant=coloured", "layout=csr"});
  }
  return sweeps;
}

// The first operation runs its usual kernels and one layout of ours in every order.
Problem reason_against_layout(const Candidate& next, const Candidates& measured) {
  const Candidates in_order = with_order(measured, next.order());
  if (next.is_usual() || std::ranges::all_of(in_order, &Candidate::is_usual)) return {};
  if (std::ranges::count(in_order, next.kernel(), &Candidate::kernel) > 0) {
    return "layout=auto took that layout, and was measured";
  }
  if (std::ranges::any_of(in_order, &Candidate::is_badly_disturbed) ||
      fastest(in_order)->least_seconds() <= hopeless_ratio * fastest(measured)->seconds()) {
    return {};
  }
  return fmt::format("the order had taken over {} times as long as the best", hopeless_ratio);
}

}  // namespace

indexed::MatrixChoice matrix_of(Point point, const Setup& setup) {
  const std::int64_t scalar_bytes = 4 * point.number(indexed::axis::S);
  return {point, setup, [scalar_bytes](const sparse::Totals& totals, std::int64_t copies) {
            return indexed::matrix_device_bytes(totals, copies, scalar_bytes, true);
          }};
}

Schedule::Schedule(const std::string& path, const Words& words, double metis_seconds)
    : metis_seconds_(metis_seconds) {
  const Words lists = {"operation", "order"};
  const Words single_values = {"s", "copies", "components", "unknowns", "numbering"};
  for (const std::string& word : words) {
    const std::size_t mark = word.find('=');
    const std::string name = lower_case(word.substr(0, mark));
    const bool is_single = std::ranges::count(single_values, name) > 0;
    if (mark == std::string::npos || mark + 1 == word.size() ||
        (!is_single && name != "coords" && std::ranges::count(lists, name) == 0)) {
      throw UsageError(
          "--advise chooses its own cases, and takes only coords=, operation=, order=, unknowns=, "
          "numbering=, components=, copies= and S= with their values, not " +
          quoted_input(word));
    }
    const bool is_sweep =
        word.find(',') != std::string::npos || word.find("..") != std::string::npos;
    if (!given_.emplace(name, word.substr(mark + 1)).second || (is_single && is_sweep)) {
      throw UsageError(quoted_input(word) + ": --advise ranks one mesh, so give one value");
    }
  }
  has_given_operations_ = !given_.emplace("operation", "spmv,gather,scatter").second;
  const std::vector<Choice> asked = parse_choices(operation_axis, given_.at("operation"));
  given_.erase("operation");
  for (const Operation& operation : advice::operations) {
    const auto is_it = [&](const Choice& choice) {
      return to_text(std::get<Value>(choice)) == operation.name;
    };
    if (std::ranges::any_of(asked, is_it)) operations_.push_back(operation);
  }
  if (given_.contains("components") && operations_.back().family == "SpMV") {
    throw UsageError("components is for gather and scatter; a matrix's own are its unknowns=");
  }
  // The user's solver holds one copy, and more would change what fits the caches.
  given_.emplace("copies", "1");
  given_.emplace("s", "2");
  given_["matrix"] = path;
}

bool Schedule::is_required(const Operation& operation) const {
  return has_given_operations_ || operation.name == operations_.front().name;
}

// Gather refuses some matrices that SpMV takes, such as those with long rows in float.
Problem Schedule::obstacle(const Operation& operation, const Setup& setup) const {
  if (is_required(operation) || operation.family != "Gather") return {};
  Point point = point_in_file_order();
  point.set(gather::axis::variant["tuned"]);
  try {
    gather::resolve(point, setup);
    return {};
  } catch (const UsageError& error) {
    return error.what();
  }
}

indexed::MatrixChoice Schedule::mesh(const Setup& setup) const {
  return matrix_of(point_in_file_order(), setup);
}

Point Schedule::point_in_file_order() const {
  using namespace indexed::axis;
  Point point = {order["file"]};
  for (const Axis& known :
       {spmv::axis::S, matrix, coords, copies, components, unknowns, numbering}) {
    const auto text = given_.find(lower_case(known.name));
    if (text == given_.end()) continue;
    point.set({known, std::get<Value>(parse_choices(known, text->second).front())});
  }
  return point;
}

std::vector<Request> Schedule::requests(const Setup& setup, bool to_predict) const {
  const indexed::MatrixChoice choice = mesh(setup);
  std::map<std::string, std::string> values = given_;
  values.emplace("order", choice.has_points() ? "hilbert,rcm,partition" : "rcm,partition");
  values["order"].insert(0, "file,");
  std::vector<Request> all;
  for (const Operation& operation : operations_) {
    if (obstacle(operation, setup)) continue;
    // The first operation's repetitions take turns on new buffers, so that a slow moment of the
    // machine cannot pass for a gain. That also makes it run first. The others prepare only once.
    const bool is_first = operation.name == operations_.front().name;
    const Effort effort = is_first ? Effort{.rounds = 3} : Effort{.time_share = 0.5, .rounds = 1};
    for (Words words : kernels_of(operation, setup.machine, choice, to_predict)) {
      words.emplace(words.begin(), operation.family);
      for (const auto& [name, value] : values) {
        if (name == "components" && operation.family == "SpMV") continue;
        words.push_back(fmt::format("{}={}", name, value));
      }
      all.push_back({.words = std::move(words), .effort = effort});
    }
  }
  return all;
}

Problem Schedule::reason_to_leave_out(const Candidate& next,
                                      const std::vector<Candidate>& candidates,
                                      const Setup& setup) const {
  if (next.has_file_order() && next.is_usual()) return {};
  const Operation& first = operations_.front();
  const Candidates measured = measured_of(candidates, first);
  if (next.family == first.family) {
    const Problem reason = reason_against_order(next, setup);
    return reason ? reason : reason_against_layout(next, measured);
  }
  if (!measured.empty() && next.order() == best_orders(measured).front()->order()) return {};
  return fmt::format("a mesh has one numbering, and {} chose another", first.spoken);
}

Problem Schedule::reason_against_order(const Candidate& next, const Setup& setup) const {
  if (next.has_file_order()) return {};
  const indexed::MatrixChoice choice = matrix_of(next.point, setup);
  const bool limits_metis = choice.order() == sparse::Order::partition && !has_given_orders();
  const char* const remedy = limits_metis ? "; name it in order= to try it" : "";
  if (limits_metis && choice.estimated_seconds() > metis_seconds_) {
    return fmt::format("METIS would take about {:.0f} s{}", choice.estimated_seconds(), remedy);
  }
  try {
    if (limits_metis) choice.reorder_within(3 * metis_seconds_);
    return choice.changes_pattern() ? Problem() : Problem(unchanged_matrix);
  } catch (const Unavailable& error) {
    return std::string(error.what()) + remedy;
  } catch (const std::bad_alloc&) {
    return "finding the order ran out of memory";
  }
}

}  // namespace memstrata::advice
