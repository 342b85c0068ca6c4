// The multiplication on CPUs. A core takes a tile, with its lanes in vector registers. No branch
// depends on the length of a row.

#include <utility>

#include "core/kokkos/cpu_vector.hpp"
#include "core/sparse/spmv/tiled_pattern.hpp"

namespace memstrata::sparse {
namespace {

#ifndef PF
#define PF 1
#endif
#ifndef LOC
#define LOC 3
#endif
#ifndef AHEAD
#define AHEAD 2048
#endif
constexpr int line_bytes = 64;
// The values are requested this far ahead, since a core's own prefetcher stops at every page.
constexpr int prefetch_bytes = AHEAD;

template <class Scalar, int Block>
class CoreKernel {
 public:
  CoreKernel(const Product<Scalar>& product, Index tiles) : product_(product), tiles_(tiles) {}

  __attribute__((flatten)) void operator()(Index number) const {
    const Product<Scalar> product = product_;
    const Tile tile = product.tiles[number];
    const std::uint32_t* const indices = product.indices + number * shape.capacity();
    const Scalar* const values = product.values + number * shape.tile_values();
    const int steps = std::min<int>(shape.depth, tile.entries);
    const Index next = std::min(number + 1, tiles_ - 1);
    const Ahead ahead = {product.indices + next * shape.capacity(), product.tiles[next].granules};

    alignas(line_bytes) Scalar sums[(shape.depth + 1) * Block * lanes];
    if (Block == 1 && tile.granules > 0) {
      alignas(line_bytes) Scalar stage[shape.capacity()];
      const std::uint32_t* const granules = indices + shape.capacity() / 2;
      for (int n = 0; n < tile.granules; ++n) {
        std::memcpy(stage + n * granule_columns, product.x + granules[n],
                    granule_columns * sizeof(Scalar));
      }
      sum_lanes<std::uint16_t>(values, indices, stage, steps, ahead, sums);
    } else {
      sum_lanes<std::uint32_t>(values, indices, product.x, steps, ahead, sums);
    }

    // The sum of row r of a block lies r vectors after that of its first row.
    const std::uint16_t* const row_ends = product.row_ends + number + tile.first_row;
    const auto sums_of = [&](int row) {
      return sums + row_ends[row] / lanes * (Block * lanes) + row_ends[row] % lanes;
    };
    const Scalar* const tails = sums + shape.depth * Block * lanes;
    for (int lane = 1; lane < lanes; ++lane) {
      const LaneStart start = product.lane_starts[number * lanes + lane];
      for (int earlier = lane - start.earlier_lanes; earlier < lane; ++earlier) {
        for (int r = 0; r < Block; ++r) sums_of(start.row)[r * lanes] += tails[r * lanes + earlier];
      }
    }
    const int whole = tile.rows - tile.is_split;
    for (int row = 0; row < whole; ++row) {
      for (int r = 0; r < Block; ++r) {
        product.store((Index{tile.first_row} + row) * Block + r, sums_of(row)[r * lanes]);
      }
    }
    for (int r = 0; r < Block * tile.is_split; ++r) {
      product.parts[number * Block + r] = sums_of(whole)[r * lanes];
    }
  }

 private:
  static constexpr TileShape shape = tile_shape(false, Block, sizeof(Scalar));
  static constexpr int lanes = shape.lanes;
  static constexpr int width = std::min<int>(lanes, cpu_vector_bytes / sizeof(Scalar));
  using Bits = BitsOf<Scalar>;
  // NOLINTBEGIN(modernize-use-using): GCC drops the attribute from an alias.
  typedef Scalar Scalars __attribute__((vector_size(width * sizeof(Scalar))));
  typedef Bits Masks __attribute__((vector_size(width * sizeof(Scalar))));
  // NOLINTEND(modernize-use-using)

  // The next tile, whose indices and x are prefetched.
  struct Ahead {
    const std::uint32_t* indices;
    int granules;
  };

