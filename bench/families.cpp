#include "bench/families.hpp"

#include "allocator/families.hpp"
#include "kernels/bandwidth/family.hpp"
#include "kernels/buffer_alloc/family.hpp"
#include "kernels/energy/family.hpp"
#include "kernels/flops/family.hpp"
#include "kernels/gather/family.hpp"
#include "kernels/latency/family.hpp"
#include "kernels/memory_type/family.hpp"
#include "kernels/pattern/family.hpp"
#include "kernels/stream/family.hpp"
#include "kernels/transfer/family.hpp"
#include "kernels/vector_add/family.hpp"

namespace memstrata {

std::vector<Family> all_families() {
  return {
      gather::family(),     vector_add::family(),    stream::family(),      bandwidth::family(),
      latency::family(),    flops::family(),         energy::family(),      memory_type::family(),
      transfer::family(),   buffer_alloc::family(),  alloc::alloc_family(), alloc::churn_family(),
      alloc::fill_family(), alloc::service_family(), pattern::family(),
  };
}

}  // namespace memstrata
