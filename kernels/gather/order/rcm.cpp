// Kokkos Kernels 3.4's header needs these two before it.
#include <Kokkos_Core.hpp>

#include <KokkosKernels_Utils.hpp>

#include <KokkosGraph_RCM.hpp>

#include "kernels/gather/order/graph_orders.hpp"

namespace memstrata::gather {

Numbers rcm_order(const Sparsity& graph) {
  using Host = Kokkos::Device<Kokkos::DefaultHostExecutionSpace, Kokkos::HostSpace>;
  using Integers = Kokkos::View<int*, Host>;
  const auto view_of = [](const Numbers& numbers) {
    Integers view("Order::graph", numbers.size());
    std::copy(numbers.begin(), numbers.end(), view.data());
    return view;
  };
  const auto labels = KokkosGraph::Experimental::graph_rcm<Host, Integers, Integers, Integers>(
      view_of(graph.offsets), view_of(graph.indices));
  return inverse({labels.data(), labels.data() + labels.size()});
}

}  // namespace memstrata::gather
