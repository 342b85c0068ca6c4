#include "kernels/gather/plain.hpp"
#include "kernels/gather/variants.hpp"
#include "kernels/gather/workload.hpp"

namespace memstrata::gather {
namespace {

template <class T, int U>
void plain_pass(const Arrays<Split<T>>& arrays) {
  const Table table = arrays.table;
  const Array<T> A = arrays.source.a;
  const Array<T> B = arrays.source.b;
  const Array<T> C = arrays.output;
  const int K = static_cast<int>(arrays.shape.K);
  const int F = arrays.shape.F;
  Kokkos::parallel_for(
      "Gather::plain", Range(0, arrays.shape.N), KOKKOS_LAMBDA(Index i) {
        T sum(0);
        for (int k = 0; k < K; ++k) {
          const std::uint32_t j = table(i, k);
          const T b = B(j);
          sum += plain_term<U>(A(j), b, F);
        }
        C(i) = sum;
      });
}

}  // namespace

template <class T>
PlainKernel<T> plain_kernel(int chains) {
  return with_chains(chains, [](auto U) { return &plain_pass<T, decltype(U)::value>; });
}

template PlainKernel<float> plain_kernel<float>(int);
template PlainKernel<double> plain_kernel<double>(int);
template PlainKernel<Complex> plain_kernel<Complex>(int);

std::unique_ptr<Workload> create_plain(const Shape& shape, std::uint64_t seed) {
  return with_scalar(shape.S, [&]<class T>(T /*scalar*/) {
    return window_workload<Split<T>>(make_arrays<Split<T>>(shape, seed), seed,
                                     plain_kernel<T>(shape.U));
  });
}

}  // namespace memstrata::gather