  template <class Word>
  static Word word_at(const std::uint32_t* indices, int position) {
    Word word;
    std::memcpy(&word, reinterpret_cast<const char*>(indices) + position * sizeof(Word),
                sizeof(word));
    return word;
  }

  template <class Result, class Item>
  static Result vector_of(const Item& item) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) { return Result{item(Lane)...}; }
    (std::make_integer_sequence<int, width>());
  }

  // Stores for each entry the sum of its row so far within its lane, and after them the lanes'
  // tails, which are their sums since their last row's end.
  template <class Word>
  void sum_lanes(const Scalar* values, const std::uint32_t* indices, const Scalar* x, int steps,
                 const Ahead& ahead, Scalar* sums) const {
    constexpr int step_values = Block * Block * lanes;
    Scalars running[lanes / width][Block] = {};
    for (int k = 0; k < steps; ++k, values += step_values) {
      for (std::size_t byte = 0; byte < step_values * sizeof(Scalar); byte += line_bytes) {
        __builtin_prefetch(reinterpret_cast<const char*>(values) + prefetch_bytes + byte, 0, LOC);
      }
      if (PF & 1)
        __builtin_prefetch(ahead.indices + k * (ahead.granules > 0 ? lanes * 5 / 8 : lanes), 0,
                           LOC);
      if ((PF & 2) && Block == 1) {
        const int n = std::min(k, ahead.granules);
        __builtin_prefetch(product_.x + ahead.indices[shape.capacity() / 2 + n], 0, 2);
      }
      for_each_index<lanes / width>([&](int part) {
        const int first = k * lanes + part * width;
        for_each_index<Block>([&](int c) {
          const auto factors = vector_of<Scalars>(
              [&](int lane) { return (x + word_at<Word>(indices, first + lane) / 2)[c]; });
          for_each_index<Block>([&](int r) {
            Scalars entries;
            std::memcpy(&entries, values + (r * Block + c) * lanes + part * width, sizeof(entries));
            const auto exists = __builtin_bit_cast(Masks, entries) != absent_bits<Scalar>;
            running[part][r] += entries * (exists ? factors : Scalars{});
          });
        });
        const auto words =
            vector_of<Masks>([&](int lane) { return Bits{word_at<Word>(indices, first + lane)}; });
        for_each_index<Block>([&](int r) {
          std::memcpy(sums + (k * Block + r) * lanes + part * width, &running[part][r],
                      sizeof(Scalars));
          running[part][r] = (words & 1) == 0 ? running[part][r] : Scalars{};
        });
      });
    }
    for_each_index<lanes / width>([&](int part) {
      for_each_index<Block>([&](int r) {
        std::memcpy(sums + (shape.depth * Block + r) * lanes + part * width, &running[part][r],
                    sizeof(Scalars));
      });
    });
  }

  Product<Scalar> product_;
  Index tiles_;
};

}  // namespace

template <class Scalar>
void multiply_tiles(const TiledPattern& pattern, const Product<Scalar>& product) {
  const auto tiles = static_cast<Index>(pattern.tiles.size());
  const int block = pattern.shape.block;
  with_block_size(block, [&](auto size) {
    Kokkos::parallel_for(multiply_label, Range(0, tiles), CoreKernel<Scalar, size>(product, tiles));
  });
  if (pattern.split_rows.size() > 0) Exec().fence();
  for (std::size_t n = 0; n < pattern.split_rows.size(); ++n) {
    const SplitTiles split = pattern.split_rows(n);
    for (int r = 0; r < block; ++r) {
      Scalar sum = 0;
      for (Index t = 0; t < split.tiles; ++t)
        sum += product.parts[(split.first_tile + t) * block + r];
      product.y[Index{split.row} * block + r] += product.alpha * sum;
    }
  }
}

template void multiply_tiles(const TiledPattern&, const Product<float>&);
template void multiply_tiles(const TiledPattern&, const Product<double>&);

}  // namespace memstrata::sparse
