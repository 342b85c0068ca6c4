#include "core/sparse/spmv/gpu_kernel.hpp"

namespace memstrata::sparse {

template <class Scalar>
void multiply_tiles(const TiledPattern& pattern, const Product<Scalar>& product) {
  with_block_size(pattern.shape.block, [&](auto size) {
    constexpr TileShape shape = tile_shape(true, decltype(size)::value, sizeof(Scalar));
    launch_tile_teams<GpuTileKernel<Scalar, shape.block, shape.lanes, shape.depth, 1, 1>,
                      BoundedTeams<shape.lanes, shape.block == 5 ? 3 : 4>>(pattern, product);
  });
  launch_split_teams(pattern, product);
}

template void multiply_tiles(const TiledPattern&, const Product<float>&);
template void multiply_tiles(const TiledPattern&, const Product<double>&);

}  // namespace memstrata::sparse
