#include <utility>

#include "core/base/errors.hpp"
#include "core/base/trial.hpp"
#include "core/kokkos/time_passes.hpp"
#include "kernels/scatter/case.hpp"

namespace memstrata::scatter {

std::unique_ptr<Workload> create_fastest(const Case& one, const std::vector<Method>& methods,
                                         const Machine& machine) {
  const gather::Sparsity window = one.matrix != nullptr ? gather::Sparsity() : window_rows(one);
  const gather::Sparsity& rows = one.matrix != nullptr ? *one.matrix : window;
  if (methods.size() == 1) {
    return create_method(one, prepare(one, rows, methods[0], machine), methods[0]);
  }
  // The best so far and one challenger, so that no more than two take memory.
  std::vector<std::unique_ptr<Workload>> rivals;
  for (const Method method : methods) {
    try {
      rivals.push_back(create_method(one, prepare(one, rows, method, machine), method,
                                     {{"tuned_method_mask", 1 << static_cast<int>(method)}}));
    } catch (const Unavailable&) {
      if (rivals.empty()) throw;
    }
    const std::size_t winner = fastest_of(rivals.size(), [&](std::size_t rival, int passes) {
      return time_passes(passes, [&] { rivals[rival]->run(); });
    });
    std::swap(rivals[0], rivals[winner]);
    rivals.resize(1);
  }
  rivals[0]->reset();
  return std::move(rivals[0]);
}

}  // namespace memstrata::scatter
