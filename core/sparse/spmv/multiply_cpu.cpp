// The multiplication on CPUs. A core takes a tile, with its lanes in vector registers. No branch of
// the inner loop depends on the length of a row.

#include <bit>
#include <utility>

#include "core/kokkos/cpu_loops.hpp"
#include "core/kokkos/cpu_vector.hpp"
#include "core/sparse/spmv/tiled_pattern.hpp"

namespace memstrata::sparse {
namespace {

constexpr int line_bytes = 64;
// The values are requested this far ahead, since a core's own prefetcher stops at every page.
constexpr int prefetch_bytes = 8 * kib;

// Tiles differ in their cache misses, so cores steal chunks of them if each has at least this many.
constexpr Index least_stolen_chunks = 16;
constexpr int chunk_tiles = 16;

template <class Scalar, int Block>
class CoreKernel {
 public:
  CoreKernel(const Product<Scalar>& product, Index tiles) : product_(product), tiles_(tiles) {}

  __attribute__((flatten, noinline)) void operator()(Index number) const {
    const Product<Scalar> product = product_;
    const Tile tile = product.tiles[number];
    alignas(line_bytes) Scalar sums[(shape.depth + 1) * Block * lanes];
    if (Block == 1 && tile.granules > 0) {
      alignas(line_bytes) Scalar stage[shape.capacity()];
      const std::uint32_t* const granules = granules_of(number);
      const bool has_window = tile.granules == 1;
      for (std::size_t n = 0; !has_window && n < tile.granules; ++n) {
        std::memcpy(stage + n * granule_columns, product.x + in_register(granules[n]),
                    granule_columns * sizeof(Scalar));
      }
      sum_lanes<std::uint16_t>(number, has_window ? product.x + granules[0] : stage, sums);
    } else {
      sum_lanes<std::uint32_t>(number, product.x, sums);
    }

    // The sum of row r of a block lies r vectors after that of its first row.
    const std::uint16_t* const row_ends = product.row_ends + number + tile.first_row;
    const auto sum_of = [&](Index row, int r) -> Scalar& {
      const unsigned end = row_ends[row];
      return sums[Block == 1 ? end : (end / lanes * Block + r) * lanes + end % lanes];
    };
    const Scalar* const tails = sums + shape.depth * Block * lanes;
    for (int lane = 1; lane < lanes; ++lane) {
      const LaneStart start = product.lane_starts[number * lanes + lane];
      for (int earlier = lane - start.earlier_lanes; earlier < lane; ++earlier) {
        for (int r = 0; r < Block; ++r) sum_of(start.row, r) += tails[r * lanes + earlier];
      }
    }

    // Only the first row and the last can be split.
    const int last = tile.rows - 1;
    for (int r = 0; r < Block; ++r) {
      product.template finish<Block>(tile, number, 0, r, sum_of(0, r));
      if (last > 0) product.template finish<Block>(tile, number, last, r, sum_of(last, r));
    }
    int row = 1;
    for (; Block == 1 && product.beta == 0 && row + width <= last; row += width) {
      const auto row_sum = [&](int n) { return sum_of(row + n, 0); };
      const Scalars results =
          product.alpha * vector_of<Scalars>(row_sum, std::make_integer_sequence<int, width>());
      std::memcpy(product.y + tile.first_row + row, &results, sizeof(results));
    }
    for (; row < last; ++row) {
      for (int r = 0; r < Block; ++r) {
        product.store((Index{tile.first_row} + row) * Block + r, sum_of(row, r));
      }
    }
  }

 private:
  static constexpr TileShape shape = tile_shape(false, Block);
  static constexpr int lanes = shape.lanes;
  static constexpr int width = std::min<int>(lanes, cpu_vector_bytes / sizeof(Scalar));
  static constexpr int step_values = Block * Block * lanes;
  // All but the values are prefetched once in a round of steps.
  static constexpr int round_steps = 4;
  static constexpr int rounds = shape.depth / round_steps;
  static_assert(shape.depth % round_steps == 0);
  static_assert(lanes == 8 && round_steps == 4, "a round has 32 bits of end marks");
  static constexpr bool is_little_endian = std::endian::native == std::endian::little;

  using Bits = BitsOf<Scalar>;
  // NOLINTBEGIN(modernize-use-using): GCC drops the attribute from an alias.
  typedef Scalar Scalars __attribute__((vector_size(width * sizeof(Scalar))));
  typedef Bits Masks __attribute__((vector_size(width * sizeof(Scalar))));
  // NOLINTEND(modernize-use-using)
  using Running = Scalars[lanes / width][Block];

  const std::uint32_t* indices_of(Index number) const {
    return product_.indices +
           (Block == 1 ? product_.index_starts[number] : number * shape.capacity());
  }
  const std::uint32_t* granules_of(Index number) const {
    return indices_of(number) + shape.capacity() / 2;
  }

  static const char* bytes_at(const void* address) { return static_cast<const char*>(address); }

  template <class T>
  static T read(const void* address) {
    T item;
    std::memcpy(&item, address, sizeof(item));
    return item;
  }

  template <class Result, class Item, int... Lane>
  static Result vector_of(const Item& item, std::integer_sequence<int, Lane...>) {
    return Result{item(Lane)...};
  }

  // Two 16-bit indices share a load, since loads limit a core.
  template <class Word>
  static std::size_t index_at(const char* words, int lane) {
    if constexpr (sizeof(Word) == 2) {
      const auto both = in_register(read<std::uint32_t>(words + lane / 2 * sizeof(std::uint32_t)));
      return (lane % 2 == 0) == is_little_endian ? both & 0xffff : both >> 16;
    } else {
      return read<Word>(words + lane * sizeof(Word));
    }
  }

