#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "bench/judge/folding.hpp"

// Takes what each rank measured from the rows of a case.
namespace memstrata::judge {
namespace {

using RankValues = std::vector<std::optional<double>>;

// Empty if the row has no such list.
RankValues by_rank(const Node& row, std::string_view key, std::size_t ranks) {
  const std::span<const Node> list = list_field(row, key);
  if (!list.empty() && list.size() != ranks) {
    throw Malformed(fmt::format("it has {} {} for {} ranks", list.size(), key, ranks));
  }
  RankValues values;
  values.reserve(list.size());
  for (const Node& value : list) {
    if (!value.is_null() && !value.number()) {
      throw Malformed(fmt::format("'{}' holds something that is not a number", key));
    }
    values.push_back(value.number());
  }
  return values;
}

int rank_number(const Node& number, const char* key, std::size_t ranks) {
  if (number.kind != Node::Kind::whole || number.whole < 0 ||
      static_cast<std::size_t>(number.whole) >= ranks) {
    throw Malformed(fmt::format("'{}': the context has no rank {}", key,
                                number.to_fact().to_json().substr(0, 20)));
  }
  return static_cast<int>(number.whole);
}

void read_rank_problems(CaseResult& result, const Node& row) {
  const std::span<const Node> problems = list_field(row, "rank_problems");
  for (std::size_t rank = 0; rank < result.ranks.size(); ++rank) {
    RankResult& own = result.ranks[rank];
    if (result.status == Status::passed || (!problems.empty() && own.mean)) continue;
    // A failure that names no rank is that of rank 0, which writes such a row when it is aborted.
    const bool failed = result.status == Status::failed && problems.empty() && rank == 0;
    own.status = failed ? Status::failed : Status::skipped;
    own.message = result.message;
    own.skip_cause = result.skip_cause;
    own.mean.reset();
  }
  for (const Node& entry : problems) {
    const RankProblem& problem = result.rank_problems.emplace_back(
        RankProblem{rank_number(entry["rank"], "rank_problems", result.ranks.size()),
                    text_field(entry, "status"), text_field(entry, "message", "")});
    RankResult& own = result.ranks[problem.rank];
    own.status = problem.status == "skipped" ? Status::skipped : Status::failed;
    own.message = problem.message;
    own.skip_cause = skip_cause_of(entry);
  }
}

// Where the rows tell only that the case was throttled, the slowest rank is taken for the one.
void attribute_throttling(CaseResult& result) {
  if (result.ranks.front().throttle_reasons || result.counter("throttled") <= 0) return;
  const double sign = result.metric.higher_is_better ? 1 : -1;
  const auto slowest = std::ranges::min_element(result.ranks, {}, [sign](const RankResult& rank) {
    return rank.sample ? sign * rank.sample->median : std::numeric_limits<double>::infinity();
  });
  const std::uint32_t mask = to_mask(result.counter("throttle_reasons"));
  slowest->throttle_reasons = mask != 0 ? mask : unknown_throttle_reason;
}

}  // namespace

void read_ranks(CaseResult& result, const CaseRows& rows, std::size_t ranks) {
  const Node& middle = rows.for_ranks(rows.median);
  const Node& average = rows.for_ranks(rows.mean);
  const RankValues means = by_rank(average, "rank_values", ranks);
  const RankValues waits = by_rank(middle, "rank_core_wait_fraction", ranks);
  const RankValues others = by_rank(middle, "rank_other_processes", ranks);
  const RankValues masks = by_rank(middle, "rank_throttle_reasons", ranks);
  result.ranks.resize(ranks);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const auto own_or_common = [&](const RankValues& values, std::string_view counter) {
      return values.empty() ? result.median(counter) : values[rank].value_or(0);
    };
    RankResult& own = result.ranks[rank];
    if (!means.empty()) {
      own.mean = means[rank];
    } else if (result.counters.contains(result.metric.counter)) {
      own.mean = result.counter(result.metric.counter);
    }
    own.core_wait_fraction = own_or_common(waits, "core_wait_fraction");
    own.other_processes = own_or_common(others, "other_processes");
    if (!masks.empty()) own.throttle_reasons = to_mask(masks[rank].value_or(0));
  }
  for (const Node& number : list_field(average, "outliers")) {
    result.outliers.push_back(rank_number(number, "outliers", ranks));
  }
  read_rank_problems(result, average);
}

void add_rank_samples(CaseResult& result, const CaseRows& rows) {
  const std::size_t ranks = result.ranks.size();
  const RankValues medians = by_rank(rows.for_ranks(rows.median), "rank_values", ranks);
  std::vector<RankValues> repetitions;
  repetitions.reserve(rows.repetitions.size());
  for (const Node* row : rows.repetitions) {
    repetitions.push_back(by_rank(*row, "rank_values", ranks));
  }
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    RankResult& own = result.ranks[rank];
    if (own.status != Status::passed) continue;
    std::vector<double> values;
    values.reserve(repetitions.size());
    for (const RankValues& repetition : repetitions) {
      if (!repetition.empty()) values.push_back(repetition[rank].value_or(0));
    }
    if (medians.empty()) {
      own.sample = result.sample;
    } else if (const double middle = medians[rank].value_or(0); middle <= 0) {
      continue;
    } else if (all_positive(values)) {
      own.sample = summarize(values);
    } else {
      own.sample = moved_to(result.sample.value_or(summarize({middle})), middle);
    }
    if (own.sample) own.sample->waited = waiting_share(own.core_wait_fraction, own.other_processes);
  }
  attribute_throttling(result);
  const double sign = result.metric.higher_is_better ? 1 : -1;
  std::ranges::stable_sort(result.outliers, {},
                           [&](int rank) { return sign * result.ranks[rank].mean.value_or(0); });
}

}  // namespace memstrata::judge
