#include <algorithm>
#include <cmath>

#include "bench/predict/model/gpu/kernels.hpp"
#include "core/base/sizes.hpp"

// This follows core/sparse/spmv/multiply_gpu.cpp.
namespace memstrata::model::gpu {
namespace {

using sparse::granule_columns;
using sparse::IndexVector;
using sparse::XAccess;

constexpr Array tile_list = streamed(2, sizeof(sparse::Tile));
constexpr Array lane_starts = streamed(3, sizeof(sparse::LaneStart));
constexpr Array granule_list = streamed(4, 4);

// Traces the warps of the team that takes one tile.
class TileTrace {
 public:
  TileTrace(const ProductTiles& tiles, std::int64_t team, int scalar_bytes)
      : shape_(tiles.shape),
        access_(tiles.access),
        team_(team),
        scalar_bytes_(scalar_bytes),
        x_{0, {1, shape_.block * scalar_bytes, scalar_bytes}, Array::Use::gathered} {
    const std::int64_t number = team % std::ssize(tiles.tiling.tiles);
    const std::int64_t repeat = team / std::ssize(tiles.tiling.tiles);
    const sparse::Tile& tile = tiles.tiling.tiles[number];
    first_row_ = (repeat * tiles.blocks.rows() + tile.first_row) * shape_.block;
    rows_ = std::int64_t{tile.rows} * shape_.block;
    first_column_ = static_cast<std::uint32_t>(repeat * tiles.blocks.columns);
    columns_ = tiles.columns_of(number);
    if (access_ == XAccess::staged) granules_ = tiles.stage(columns_);
    ends_.assign(shape_.capacity(), idle);
    const std::uint32_t first = tiles.tiling.entry_offsets[number];
    const std::uint32_t end = tiles.tiling.entry_offsets[number + 1];
    for (std::uint32_t row = 0; row < tile.rows; ++row) {
      ends_[std::min(tiles.blocks.row_offsets[tile.first_row + row + 1], end) - first - 1] = row;
    }
  }

  void trace(Warp& warp, int first_lane) const {
    warp.compute(60);
    warp.load(tile_list, warp.same(team_));
    if (access_ == XAccess::staged) {
      multiply_staged(warp, first_lane);
    } else {
      multiply_in_registers(warp, first_lane);
    }
    warp.wait(shape_.block == 1 ? 12 * shape_.depth : 6 * shape_.lane_values());
    store_sums(warp, first_lane);
  }

 private:
  // Loads `count` items for each lane, of which the tile's array has room for `room`.
  void load_packs(Warp& warp, int first_lane, int array, int count, int room, int bytes) const {
    const int pack = shape_.pack(room, bytes);
    for (std::int64_t n = 0; n < count / pack; ++n) {
      const std::int64_t first = (team_ * (room / pack) + n) * shape_.lanes + first_lane;
      warp.load(streamed(array, pack * bytes, Array::Use::past_l1),
                warp.range(first, first + warp.width));
    }
  }

  void load_words(Warp& warp, int first_lane, int count) const {
    load_packs(warp, first_lane, 5, count, shape_.depth, 4);
    if (count < shape_.depth) return;
    const std::int64_t first = team_ * shape_.lanes + first_lane;
    warp.load(lane_starts, warp.range(first, first + warp.width));
  }

  void load_values(Warp& warp, int first_lane) const {
    load_packs(warp, first_lane, 6, shape_.lane_values(), shape_.lane_values(), scalar_bytes_);
  }

  // Loads x for the entries that lie `step` apart, from `first` on.
  void load_x(Warp& warp, int first, int step) const {
    warp.load(x_,
              warp.lanes([&](int lane) { return first_column_ + columns_[first + lane * step]; }));
  }

  void use_scratch_in_order(Warp& warp, int times) const {
    for (int n = 0; n < times; ++n) warp.use_scratch(warp.range(0, warp.width), scalar_bytes_);
  }

  void stage_granules(Warp& warp, int first_lane) const {
    constexpr int batch = 8;
    const int items = static_cast<int>(granules_.size()) * granule_columns;
    for (int first = first_lane; first < items; first += batch * shape_.lanes) {
      const int end = std::min(first + batch * shape_.lanes, items);
      const auto each_item = [&](const Array& array, const auto& index_of) {
        for (int at = first; at < end; at += shape_.lanes) {
          warp.load(array, warp.lanes([&](int lane) -> std::uint32_t {
            return at + lane < items ? index_of(at + lane) : idle;
          }));
        }
      };
      each_item(granule_list,
                [&](int item) { return (team_ * shape_.capacity() + item) / granule_columns; });
      warp.wait(65);
      each_item(x_, [&](int item) {
        return first_column_ + granules_[item / granule_columns] + item % granule_columns;
      });
      use_scratch_in_order(warp, static_cast<int>(divide_up(end - first, shape_.lanes)));
    }
  }

