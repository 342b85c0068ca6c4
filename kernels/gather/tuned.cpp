#include "kernels/gather/tuned.hpp"
#include "kernels/gather/variants.hpp"

namespace memstrata::gather {

std::unique_ptr<Workload> create_tuned(const Shape& shape, const Machine& machine,
                                       std::uint64_t seed) {
  return create_fastest<Split>(shape, machine, seed);
}

}  // namespace memstrata::gather
