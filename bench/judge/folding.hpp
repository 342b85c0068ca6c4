#pragma once

#include <string>
#include <vector>

#include "bench/judge/json.hpp"
#include "bench/judge/run.hpp"

// The steps by which the reader makes one case of its rows. Nothing outside bench/judge includes
// this. They throw Malformed.
namespace memstrata::judge {

// The entries of `benchmarks` that have one `run_name`, by their kind.
struct CaseRows {
  std::string name;
  const Node* first = nullptr;
  std::vector<const Node*> repetitions;
  // Any of these may be absent.
  const Node* mean = nullptr;
  const Node* median = nullptr;
  const Node* stddev = nullptr;
  const Node* failed = nullptr;
  const Node* skipped = nullptr;

  void add(const Node& row);

  // Returns the row that tells of the ranks: that of a failure, or this aggregate, or the first.
  const Node& for_ranks(const Node* aggregate) const;
};

// Takes what the rows state. Where they do not describe the case its family stays empty, and where
// they do not declare its metric the scale is 0.
CaseResult fold_rows(const CaseRows& rows, const Run& run);

// Fills CaseResult::ranks, but for the samples. A run without MPI has one rank.
void read_ranks(CaseResult& result, const CaseRows& rows, std::size_t ranks);

// Adds the sample of each rank, and sorts the outliers.
void add_rank_samples(CaseResult& result, const CaseRows& rows);

SkipCause skip_cause_of(const Node& entry);
std::uint32_t to_mask(double number);
bool all_positive(const std::vector<double>& values);  // False if there are none.

// Fills Run::hosts and Run::gpus from the context.
void read_hardware(Run& run);

// Returns the enumerator that name_of spells so. A later release may know more values than this
// one, so those get the fallback.
template <class Enum>
Enum enum_named(std::string_view name, Enum last, Enum fallback) {
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (name_of(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  }
  return fallback;
}

// Adds what older releases did not write, to the context and to each case. No other function parses
// a name or knows a family.
void bring_up_to_date(Run& run);

// Adds the samples of the case and of its ranks, and its limit. This needs the direction of the
// metric, and so comes last.
void add_samples(CaseResult& result, const CaseRows& rows);

}  // namespace memstrata::judge
