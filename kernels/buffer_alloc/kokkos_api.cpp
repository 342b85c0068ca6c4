#include "core/kokkos/kokkos.hpp"
#include "kernels/buffer_alloc/api.hpp"

namespace memstrata::buffer_alloc {
namespace {

using Words = Array<std::uint64_t>;

void write_words(const Words& words, Fill fill) {
  Kokkos::parallel_for(
      "BufferAlloc::write", Range(0, static_cast<Index>(words.size())),
      KOKKOS_LAMBDA(Index i) { words(i) = fill(i); });
  Exec().fence();
}

Index count_wrong_words(const Words& words, Fill fill) {
  Index wrong = 0;
  Kokkos::parallel_reduce(
      "BufferAlloc::verify", Range(0, static_cast<Index>(words.size())),
      KOKKOS_LAMBDA(Index i, Index & sum) { sum += words(i) != fill(i) ? 1 : 0; }, wrong);
  return wrong;
}

// Allocates a View as an ordinary program would, so with no request for huge pages.
class KokkosApi final : public Api {
 public:
  void allocate(std::int64_t words) override {
    words_ = Words(Kokkos::view_alloc(Kokkos::WithoutInitializing, "BufferAlloc::buffer"), words);
  }
  void write(const Fill& fill) override { write_words(words_, fill); }
  std::int64_t wrong_words(const Fill& fill) override { return count_wrong_words(words_, fill); }
  void release() override { words_ = {}; }

 private:
  Words words_;
};

}  // namespace

std::unique_ptr<Api> make_kokkos_api() { return std::make_unique<KokkosApi>(); }

}  // namespace memstrata::buffer_alloc
