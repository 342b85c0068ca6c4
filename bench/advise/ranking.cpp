#include "bench/advise/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace memstrata::advice {
namespace {

// Returns the first candidate that is surely slower than `first`. They are sorted by time.
Candidates::iterator end_of_tie(Candidates::iterator first, Candidates::iterator last) {
  return std::find_if(first, last,
                      [first](const Candidate* later) { return is_slower(*later, **first); });
}

// Returns the candidates that tie with the fastest, which comes first.
Candidates winners(Candidates candidates) {
  std::ranges::stable_sort(candidates, {}, &Candidate::seconds);
  candidates.erase(end_of_tie(candidates.begin(), candidates.end()), candidates.end());
  return candidates;
}

Candidates usual_of(Candidates candidates) {
  std::erase_if(candidates, [](const Candidate* candidate) { return !candidate->is_usual(); });
  return candidates;
}

std::vector<Ranking::Entry> entries_of(Candidates measured, const Candidate& baseline) {
  std::ranges::stable_sort(measured, {}, &Candidate::seconds);
  std::vector<Ranking::Entry> entries;
  for (auto first = measured.begin(); first != measured.end();) {
    const auto end = end_of_tie(first, measured.end());
    const auto place = static_cast<int>(first - measured.begin()) + 1;
    for (; first != end; ++first) {
      const Candidate& candidate = **first;
      entries.push_back({place, &candidate, baseline.seconds() / candidate.seconds()});
      if (!is_slower(baseline, candidate)) continue;
      entries.back().break_even_passes =
          std::ceil(candidate.prepare_seconds() / (baseline.seconds() - candidate.seconds()));
    }
  }
  return entries;
}

// Whether the candidate was badly disturbed, and might otherwise have been no slower than `other`.
bool may_have_lost_by_disturbance(const Candidate& candidate, const Candidate& other) {
  return candidate.is_badly_disturbed() &&
         candidate.least_seconds_alone() <= (1 + tie_margin) * other.seconds();
}

// Whether a disturbance may have changed the baseline or its two gains.
bool gains_are_in_doubt(const Candidates& measured, const Candidate& chosen,
                        const Candidate& baseline) {
  return std::ranges::any_of(usual_of(measured), [&](const Candidate* usual) {
    if (usual->has_file_order()) return may_have_lost_by_disturbance(*usual, baseline);
    return usual->is_badly_disturbed() && usual->order() == chosen.order() &&
           usual->kernel() == baseline.kernel();
  });
}

std::vector<Ranking::Gain> gains_of(const Candidates& measured, const Candidate& chosen) {
  Candidates before = with_order(usual_of(measured), "file");
  std::ranges::stable_sort(before, {}, &Candidate::seconds);
  const Candidates after = with_order(measured, chosen.order());
  std::vector<Ranking::Gain> gains;
  for (const Candidate* usual : before) {
    const auto renumbered = std::ranges::find(after, usual->kernel(), &Candidate::kernel);
    if (renumbered == after.end()) continue;
    if (usual->is_badly_disturbed() || (*renumbered)->is_badly_disturbed()) continue;
    const double seconds = (*renumbered)->seconds();
    gains.push_back({usual->kernel(), usual->seconds() / seconds, seconds / chosen.seconds()});
  }
  return gains;
}

}  // namespace

bool is_slower(const Candidate& candidate, const Candidate& other) {
  const double least =
      candidate.is_badly_disturbed() ? candidate.least_seconds() : candidate.least_seconds_alone();
  return least > (1 + tie_margin) * other.seconds();
}

const Candidate* fastest(const Candidates& candidates) {
  return candidates.empty() ? nullptr : std::ranges::min(candidates, {}, &Candidate::seconds);
}

Candidates with_order(Candidates candidates, const std::string& order) {
  std::erase_if(candidates, [&](const Candidate* any) { return any->order() != order; });
  return candidates;
}

Candidates best_orders(const Candidates& measured) {
  Candidates best;
  for (const Candidate* candidate : measured) {
    if (candidate == fastest(with_order(measured, candidate->order()))) best.push_back(candidate);
  }
  best = winners(best);
  // Ties do not chain, so an order can tie with both the fastest and the file's, and gain nothing.
  const Candidate* const kept = fastest(with_order(measured, "file"));
  if (kept != nullptr && std::ranges::count(best, kept) == 0) {
    std::erase_if(best, [kept](const Candidate* any) { return !is_slower(*kept, *any); });
    if (best.empty()) best = {kept};
  }
  std::ranges::stable_sort(best, {},
                           [](const Candidate* any) { return any->median_of("order_seconds"); });
  return best;
}

Ranking rank(const Operation& operation, const Candidates& measured,
             const std::optional<std::string>& order) {
  Ranking ranking{.operation = operation,
                  .baseline = fastest(with_order(usual_of(measured), "file"))};
  if (ranking.baseline == nullptr) {
    ranking.withheld = "no baseline was measured in the file's order";
    return ranking;
  }
  const Candidate& baseline = *ranking.baseline;
  ranking.entries = entries_of(measured, baseline);

  const Candidates orders = order ? Candidates() : best_orders(measured);
  const Candidates in_order = with_order(measured, order ? *order : orders.front()->order());
  if (in_order.empty()) {
    ranking.withheld = "it was not measured in the recommended order";
    return ranking;
  }
  // A tie goes to the least change of the user's code, and then to the least preparation. But an
  // order must not be recommended with a kernel in which it gains nothing.
  const bool renumbers = !order && !in_order.front()->has_file_order();
  Candidates tied = winners(in_order);
  std::ranges::stable_sort(tied, {}, [&](const Candidate* any) {
    return std::tuple(renumbers && !is_slower(baseline, *any), any->kernel() != baseline.kernel(),
                      !any->is_usual(), any->prepare_seconds());
  });
  const auto could_be_chosen = [&](const Candidate* rival) {
    return may_have_lost_by_disturbance(*rival, *tied.front());
  };
  if (std::ranges::any_of(order ? in_order : measured, could_be_chosen)) {
    ranking.withheld = fmt::format(
        "other work disturbed {} of its {} cases, and could have changed the result",
        std::ranges::count_if(measured, &Candidate::is_badly_disturbed), measured.size());
    return ranking;
  }
  ranking.chosen = tied.front();
  for (std::size_t t = 1; t < orders.size(); ++t) ranking.tied_orders.push_back(orders[t]->order());
  for (std::size_t t = 1; t < tied.size(); ++t) ranking.tied_kernels.push_back(tied[t]->kernel());
  ranking.gains = gains_of(measured, *ranking.chosen);
  ranking.gains_are_in_doubt = gains_are_in_doubt(measured, *ranking.chosen, baseline);
  return ranking;
}

}  // namespace memstrata::advice
