#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

#include "kernels/gather/create.hpp"
#include "kernels/gather/reference.hpp"

namespace memstrata::gather {
namespace {

// y = M x. Row i of M has the columns that entity i gathers, and x is A.
template <class T, class Offset>
class SpmvWorkload final : public Workload {
 public:
  SpmvWorkload(const Shape& shape, std::uint64_t seed)
      : shape_(shape),
        inputs_(shape, seed),
        x_(allocate<T>("Gather::x", shape.N)),
        y_(allocate<T>("Gather::y", shape.N)) {
    fill();
    poison_array("Gather::poison", y_);
  }

  void fill() {
    const Index N = shape_.N;
    const Index K = shape_.K;
    const auto values = allocate<T>("Gather::values", N * K);
    const auto columns = allocate<int>("Gather::columns", N * K);
    const auto offsets = allocate<Offset>("Gather::offsets", N + 1);
    const auto x = x_;
    const auto inputs = inputs_;
    Kokkos::parallel_for(
        "Gather::fill", Range(0, N), KOKKOS_LAMBDA(Index i) {
          x(i) = inputs.a(i);
          if (i == 0) offsets(0) = 0;
          offsets(i + 1) = static_cast<Offset>((i + 1) * K);
        });
    Kokkos::parallel_for(
        "Gather::fill_entries", Range(0, N * K), KOKKOS_LAMBDA(Index entry) {
          columns(entry) = static_cast<int>(inputs.index(entry / K, entry % K));
          values(entry) = inputs.b(entry);
        });
    matrix_ = Matrix("Gather::matrix", static_cast<int>(N), static_cast<int>(N),
                     static_cast<Offset>(N * K), values, offsets, columns);
  }

  void reset() override { poison_array("Gather::poison", y_); }
  void run() override { KokkosSparse::spmv("N", T(1), matrix_, x_, T(0), y_); }

  Problem verify() override {
    const Index K = shape_.K;
    const auto inputs = inputs_;
    return check_sums(
        y_, K, static_cast<double>(K + 8), KOKKOS_LAMBDA(Index i, Index k) {
          return WideOf<T>(inputs.b(i * K + k)) * WideOf<T>(inputs.a(inputs.index(i, k)));
        });
  }

  Work work() const override {
    const auto N = static_cast<double>(shape_.N);
    const auto K = static_cast<double>(shape_.K);
    constexpr double s = sizeof(T);
    constexpr double offset = sizeof(Offset);
    return {.bytes = N * (K * (2 * s + 4) + s + offset),
            .flops = 2 * N * K,
            .items = N * K,
            .dram_bytes = N * (K * (s + 4) + offset + s + s * shape_.touched_share()),
            .passes = shape_.R};
  }

 private:
  using Matrix = KokkosSparse::CrsMatrix<T, int, Kokkos::Device<Exec, Memory>, void, Offset>;

  Shape shape_;
  Inputs<T> inputs_;
  Array<T> x_;
  Array<T> y_;
  Matrix matrix_;
};

}  // namespace

std::unique_ptr<Workload> create_spmv(const Shape& shape, std::uint64_t seed) {
  return with_scalar(shape.S, [&]<class T>(T /*scalar*/) -> std::unique_ptr<Workload> {
    if (shape.offset_bytes() == 4) return std::make_unique<SpmvWorkload<T, int>>(shape, seed);
    return std::make_unique<SpmvWorkload<T, std::size_t>>(shape, seed);
  });
}

}  // namespace memstrata::gather
