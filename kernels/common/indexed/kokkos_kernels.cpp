#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

#include <memory>

#include "kernels/common/indexed/csr_product.hpp"

// Gather and SpMV share this file, since Kokkos Kernels' multiplication is slow to compile.
namespace memstrata::indexed {

template <class T, class Offset>
std::vector<std::function<void()>> kokkos_kernels_products(const CsrProduct<T, Offset>& product) {
  using Device = Kokkos::Device<Exec, Memory>;
  using Matrix = KokkosSparse::CrsMatrix<T, int, Device, void, Offset>;
  const Array<T> x = product.x;
  const Array<T> y = product.y;
  const Matrix matrix("SpMV::matrix", static_cast<int>(y.size()), static_cast<int>(x.size()),
                      static_cast<Offset>(product.values.size()), product.values,
                      product.row_offsets, product.column_indices);
#if defined(KOKKOSKERNELS_VERSION) && KOKKOSKERNELS_VERSION >= 40300
  using Handle = KokkosSparse::SPMVHandle<Device, Matrix, Array<T>, Array<T>>;
  const auto with = [&](KokkosSparse::SPMVAlgorithm algorithm) -> std::function<void()> {
    return [=, handle = std::make_shared<Handle>(algorithm)] {
      KokkosSparse::spmv(handle.get(), "N", T(1), matrix, x, T(0), y);
    };
  };
  // The merge path balances rows of very unequal length among a GPU's threads.
  if (on_gpu) return {with(KokkosSparse::SPMV_DEFAULT), with(KokkosSparse::SPMV_MERGE_PATH)};
  return {with(KokkosSparse::SPMV_DEFAULT)};
#else
  return {[=] { KokkosSparse::spmv("N", T(1), matrix, x, T(0), y); }};
#endif
}

using Products = std::vector<std::function<void()>>;
template Products kokkos_kernels_products(const CsrProduct<float, int>&);
template Products kokkos_kernels_products(const CsrProduct<double, int>&);
template Products kokkos_kernels_products(const CsrProduct<Kokkos::complex<double>, int>&);
template Products kokkos_kernels_products(const CsrProduct<float, std::size_t>&);
template Products kokkos_kernels_products(const CsrProduct<double, std::size_t>&);
template Products kokkos_kernels_products(const CsrProduct<Kokkos::complex<double>, std::size_t>&);

}  // namespace memstrata::indexed
