#pragma once

#include <cstdint>

#include "kernels/gather/matrix/blocks.hpp"

namespace memstrata::gather {

// What the tuned kernels read and write.
template <class Source>
struct BlockPass {
  using T = typename Source::Scalar;

  const Block* blocks;
  const std::uint32_t* offsets;
  const std::uint32_t* indices;
  Source source;
  T* output;
  T* partial_sums;
  int U, F;
  BlockLimits limits;
};

}  // namespace memstrata::gather
