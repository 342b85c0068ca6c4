#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/base/sizes.hpp"
#include "core/kokkos/cpu_vector.hpp"
#include "kernels/stream/workload.hpp"

// The tuned kernel on a CPU. Each worker takes one run of whole cache lines, in explicit vectors.
namespace memstrata::stream {
inline namespace MEMSTRATA_FORM {

template <class T, Op op>
struct CpuKernel {
  using value_type = double;
  using Vector = CpuVector<T>;
  static constexpr Index lanes = cpu_lanes<T>;
  static constexpr Index line = 64 / sizeof(T);
  // A sum adds up this many lines in T, and only their total in double.
  static constexpr Index sum_lines = 32;
  static constexpr Index sum_block = sum_lines * line;
  static constexpr int sums = 4;  // These hide the latency of an addition.

  Element<T, op> element;
  Index workers;
  bool in_memory;  // The arrays are far larger than the caches.

  template <int... Lane>
  static Vector hashes_at(const Element<T, op>& element, Index first,
                          std::integer_sequence<int, Lane...> /*lanes*/) {
    using Words = CpuVector<std::uint32_t, 4 * lanes>;
    const Words hashes = Words{(Lane * Element<T, op>::hash_factor)...} +
                         static_cast<std::uint32_t>(element.hash(first));
    CpuVector<std::int32_t, 4 * lanes> words;
    std::memcpy(&words, &hashes, sizeof(words));
    return __builtin_convertvector(words, Vector);
  }

  // This is Element::at for a vector, which nvcc forbids in a function that a GPU may call.
  static Vector vector_at(const Element<T, op>& element, Index first) {
    Vector x{};
    Vector y{};
    if constexpr (inputs_of < op >> 0) x = load_vector(element.a + first);
    if constexpr (inputs_of < op >> 1) y = load_vector(element.b + first);
    if constexpr (op == Op::write) {
      return hashes_at(element, first, std::make_integer_sequence<int, lanes>()) *
             element.hash_scale;
    }
    if constexpr (op == Op::mul) return static_cast<T>(q) * x;
    if constexpr (op == Op::add) return x + y;
    if constexpr (op == Op::triad) return x + static_cast<T>(q) * y;
    if constexpr (op == Op::dot) return x * y;
    return x;
  }

  // Returns where the worker's share starts, which is also where the one before ends.
  Index start(Index worker) const {
    return std::min(worker * divide_up(element.count, line) / workers * line, element.count);
  }

  __attribute__((flatten, noinline)) void operator()(Index worker) const {
    const Element<T, op> own = element;
    const Index end = start(worker + 1);
    Index i = start(worker);
    if (in_memory) {
      for (; i + lanes <= end; i += lanes) stream_vector(own.c + i, vector_at(own, i));
    }
    for (; i + 2 * lanes <= end; i += 2 * lanes) {
      for_each_index<2>(
          [&](int v) { store_vector(own.c + i + v * lanes, vector_at(own, i + v * lanes)); });
    }
    for (; i < end; ++i) own.c[i] = own.at(i);
  }

  __attribute__((flatten, noinline)) void operator()(Index worker, double& sum) const {
    const Index end = start(worker + 1);
    Index i = start(worker);
    double total = 0;
    while (i + sums * lanes <= end) {
      Vector parts[sums] = {};
      for (const Index last = std::min(i + sum_block, end) - sums * lanes; i <= last;
           i += sums * lanes) {
        // With a single input, a Xeon's hardware prefetchers keep too few lines in flight.
        if (op == Op::read && in_memory) {
          for (Index at = 0; at < sums * lanes; at += line)
            prefetch(element.a + i + at + 64 * line);
        }
        for_each_index<sums>([&](int v) { parts[v] += vector_at(element, i + v * lanes); });
      }
      total += add_lanes<T>((parts[0] + parts[1]) + (parts[2] + parts[3]));
    }
    for (; i < end; ++i) total += element.at(i);
    sum += total;
  }

  void operator()(const Team& team) const { (*this)(Index{team.league_rank()}); }
  void operator()(const Team& team, double& sum) const { (*this)(Index{team.league_rank()}, sum); }
};

template <class T, Op op>
Kernel<T> cpu_kernel(const LaunchPlan& plan) {
  using Functor = CpuKernel<T, op>;
  const auto run = [plan](const Arrays<T>& arrays) {
    const int placed = arrays.stream.placement.workers;
    const int workers = placed > 0 ? placed : Exec().concurrency();
    const Functor functor{Element<T, op>(arrays), workers, plan.bypasses_cache};
    const auto launch = [&](const auto& policy) {
      if constexpr (is_sum<op>) {
        Kokkos::parallel_reduce("Stream::tuned", policy, functor, arrays.sum);
      } else {
        Kokkos::parallel_for("Stream::tuned", policy, functor);
      }
    };
    // A range is cheaper to launch, but only a team's number always means the same thread.
    placed > 0 ? launch(team_per_thread(workers)) : launch(Range(0, workers));
  };
  if constexpr (!is_sum<op>) return {run};
  return {run, Functor::sum_lines + Functor::line, Functor::sum_block};
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::stream
