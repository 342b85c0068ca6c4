#pragma once

#include <bit>
#include <cstring>
#include <utility>

#include "core/kokkos/cpu_vector.hpp"
#include "kernels/gather/sources.hpp"

// Gather's loads and arithmetic in a CPU's vector registers.
namespace memstrata::gather {

template <class T>
Pair<T> pair_at(const Split<T>& source, std::uint32_t j) {
  return source(j);
}

// This returns a reference, since GCC passes a copy of a complex pair through the stack.
template <class T>
const Pair<T>& pair_at(const Interleaved<T>& source, std::uint32_t j) {
  return source.pairs(j);
}

// Holds one scalar in each lane. A complex one has its real and imaginary parts in separate
// vectors.
template <class T>
struct Lanes {
  using Real = RealOf<T>;
  static constexpr int count = cpu_lanes<Real>;
  static constexpr int parts = is_complex<T> ? 2 : 1;

  // Returns one vector of the scalars as they lie in memory.
  template <int Half, int... L>
  CpuVector<Real> interleaved(std::integer_sequence<int, L...> /*lanes*/) const {
    return shuffle<Real, (L % 2 * count + (Half * count + L) / 2)...>(part[0], part[1]);
  }

  // `streams` stores past the caches, for which `output` must be aligned to a vector.
  void store(T* output, bool streams = false) const {
    const auto put = [streams](Real* first, CpuVector<Real> values) {
      streams ? stream_vector(first, values) : store_vector(first, values);
    };
    if constexpr (is_complex<T>) {
      constexpr std::make_integer_sequence<int, count> lanes;
      put(reinterpret_cast<Real*>(output), interleaved<0>(lanes));
      put(reinterpret_cast<Real*>(output) + count, interleaved<1>(lanes));
    } else {
      put(output, part[0]);
    }
  }

  void clear() { *this = {}; }

  // Does x += b x in every lane.
  void step(const Lanes& b) {
    const CpuVector<Real> real = part[0];
    part[0] += b.part[0] * real;
    if constexpr (is_complex<T>) {
      part[0] -= b.part[1] * part[1];
      part[1] = part[1] + b.part[0] * part[1] + b.part[1] * real;
    }
  }

  void operator+=(const Lanes& other) {
    for_each_index<parts>([&](int p) { part[p] += other.part[p]; });
  }

  void operator*=(Real factor) {
    for_each_index<parts>([&](int p) { part[p] *= factor; });
  }

  CpuVector<Real> part[parts];
};

template <class T>
struct PairLanes {
  Lanes<T> a;
  Lanes<T> b;
};

// Returns indices[lane]. Two lanes share one load, since loads limit a core.
inline std::size_t index_of(const std::uint32_t* indices, int lane) {
  std::uint64_t both = 0;
  std::memcpy(&both, indices + lane / 2 * 2, sizeof(both));
  const bool is_low = lane % 2 == (std::endian::native == std::endian::little ? 0 : 1);
  return is_low ? static_cast<std::uint32_t>(both) : both >> 32;
}

// Loads lane l from the addresses a(l) and b(l). A real b must directly follow its a.
template <class T, class A, class B>
PairLanes<T> load_adjacent(const A& a, [[maybe_unused]] const B& b) {
  PairLanes<T> lanes;
  if constexpr (is_complex<T>) {
    gather_pairs<double>(a, lanes.a.part[0], lanes.a.part[1]);
    gather_pairs<double>(b, lanes.b.part[0], lanes.b.part[1]);
  } else {
    gather_pairs<T>(a, lanes.a.part[0], lanes.b.part[0]);
  }
  return lanes;
}

template <class T, class Address, int... L>
Lanes<T> load_singly(const Address& address, std::integer_sequence<int, L...> /*lanes*/) {
  return {{CpuVector<T>{*address(L)...}}};
}

// Loads the a and b of indices[l] into lane l.
template <class T>
PairLanes<T> load_lanes(const Interleaved<T>& source, const std::uint32_t* indices) {
  const Pair<T>* const pairs = source.pairs.data();
  return load_adjacent<T>([=](int l) { return &pairs[index_of(indices, l)].a; },
                          [=](int l) { return &pairs[index_of(indices, l)].b; });
}

template <class T>
PairLanes<T> load_lanes(const Split<T>& source, const std::uint32_t* indices) {
  const auto a = [indices, first = source.a.data()](int l) { return first + index_of(indices, l); };
  const auto b = [indices, first = source.b.data()](int l) { return first + index_of(indices, l); };
  if constexpr (is_complex<T>) {
    return load_adjacent<T>(a, b);
  } else {
    constexpr std::make_integer_sequence<int, Lanes<T>::count> lanes;
    return {load_singly<T>(a, lanes), load_singly<T>(b, lanes)};
  }
}

template <class Source>
void prefetch_lanes(const Source& source, const std::uint32_t* indices) {
  for (int l = 0; l < Lanes<typename Source::Scalar>::count; ++l) {
    source.prefetch(indices[l]);
    asm volatile("");  // Otherwise GCC sees no effect in this function, and drops its calls.
  }
}

// Runs the chains of several vectors together. Eight independent multiply-adds keep two units of
// four cycles' latency busy.
template <class T>
struct Chains {
  static constexpr int batch = 8 / Lanes<T>::parts;

  // The sums are cleared one by one, since a string instruction would take longer than a short row.
  Chains() {
    for_each_index<batch>([&](int v) { sums[v].clear(); });
  }

  // Adds the chains of the pairs load(v) to sums[v], for each v below `count`.
  template <class Load>
  void add(int count, int U, int F, const Load& load) {
    PairLanes<T> pairs[batch];
    for (int v = 0; v < count; ++v) pairs[v] = load(v);
    for (int v = count; v < batch; ++v) pairs[v] = {};
    Lanes<T> b[batch];
    for_each_index<batch>([&](int v) { b[v] = pairs[v].b; });
    for (int u = 1;; ++u) {
      Lanes<T> x[batch];
      for_each_index<batch>([&](int v) { x[v] = pairs[v].a; });
      for (int f = 0; f < F; ++f) for_each_index<batch>([&](int v) { x[v].step(b[v]); });
      for_each_index<batch>([&](int v) { sums[v] += x[v]; });
      if (u == U) return;
      for_each_index<batch>([&](int v) { pairs[v].a *= static_cast<RealOf<T>>(chain_ratio); });
    }
  }

  Lanes<T> sums[batch];
};

}  // namespace memstrata::gather
