#include "kernels/gather/plain.hpp"

#include "kernels/gather/matrix/workload.hpp"
#include "kernels/gather/variants.hpp"

namespace memstrata::gather {
namespace {

template <class T, int U>
void matrix_pass(const MatrixArrays<Split<T>>& arrays) {
  const CompressedRows rows = arrays.rows;
  const Array<T> A = arrays.source.a;
  const Array<T> B = arrays.source.b;
  const Array<T> C = arrays.output;
  const int F = arrays.shape.F;
  Kokkos::parallel_for(
      "Gather::plain", Range(0, static_cast<Index>(C.size())), KOKKOS_LAMBDA(Index i) {
        T sum(0);
        const std::uint32_t end = rows.offsets(i + 1);
        for (std::uint32_t entry = rows.offsets(i); entry < end; ++entry) {
          const std::uint32_t j = rows.indices(entry);
          const T b = B(j);
          sum += plain_term<U>(A(j), b, F);
        }
        C(i) = sum;
      });
}

template <class T>
auto matrix_kernel(int chains) {
  return with_chains(chains, [](auto U) { return &matrix_pass<T, decltype(U)::value>; });
}

}  // namespace

std::unique_ptr<Workload> create_plain(const MatrixCase& one, std::uint64_t seed) {
  return with_scalar(one.shape.S, [&]<class T>(T /*scalar*/) {
    return matrix_workload<Split<T>>(one, seed, matrix_kernel<T>(one.shape.U));
  });
}

}  // namespace memstrata::gather
