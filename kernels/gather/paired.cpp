#include "kernels/gather/create.hpp"
#include "kernels/gather/tuned.hpp"

namespace memstrata::gather {

std::unique_ptr<Workload> create_paired(const Shape& shape, const Device& device,
                                        std::uint64_t seed) {
  return create_fastest<Interleaved>(shape, device, seed);
}

}  // namespace memstrata::gather
