#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/advise/candidates.hpp"

namespace memstrata::advice {

// Times within this share of each other are a tie.
inline constexpr double tie_margin = 0.03;

// Whether the first is surely slower than the second. A disturbance only ever slows a repetition,
// so the first is judged by its best one, less any tolerable wait. A bad disturbance
// makes no tie; `rank` withholds a choice that it could have changed.
bool is_slower(const Candidate& candidate, const Candidate& other);

// Returns the candidate of least median time, or null if there is none.
const Candidate* fastest(const Candidates& candidates);

Candidates with_order(Candidates candidates, const std::string& order);

// The measured candidates of one operation, and what follows from them.
struct Ranking {
  struct Entry {
    int place = 0;  // Entries that tie share a place.
    const Candidate* candidate = nullptr;
    double gain = 1;  // It is this many times as fast as the baseline.
    // It is empty unless the entry is surely faster than the baseline.
    std::optional<double> break_even_passes;
  };

  // What a user of one usual kernel gains from the advice, in its two steps.
  struct Gain {
    std::string kernel;
    double renumbering = 1;  // This is the kernel's own gain from the chosen order.
    double layout = 1;       // The chosen kernel adds this, in that order.
  };

  Operation operation;
  std::vector<Entry> entries;           // The fastest comes first.
  const Candidate* baseline = nullptr;  // This is the fastest usual kernel in the file's order.

  // Without a chosen candidate, `withheld` says why, and the members after it are empty.
  const Candidate* chosen = nullptr;
  std::string withheld;
  std::vector<std::string> tied_orders;
  std::vector<std::string> tied_kernels;  // These are in the chosen order.
  std::vector<Gain> gains;
  // The choice holds, but other work may have changed the baseline or its two gains.
  bool gains_are_in_doubt = false;
};

// Returns the best candidate of each order that ties with the fastest, the cheapest to find first.
Candidates best_orders(const Candidates& measured);

// Ranks the measured candidates of an operation, and chooses among those that have the `order`.
// Without one, it chooses the order too.
Ranking rank(const Operation& operation, const Candidates& measured,
             const std::optional<std::string>& order = {});

}  // namespace memstrata::advice