  // Adds one entry of each lane to the running sums.
  template <class Word>
  static void add_step(const Scalar* values, const char* words, const Scalar* x, Running& running) {
    for_each_index<lanes / width>([&](int part) {
      for_each_index<Block>([&](int c) {
        // An index is twice a column. In this form, the load's addressing halves it at no cost.
        const auto factor_of = [&](int lane) {
          const std::size_t index = index_at<Word>(words, part * width + lane);
          return read<Scalar>(bytes_at(x + c) + index * (sizeof(Scalar) / 2));
        };
        const auto factors =
            vector_of<Scalars>(factor_of, std::make_integer_sequence<int, width>());
        for_each_index<Block>([&](int r) {
          const auto entries = read<Scalars>(values + (r * Block + c) * lanes + part * width);
          const auto exists = read<Masks>(&entries) != absent_bits<Scalar>;
          running[part][r] += entries * (exists ? factors : Scalars{});
        });
      });
    });
  }

  // Stores the running sums, and clears those of the lanes that a round's marks end in this step.
  static void end_step(Bits ends, int step, Running& running, Scalar* sums) {
    const int first_bit = (is_little_endian ? step : round_steps - 1 - step) * lanes;
    for_each_index<lanes / width>([&](int part) {
      const auto bit_of = [&](int lane) { return Bits{1} << (first_bit + part * width + lane); };
      const auto bits = vector_of<Masks>(bit_of, std::make_integer_sequence<int, width>());
      for_each_index<Block>([&](int r) {
        std::memcpy(sums + r * lanes + part * width, &running[part][r], sizeof(Scalars));
        running[part][r] = (bits & ends) == 0 ? running[part][r] : Scalars{};
      });
    });
  }

  // Stores for each entry the sum of its row so far within its lane. After them come the lanes'
  // tails, which are their sums since their last end of a row. Meanwhile it prefetches y for this
  // tile, x for the next tile, and the indices of the tile after that.
  template <class Word>
  void sum_lanes(Index number, const Scalar* x, Scalar* sums) const {
    const Scalar* values = product_.values + number * shape.tile_values();
    const char* words = bytes_at(indices_of(number));
    const std::uint8_t* const marks = product_.end_marks + number * shape.depth;

    const Index next = std::min(number + 1, tiles_ - 1);
    const std::size_t next_granules = product_.tiles[next].granules;
    const std::uint32_t* const next_firsts = granules_of(next);
    const Scalar* const whole_x = product_.x;
    // Of a window, only what lies beyond this tile's own is new.
    const std::size_t new_end = next_granules == 1 ? next_firsts[1] : 0;
    std::size_t new_first = next_granules == 1 ? next_firsts[0] : 0;
    if (product_.tiles[number].granules == 1) {
      new_first = std::clamp<std::size_t>(granules_of(number)[1], new_first, new_end);
    }
    const Index later = std::min(number + 2, tiles_ - 1);
    const std::size_t later_bytes = shape.index_bytes(product_.tiles[later].granules);
    const char* const later_words = bytes_at(indices_of(later));

    const Scalar* const y = product_.y + Index{product_.tiles[number].first_row} * Block;
    const std::size_t y_items = product_.tiles[number].rows * Block;

    Running running = {};
    for (std::size_t round = 0; round < rounds; ++round) {
      __builtin_prefetch(y + round * y_items / rounds, 1);
      const char* const later_part = later_words + round * later_bytes / rounds;
      prefetch(later_part);
      prefetch(later_part + line_bytes);
      if (sizeof(Word) == 2 && next_granules == 1) {
        prefetch(whole_x + new_first + round * (new_end - new_first) / rounds);
      } else if (sizeof(Word) == 2 && next_granules > 1) {
        const std::uint32_t* const firsts = next_firsts + round * next_granules / rounds;
        for_each_index<round_steps>(
            [&](int n) { prefetch(bytes_at(whole_x) + firsts[n] * sizeof(Scalar)); });
      }
      const auto ends = read<std::uint32_t>(marks + round * round_steps);
      const auto take_step = [&](int step) {
        constexpr std::size_t step_bytes = step_values * sizeof(Scalar);
        // Two steps of single floats share a line.
        const bool has_new_line = step_bytes >= line_bytes || step % 2 == 0;
        for (std::size_t byte = 0; has_new_line && byte < step_bytes; byte += line_bytes) {
          __builtin_prefetch(bytes_at(values) + prefetch_bytes + byte);
        }
        add_step<Word>(values, words, x, running);
        end_step(ends, step, running, sums);
        values += step_values;
        words += lanes * sizeof(Word);
        sums += Block * lanes;
      };
      if constexpr (Block == 1) {
        for_each_index<round_steps>(take_step);
      } else {
        for (int step = 0; step < round_steps; ++step) take_step(step);
      }
    }
    end_step(0, 0, running, sums);
  }

  Product<Scalar> product_;
  Index tiles_;
};

}  // namespace

template <class Scalar>
void multiply_tiles(const TiledPattern& pattern, const Product<Scalar>& product) {
  const auto tiles = static_cast<Index>(pattern.tiles.size());
  with_block_size(pattern.shape.block, [&](auto size) {
    const CoreKernel<Scalar, decltype(size)::value> kernel(product, tiles);
    const bool steals = tiles >= least_stolen_chunks * chunk_tiles * Exec().concurrency();
    share_out(multiply_label, tiles, steals ? chunk_tiles : 0, kernel);
  });
}

template void multiply_tiles(const TiledPattern&, const Product<float>&);
template void multiply_tiles(const TiledPattern&, const Product<double>&);

}  // namespace memstrata::sparse
