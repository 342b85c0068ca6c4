#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

// Loops over all the cores that the process may use, for preparation on the host. They need no
// Kokkos. How the work is divided never depends on the number of threads, so neither do results.
namespace memstrata::parallel {

// This many cheap steps outweigh the cost of handing out a task.
inline constexpr std::int64_t default_grain = 16'384;

// Returns how many threads a loop would use. That is 1 inside a loop that runs on several.
int threads();

// Calls `task(t)` for each t below `count`, in any order. If tasks throw, this throws the exception
// of the lowest one, and higher ones may be left out.
void for_tasks(std::int64_t count, const std::function<void(std::int64_t)>& task);

// Makes the system provide the pages of new memory now, on all cores.
void prefault(void* memory, std::size_t bytes);

// Calls `body(begin, end)` for consecutive ranges of `grain` indices that cover 0 to `count`.
template <class Body>
void for_ranges(std::int64_t count, const Body& body, std::int64_t grain = default_grain) {
  for_tasks((count + grain - 1) / grain,
            [&](std::int64_t t) { body(t * grain, std::min((t + 1) * grain, count)); });
}

// Calls `body(i)` for each i below `count`.
template <class Body>
void for_each(std::int64_t count, const Body& body, std::int64_t grain = default_grain) {
  const auto range = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) body(i);
  };
  for_ranges(count, range, grain);
}

// Returns `part(begin, end)` for each of the ranges of `for_ranges`, in their order.
template <class Part>
auto map_ranges(std::int64_t count, const Part& part, std::int64_t grain = default_grain) {
  using Result = decltype(part(count, count));
  static_assert(!std::is_same_v<Result, bool>, "threads cannot share a vector<bool>");
  std::vector<Result> results((count + grain - 1) / grain);
  const auto range = [&](std::int64_t begin, std::int64_t end) {
    results[begin / grain] = part(begin, end);
  };
  for_ranges(count, range, grain);
  return results;
}

// Returns the sum of `term(i)` for each i below `count`.
template <class Term>
auto sum(std::int64_t count, const Term& term, std::int64_t grain = default_grain) {
  using Sum = decltype(term(count));
  const auto part = [&](std::int64_t begin, std::int64_t end) {
    Sum partial{};
    for (std::int64_t i = begin; i < end; ++i) partial += term(i);
    return partial;
  };
  Sum total{};
  for (const Sum& partial : map_ranges(count, part, grain)) total += partial;
  return total;
}

// Returns a vector of zeros. A large one comes several times sooner than from its constructor,
// which takes every page fault on one core.
template <class T>
std::vector<T> zeros(std::int64_t count) {
  std::vector<T> result;
  result.reserve(count);
  prefault(result.data(), count * sizeof(T));
  result.resize(count);
  return result;
}

}  // namespace memstrata::parallel