  void multiply_staged(Warp& warp, int first_lane) const {
    warp.wait(25);
    load_words(warp, first_lane, granules_.empty() ? shape_.depth : shape_.depth / 2);
    if (granules_.empty()) {
      warp.wait(110);
      for (int k = 0; k < shape_.depth; ++k) load_x(warp, k * shape_.lanes + first_lane, 1);
      use_scratch_in_order(warp, shape_.depth);
    } else {
      stage_granules(warp, first_lane);
    }
    warp.wait(5);
    load_values(warp, first_lane);
    warp.barrier();
    for (int k = 0; k < shape_.depth; ++k) {
      const auto place_of = [&](int lane) {
        const std::uint32_t entry = (first_lane + lane) * shape_.depth + k;
        return sparse::swizzled(granules_.empty() ? entry : columns_[entry]);
      };
      warp.use_scratch(warp.lanes(place_of), scalar_bytes_);
    }
  }

  void multiply_in_registers(Warp& warp, int first_lane) const {
    const bool is_direct = access_ == XAccess::direct;
    load_words(warp, first_lane, shape_.depth);
    if (is_direct) load_values(warp, first_lane);
    warp.wait(4 * shape_.depth);
    for (int k = 0; k < shape_.depth; ++k) {
      is_direct ? load_x(warp, first_lane * shape_.depth + k, shape_.depth)
                : load_x(warp, k * shape_.lanes + first_lane, 1);
    }
    if (is_direct) return;
    load_values(warp, first_lane);
    warp.wait(0);
    for (int round = 0; round < sparse::handover_rounds; ++round) {
      if (round > 0) warp.barrier();
      use_scratch_in_order(warp, shape_.depth / sparse::handover_rounds);
      warp.barrier();
      if (first_lane * sparse::handover_rounds / shape_.lanes != round) continue;
      use_scratch_in_order(warp, shape_.depth);
      warp.wait(4 * shape_.depth);
    }
  }

  void store_sums(Warp& warp, int first_lane) const {
    use_scratch_in_order(warp, shape_.block);
    warp.barrier();
    // A lane adds the tails of the earlier lanes that its first row spans.
    const auto span = static_cast<int>(
        std::min<std::int64_t>(1 + shape_.lanes * shape_.block / rows_, sparse::long_row_lanes));
    use_scratch_in_order(warp, shape_.block * span);
    warp.wait(40 + 3 * shape_.block * span + (6 + 5 * shape_.block) * shape_.depth);
    for (int k = 0; k < shape_.depth * shape_.block; ++k) {
      const auto place_of = [&](int lane) {
        const std::uint32_t row = ends_[(first_lane + lane) * shape_.depth + k / shape_.block];
        return row == idle ? idle : sparse::swizzled(row * shape_.block + k % shape_.block);
      };
      warp.use_scratch(warp.lanes(place_of), scalar_bytes_);
    }
    warp.barrier();
    for (std::int64_t row = first_lane; row < rows_; row += shape_.lanes) {
      use_scratch_in_order(warp, 1);
      warp.wait(30);
      warp.store(streamed(1, scalar_bytes_), warp.range(first_row_ + row, first_row_ + rows_));
    }
  }

  sparse::TileShape shape_;
  XAccess access_;
  std::int64_t team_;
  int scalar_bytes_;
  Array x_;
  std::int64_t first_row_ = 0;
  std::int64_t rows_ = 0;
  std::uint32_t first_column_ = 0;
  IndexVector columns_;  // With granules, these are places in the stage.
  IndexVector granules_;
  IndexVector ends_;  // This has the tile's row that each entry ends, or `idle`.
};

}  // namespace

Kernel tiled_product(const ProductTiles& tiles, int scalar_bytes) {
  const sparse::TileShape& shape = tiles.shape;
  const auto trace = [&tiles, scalar_bytes](std::int64_t team, std::span<Warp> warps) {
    const TileTrace tile(tiles, team, scalar_bytes);
    for (int rank = 0; rank < std::ssize(warps); ++rank) {
      tile.trace(warps[rank], rank * warps[rank].width);
    }
  };
  const int items =
      sparse::team_scratch_items(shape, tiles.access, tiles.tiling.most_rows, tiles.most_staged);
  const unsigned resident = sparse::resident_cuda_teams(scalar_bytes, shape.block, tiles.access);
  return {.teams = std::llround(tiles.repeats * static_cast<double>(tiles.tiling.tiles.size())),
          .team_size = shape.lanes,
          .scratch_bytes = std::int64_t{items} * scalar_bytes,
          .most_threads = static_cast<int>(resident) * shape.lanes,
          .trace = trace,
          .stages = tiles.access == XAccess::staged};
}

}  // namespace memstrata::model::gpu
