#pragma once

// This is the solver that you already have: a CSR matrix on the device, and conjugate gradients.

#include <Kokkos_Core.hpp>
#include <memstrata/sparse.hpp>
#include <stdexcept>
#include <vector>

#include "problem.hpp"

#ifdef WITH_KOKKOS_KERNELS
#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>
#endif

using Space = memstrata::sparse::ExecutionSpace;
using Rows = Kokkos::RangePolicy<Space>;
using Vector = Kokkos::View<double*, Space>;

template <class T>
Kokkos::View<T*, Space> to_device(const std::vector<T>& host) {
  const Kokkos::View<T*, Space> device("solver::array", host.size());
  Kokkos::deep_copy(device, Kokkos::View<const T*, Kokkos::HostSpace>(host.data(), host.size()));
  return device;
}

struct PlainCsr {
  explicit PlainCsr(const HostCsr& host)
      : rows(static_cast<int>(host.offsets.size() - 1)),
        offsets(to_device(host.offsets)),
        columns(to_device(host.columns)),
        values(to_device(host.values)) {}

  int rows;
  Kokkos::View<int*, Space> offsets;
  Kokkos::View<int*, Space> columns;
  Vector values;

#ifdef WITH_KOKKOS_KERNELS
  static constexpr const char* name = "Kokkos Kernels";
  KokkosSparse::CrsMatrix<double, int, Space::device_type, void, int> matrix{
      "solver::A", rows, rows, static_cast<int>(values.size()), values, offsets, columns};

  void multiply(const Vector& x, const Vector& y) const {
    KokkosSparse::spmv("N", 1.0, matrix, x, 0.0, y);
  }
#else
  static constexpr const char* name = "a loop over CSR rows";

  void multiply(const Vector& x, const Vector& y) const {
    const PlainCsr a = *this;
    Kokkos::parallel_for(
        "solver::multiply", Rows(0, rows), KOKKOS_LAMBDA(int i) {
          double sum = 0;
          for (int k = a.offsets(i); k < a.offsets(i + 1); ++k)
            sum += a.values(k) * x(a.columns(k));
          y(i) = sum;
        });
  }
#endif
};

inline double dot(const Vector& x, const Vector& y) {
  double result = 0;
  Kokkos::parallel_reduce(
      "solver::dot", Rows(0, x.size()), KOKKOS_LAMBDA(int i, double& sum) { sum += x(i) * y(i); },
      result);
  return result;
}

// Computes y = a x + b y.
inline void axpby(double a, const Vector& x, double b, const Vector& y) {
  Kokkos::parallel_for(
      "solver::axpby", Rows(0, x.size()), KOKKOS_LAMBDA(int i) { y(i) = a * x(i) + b * y(i); });
}

// Solves A x = b from x = 0, for any matrix that has `multiply`. Returns the number of iterations.
template <class Matrix>
int conjugate_gradients(const Matrix& a, const Vector& b, const Vector& x) {
  constexpr double tolerance = 1e-10;
  constexpr int most_iterations = 20'000;
  const Vector residual("solver::r", b.size());
  const Vector direction("solver::p", b.size());
  const Vector product("solver::Ap", b.size());
  Kokkos::deep_copy(x, 0.0);
  Kokkos::deep_copy(residual, b);
  Kokkos::deep_copy(direction, b);
  double squares = dot(residual, residual);
  const double goal = tolerance * tolerance * squares;
  for (int iteration = 1; iteration <= most_iterations; ++iteration) {
    a.multiply(direction, product);
    const double step = squares / dot(direction, product);
    axpby(step, direction, 1, x);
    axpby(-step, product, 1, residual);
    const double earlier = std::exchange(squares, dot(residual, residual));
    if (squares <= goal) return iteration;
    axpby(1, residual, squares / earlier, direction);
  }
  throw std::runtime_error("conjugate gradients did not converge");
}
