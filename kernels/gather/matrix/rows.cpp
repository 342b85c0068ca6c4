#include "kernels/gather/matrix/rows.hpp"

#include "core/base/sizes.hpp"
#include "core/kokkos/pack.hpp"

namespace memstrata::gather {

CompressedRows write_out(const MatrixRows& rows, const Totals& totals) {
  const auto offsets = allocate<std::uint32_t>("Gather::offsets", totals.rows + 1);
  const auto padded = allocate<std::uint32_t>("Gather::indices",
                                              round_up(totals.entries, Pack<std::uint32_t>::size));
  const Array<std::uint32_t> indices = Kokkos::subview(padded, std::pair(Index{0}, totals.entries));
  Kokkos::parallel_for(
      "Gather::fill_entries", Range(0, totals.rows), KOKKOS_LAMBDA(Index i) {
        const Index first = rows.first(i);
        const Index end = rows.first(i + 1);
        if (i == 0) offsets(0) = 0;
        offsets(i + 1) = static_cast<std::uint32_t>(end);
        for (Index entry = first; entry < end; ++entry)
          indices(entry) = rows.index(i, entry - first);
      });
  return {offsets, indices};
}

}  // namespace memstrata::gather
