#include "kernels/stream/element.hpp"
#include "kernels/stream/plan.hpp"

namespace memstrata::stream {
namespace {

template <class T, Op op>
void plain_pass(const Arrays<T>& arrays) {
  const Element<T, op> element(arrays);
  const Range range(0, element.count);
  if constexpr (is_sum<op>) {
    Kokkos::parallel_reduce(
        "Stream::plain", range, KOKKOS_LAMBDA(Index i, double& sum) { sum += element.at(i); },
        arrays.sum);
  } else {
    Kokkos::parallel_for(
        "Stream::plain", range, KOKKOS_LAMBDA(Index i) { element.c[i] = element.at(i); });
  }
}

}  // namespace

std::unique_ptr<Workload> create_plain(const Case& stream) {
  return make_for_case(stream, []<class T, Op op>(T /*scalar*/, std::integral_constant<Op, op>) {
    return Kernel<T>{plain_pass<T, op>};
  });
}

}  // namespace memstrata::stream
