#include "kernels/families.hpp"

#include "kernels/gather/family.hpp"
#include "kernels/stream/family.hpp"
#include "kernels/vector_add/family.hpp"

namespace memstrata {

std::vector<Family> all_families() {
  return {
      gather::family(),
      vector_add::family(),
      stream::family(),
  };
}

}  // namespace memstrata
