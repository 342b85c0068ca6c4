#pragma once

#include "core/kokkos/kokkos.hpp"
#include "kernels/gather/inputs.hpp"

namespace memstrata::gather {

template <class T>
struct alignas(sizeof(T) >= 8 ? 16 : 8) Pair {
  T a;
  T b;
};

// The two layouts of A and B.
template <class T>
struct Split {
  using Scalar = T;

  explicit Split(Index count)
      : a(allocate<T>("Gather::A", count)), b(allocate<T>("Gather::B", count)) {}
  KOKKOS_FORCEINLINE_FUNCTION Pair<T> operator()(std::uint32_t j) const { return {a(j), b(j)}; }
  KOKKOS_INLINE_FUNCTION void set(Index j, const Pair<T>& pair) const {
    a(j) = pair.a;
    b(j) = pair.b;
  }
  KOKKOS_FORCEINLINE_FUNCTION void prefetch(std::uint32_t j) const {
    memstrata::prefetch(a.data() + j);
    memstrata::prefetch(b.data() + j);
  }

  Array<T> a;
  Array<T> b;
};

template <class T>
struct Interleaved {
  using Scalar = T;

  explicit Interleaved(Index count) : pairs(allocate<Pair<T>>("Gather::AB", count)) {}
  KOKKOS_FORCEINLINE_FUNCTION Pair<T> operator()(std::uint32_t j) const { return pairs(j); }
  KOKKOS_INLINE_FUNCTION void set(Index j, const Pair<T>& pair) const { pairs(j) = pair; }
  KOKKOS_FORCEINLINE_FUNCTION void prefetch(std::uint32_t j) const {
    memstrata::prefetch(pairs.data() + j);
  }

  Array<Pair<T>> pairs;
};

// The backend's own layout: entities adjacent on a GPU, an entity's indices adjacent on a CPU.
using Table =
    Kokkos::View<std::uint32_t**,
                 std::conditional_t<on_gpu, Kokkos::LayoutLeft, Kokkos::LayoutRight>, Memory>;

// The order of the table's rows. Each whole tile is cut into `parts`, whose entities take turns.
struct RowOrder {
  Index tile = 1;
  Index parts = 1;

  bool operator==(const RowOrder&) const = default;

  KOKKOS_INLINE_FUNCTION Index entity(Index row, Index count) const {
    const Index place = row % tile;
    if (row - place + tile > count) return row;
    return row - place + place % parts * (tile / parts) + place / parts;
  }
};

inline void fill_table(const Table& table, const Shape& shape, std::uint64_t seed, RowOrder order) {
  const WindowRows rows(shape, seed);
  Kokkos::parallel_for(
      "Gather::fill_table", Range(0, shape.N), KOKKOS_LAMBDA(Index row) {
        const Index i = order.entity(row, shape.N);
        for (Index k = 0; k < shape.K; ++k) table(row, k) = rows.index(i, k);
      });
}

template <class Source>
struct Arrays {
  using Scalar = typename Source::Scalar;

  Shape shape;
  Table table;
  Source source;
  Array<Scalar> output;
};

// The output is left untouched.
template <class Source>
Arrays<Source> make_arrays(const Shape& shape, std::uint64_t seed) {
  using Scalar = typename Source::Scalar;
  const auto table = allocate_view<Table>("Gather::table", shape.N, shape.K);
  const Source source(shape.N);
  const Inputs<Scalar> inputs(shape, seed);
  fill_table(table, shape, seed, {});
  Kokkos::parallel_for(
      "Gather::fill", Range(0, shape.N), KOKKOS_LAMBDA(Index i) {
        source.set(i, {inputs.a(i), inputs.b(i)});
      });
  return {shape, table, source, allocate<Scalar>("Gather::C", shape.N)};
}

}  // namespace memstrata::gather
