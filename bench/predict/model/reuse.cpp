#include "bench/predict/model/reuse.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/machine/host_memory.hpp"

namespace memstrata::model {
namespace {

// Further granules share an entry with earlier ones. This many are far beyond every cache.
constexpr std::uint64_t most_granules = std::uint64_t{1} << 26;

int bin_of(std::uint32_t age) {
  const int doublings = static_cast<int>(std::bit_width(age)) - 1;
  return 4 * doublings + static_cast<int>((std::uint64_t{age} << 2 >> doublings) & 3);
}

double least_age(int bin) { return std::ldexp(1 + (bin % 4) / 4.0, bin / 4); }

}  // namespace

ReuseMeter::ReuseMeter(std::int64_t granules, std::uint32_t recent) : recent_(recent) {
  // The table is accessed at random, and with small pages most accesses would miss the TLB too.
  const std::size_t size = std::bit_ceil(std::min<std::uint64_t>(granules + 1, most_granules));
  touched_.reserve(size);
  prefer_huge_pages(touched_.data(), size * sizeof(std::uint32_t));
  touched_.resize(size);
}

void ReuseMeter::request(std::span<const std::uint64_t> granules) {
  const std::uint32_t before = now_;
  const std::uint64_t mask = touched_.size() - 1;
  for (const std::uint64_t granule : granules) {
    std::uint32_t& last = touched_[granule & mask];
    if (last > before) continue;
    const std::uint32_t neighbour = touched_[(granule - 1) & mask];
    const bool adjacent = neighbour > 0 && before < neighbour + recent_;
    ++now_;
    ++counts_[last == 0 ? first_touch : bin_of(now_ - last)][adjacent ? 1 : 0];
    last = now_;
  }
}

double ReuseMeter::accesses() const {
  double all = 0;
  for (const auto& [scattered, adjacent] : counts_) all += scattered + adjacent;
  return all;
}

// A stretch of accesses that grows by one gains a granule if that access is older than the stretch
// is long. So its granules are the sum, over its lengths, of the share of older accesses (Denning
// and Schwartz, 1972).
std::vector<Reuse> ReuseMeter::reuses(double granule_bytes, double passing_bytes,
                                      double first_distance) const {
  const double all = std::max(accesses(), 1.0);
  double older = all;
  double granules = 1;
  std::vector<Reuse> result;
  for (int bin = 0; bin <= first_touch; ++bin) {
    Reuse reuse{first_distance, static_cast<double>(counts_[bin][0]),
                static_cast<double>(counts_[bin][1])};
    if (bin < first_touch) {
      const double width = least_age(bin + 1) - least_age(bin);
      const double gained = width * (older - reuse.count() / 2) / all;
      reuse.distance = std::min(first_distance, (granules + gained / 2) * granule_bytes +
                                                    (least_age(bin) + width / 2) * passing_bytes);
      granules += gained;
      older -= reuse.count();
    }
    if (bin == first_touch || reuse.count() > 0) result.push_back(reuse);
  }
  return result;
}

}  // namespace memstrata::model
