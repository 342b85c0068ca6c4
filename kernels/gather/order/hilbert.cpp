#include <algorithm>
#include <array>
#include <utility>

#include "kernels/gather/order/coordinates.hpp"

namespace memstrata::gather {
namespace {

using Cell = std::array<std::uint32_t, max_dimensions>;

// A cell's place on the curve, by Skilling's method: from the coarsest bit down, the finer bits are
// reflected and exchanged into the frame of their parent cube. The bits are then a Gray code.
template <int Dimensions>
std::uint64_t place_on_curve(Cell cell, int bits) {
  std::uint64_t code = 0;
  for (int bit = bits - 1; bit >= 0; --bit) {
    const std::uint32_t finer = (1U << bit) - 1;
    for (int axis = 0; axis < Dimensions; ++axis) {
      const std::uint32_t upper = (cell[axis] >> bit) & 1U;
      const std::uint32_t exchanged = (cell[0] ^ cell[axis]) & finer & (upper - 1);
      cell[0] ^= exchanged | (finer & (0 - upper));
      cell[axis] ^= exchanged;
      code = code << 1 | upper;
    }
  }
  for (int shift = 1; shift < 64; shift *= 2) code ^= code >> shift;
  return code;
}

}  // namespace

Numbers hilbert_order(const Coordinates& coordinates) {
  // A flat mesh gets the curve of its plane. Halves cannot overflow when subtracted.
  std::vector<std::pair<std::span<const double>, double>> axes;
  double half_side = 0;
  for (int axis = 0; axis < coordinates.dimensions; ++axis) {
    const auto [least, most] = std::ranges::minmax(coordinates.along(axis));
    if (most / 2 > least / 2) axes.emplace_back(coordinates.along(axis), least / 2);
    half_side = std::max(half_side, most / 2 - least / 2);
  }
  const int bits = axes.size() == 3 ? 21 : 31;
  const double cells = 1U << bits;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> places(coordinates.points);
  for (std::uint32_t point = 0; point < places.size(); ++point) {
    Cell cell{};
    for (std::size_t a = 0; a < axes.size(); ++a) {
      const double share = (axes[a].first[point] / 2 - axes[a].second) / half_side;
      cell.at(a) = static_cast<std::uint32_t>(std::min(share * cells, cells - 1));
    }
    places[point] = {axes.size() == 3   ? place_on_curve<3>(cell, bits)
                     : axes.size() == 2 ? place_on_curve<2>(cell, bits)
                                        : cell[0],
                     point};
  }
  std::ranges::sort(places);
  Numbers order(places.size());
  std::ranges::transform(places, order.begin(), [](const auto& one) { return one.second; });
  return order;
}

}  // namespace memstrata::gather
