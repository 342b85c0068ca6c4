#include "kernels/gather/tuned.hpp"
#include "kernels/gather/create.hpp"

namespace memstrata::gather {

std::unique_ptr<Workload> create_tuned(const Shape& shape, const Device& device,
                                       std::uint64_t seed) {
  return create_fastest<Split>(shape, device, seed);
}

}  // namespace memstrata::gather
