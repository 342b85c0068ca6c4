#pragma once

#include <vector>

#include "core/sparse/matrix.hpp"
#include "core/sparse/spmv/choices.hpp"

namespace memstrata::model {

// Holds the tiles that a sparse::DeviceMatrix would have, without their values. It covers a few
// copies of a small matrix, since tiles span those, and stands for all copies.
class ProductTiles {
 public:
  // Throws Unavailable if the format is `blocks` and the matrix has none.
  ProductTiles(const sparse::Matrix& matrix, std::int64_t copies, sparse::Format format,
               int scalar_bytes, bool for_gpu);

  // Returns the block column of each of the tile's places. Padding has the column 0.
  sparse::IndexVector columns_of(std::int64_t tile) const;

  // Returns the first column of each granule that the tile stages, or none if they do not fit. It
  // replaces each of the tile's `columns` by its place in the stage.
  sparse::IndexVector stage(sparse::IndexVector& columns) const;

  sparse::TileShape shape;
  sparse::Sparsity blocks;  // An empty row has one block.
  sparse::Tiling tiling;
  sparse::XAccess access = sparse::XAccess::direct;
  double repeats = 1;      // All copies are this many times as large.
  std::int64_t bytes = 0;  // A product of all copies reads this much, besides the vectors.
  int most_staged = 0;     // No tile stages more items of x.

 private:
  void choose_access(int scalar_bytes);
  void take_stock(int scalar_bytes);
};

}  // namespace memstrata::model
