#include "kernels/spmv/workloads.hpp"

#include <memstrata/sparse.hpp>

#include "core/base/stopwatch.hpp"
#include "core/base/trial.hpp"
#include "kernels/spmv/product.hpp"

namespace memstrata::spmv {
namespace {

using indexed::CsrProduct;

template <class Prepare>
std::unique_ptr<Workload> create(const RepeatedMatrix& repeated, std::uint64_t seed,
                                 const Prepare& prepare) {
  if (repeated.shape.S == 1) return product_workload<float>(repeated, seed, prepare);
  return product_workload<double>(repeated, seed, prepare);
}

template <class T>
Kernel tuned_kernel(const CsrProduct<T>& csr, sparse::Format format) {
  const Stopwatch building;
  const sparse::DeviceMatrix<T> matrix(
      {static_cast<Index>(csr.x.size()), csr.row_offsets, csr.column_indices}, csr.values,
      {.format = format});
  Exec().fence();
  const sparse::FormatInfo& info = matrix.info();
  const auto padding = static_cast<double>(info.padding);
  return {[matrix, x = csr.x, y = csr.y] { matrix.multiply(x, y); },
          info.bytes,
          {{"prepare_seconds", building.seconds()},
           {"block_size", info.block_size},
           {"padding_fraction", padding / (padding + static_cast<double>(matrix.entries()))}}};
}

template <class T>
void multiply_plainly(const CsrProduct<T>& csr) {
  Kokkos::parallel_for(
      "SpMV::plain", Range(0, static_cast<Index>(csr.y.size())), KOKKOS_LAMBDA(Index i) {
        T sum = 0;
        for (int entry = csr.row_offsets(i); entry < csr.row_offsets(i + 1); ++entry) {
          sum += csr.values(entry) * csr.x(csr.column_indices(entry));
        }
        csr.y(i) = sum;
      });
}

void* stream_of_kokkos() {
#ifdef MEMSTRATA_BACKEND_CUDA
  return Exec().cuda_stream();
#else
  return nullptr;
#endif
}

// The library is already loaded, so the time of preparing is that of its analysis of the matrix.
template <class T, class Analyse>
Kernel fastest_algorithm(const CsrProduct<T>& csr, const Analyse& analyse) {
  const Stopwatch analysing;
  const Algorithms algorithms = analyse();
  Exec().fence();
  const double seconds = analysing.seconds();
  const std::size_t best = fastest_of(algorithms.size(), [&](std::size_t tried, int passes) {
    return time_passes(passes, algorithms[tried]);
  });
  return {.run = [run = algorithms[best], owner = csr] { run(); },
          .counters = {{"prepare_seconds", seconds}, {"algorithm_mask", 1 << best}}};
}

}  // namespace

std::unique_ptr<Workload> create_tuned(const RepeatedMatrix& repeated, sparse::Format format,
                                       std::uint64_t seed) {
  return create(repeated, seed, [format](const auto& csr) {
    try {
      return tuned_kernel(csr, format);
    } catch (const UsageError& unsuited) {
      if (format != sparse::Format::blocks) throw;
      throw Unavailable(unsuited.what());
    }
  });
}

std::unique_ptr<Workload> create_plain(const RepeatedMatrix& repeated, std::uint64_t seed) {
  return create(repeated, seed,
                [](const auto& csr) { return Kernel{[csr] { multiply_plainly(csr); }}; });
}

std::unique_ptr<Workload> create_with(const Library& library, const RepeatedMatrix& repeated,
                                      std::uint64_t seed) {
  return create(repeated, seed, [&](const auto& csr) {
    return fastest_algorithm(csr, [&] {
      return library({repeated.totals(), repeated.shape.S == 1, csr.row_offsets.data(),
                      csr.column_indices.data(), csr.values.data(), csr.x.data(), csr.y.data(),
                      stream_of_kokkos()});
    });
  });
}

#if MEMSTRATA_HAS_KOKKOS_KERNELS
std::unique_ptr<Workload> create_kokkos_kernels(const RepeatedMatrix& repeated,
                                                std::uint64_t seed) {
  return create(repeated, seed, [](const auto& csr) {
    return fastest_algorithm(csr, [&] { return kokkos_kernels_products(csr); });
  });
}
#endif

}  // namespace memstrata::spmv
