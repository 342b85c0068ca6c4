#include "kernels/vector_add/workload.hpp"

#include <algorithm>
#include <utility>

#include "core/base/random.hpp"
#include "core/base/sizes.hpp"
#include "core/kokkos/check.hpp"

namespace memstrata::vector_add {
namespace {

// Sets array[i] = value(i) from the host, which is where managed pages then live.
template <class Space, class Function>
void fill_from_host(const Array<float, Space>& array, const Function& value) {
  using Host = std::conditional_t<on_gpu, Kokkos::DefaultHostExecutionSpace, Exec>;
  const auto fill = [&value](float* target, Index first, Index count) {
    Kokkos::parallel_for("VectorAdd::fill", RangeOn<Host>(0, count),
                         [=](Index i) { target[i] = value(first + i); });
    Kokkos::fence();
  };
  const auto count = static_cast<Index>(array.size());
  if constexpr (Kokkos::SpaceAccessibility<Host, Space>::accessible) {
    fill(array.data(), 0, count);
  } else {
    // In pieces, so that the host needs no copy of the array.
    const Index piece = std::min(count, 16 * mib);
    const auto staging = allocate<float, PinnedMemory>("VectorAdd::staging", piece);
    for (Index first = 0; first < count; first += piece) {
      const Index size = std::min(piece, count - first);
      fill(staging.data(), first, size);
      Kokkos::deep_copy(Kokkos::subview(array, std::pair(first, first + size)),
                        Kokkos::subview(staging, std::pair(Index{0}, size)));
    }
  }
}

template <class Space>
class VectorAddWorkload final : public Workload {
 public:
  VectorAddWorkload(const Case& sum, Kernel kernel)
      : case_(sum),
        kernel_(std::move(kernel)),
        a_(allocate<float, Space>("VectorAdd::a", sum.count)),
        b_(allocate<float, Space>("VectorAdd::b", sum.count)),
        c_(allocate<float, Space>("VectorAdd::c", sum.count)) {
    fill_from_host(a_, [random = Random(sum.seed, 0)](Index i) { return random.real<float>(i); });
    fill_from_host(b_, [random = Random(sum.seed, 1)](Index i) { return random.real<float>(i); });
    fill_from_host(c_, [](Index /*i*/) { return poison<float>; });
    // An empty launch loads the kernel, so that the first pass shows page migration alone.
    kernel_({}, {a_.data(), b_.data(), c_.data(), 0});
  }

  void reset() override { poison_array("VectorAdd::poison", c_); }
  void run() override { kernel_(case_, {a_.data(), b_.data(), c_.data(), case_.count}); }

  Problem verify() override {
    const Random a(case_.seed, 0);
    const Random b(case_.seed, 1);
    const float* c = c_.data();
    // One addition is correctly rounded everywhere.
    return check_each(
        "VectorAdd::verify", case_.count,
        KOKKOS_LAMBDA(Index i) { return c[i] == a.real<float>(i) + b.real<float>(i); });
  }

  Work work() const override {
    const auto count = static_cast<double>(case_.count);
    return {.bytes = 12 * count,
            .flops = count,
            .items = count,
            .dram_bytes = case_.placement == Placement::pinned ? 0 : 12 * count};
  }

  Counters counters(const Timing& timing) const override {
    return {{"first_pass_seconds", timing.first_pass_seconds},
            {"teams", case_.grid},
            {"team_size", case_.block}};
  }

 private:
  Case case_;
  Kernel kernel_;
  Array<float, Space> a_;
  Array<float, Space> b_;
  Array<float, Space> c_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const Case& sum, Kernel kernel) {
  if (sum.placement == Placement::managed) {
    return std::make_unique<VectorAddWorkload<ManagedMemory>>(sum, std::move(kernel));
  }
  if (sum.placement == Placement::pinned) {
    return std::make_unique<VectorAddWorkload<PinnedMemory>>(sum, std::move(kernel));
  }
  return std::make_unique<VectorAddWorkload<Memory>>(sum, std::move(kernel));
}

}  // namespace memstrata::vector_add
