#include "bench/predict/model/gpu/trace.hpp"

#include <algorithm>
#include <bit>

#include "core/base/sizes.hpp"
#include "core/machine/gpu_facts.hpp"

namespace memstrata::model::gpu {
namespace {

using Kind = Instruction::Kind;

// L1 looks up this many lines in a cycle, if they lie in different banks of its tags.
constexpr int tag_banks = 4;

// The hardware hashes the line's number, so that neighbours and most strides spread evenly.
int tag_bank(std::uint64_t line) {
  return std::popcount(line & 0x55555555) % 2 + 2 * (std::popcount(line & 0xaaaaaaaa) % 2);
}

}  // namespace

Lanes Warp::range(std::int64_t first, std::int64_t end) const {
  return lanes([=](int lane) {
    return first + lane < end ? static_cast<std::uint32_t>(first + lane) : idle;
  });
}

Lanes Warp::same(std::int64_t index) const {
  return lanes([=](int /*lane*/) { return static_cast<std::uint32_t>(index); });
}

bool Warp::is_idle(const Lanes& indices) const {
  return std::count(indices.begin(), indices.begin() + width, idle) == width;
}

// As many lanes are served together as there are banks of their loads' width, and each bank
// delivers one word in a wavefront.
int Warp::wavefronts(const Lanes& indices, int item_bytes, int load_bytes) const {
  const int banks = std::clamp(line_bytes_ / load_bytes, 1, most_lanes);
  const auto stride = static_cast<std::uint32_t>(item_bytes / load_bytes);
  int total = 0;
  for (int first = 0; first < width; first += banks) {
    // Each bank has a list of the lanes that brought it a new word.
    std::array<std::uint8_t, most_lanes> heads{};
    std::array<std::uint8_t, most_lanes + 1> next{};
    int most = 0;
    for (int lane = first; lane < std::min(first + banks, width); ++lane) {
      if (indices[lane] == idle) continue;
      std::uint8_t& head = heads[indices[lane] * stride & (banks - 1)];
      int words = 1;
      int other = head;
      for (; other > 0 && indices[other - 1] != indices[lane]; other = next[other]) ++words;
      if (other > 0) continue;
      next[lane + 1] = head;
      head = static_cast<std::uint8_t>(lane + 1);
      most = std::max(most, words);
    }
    total += std::max(most, 1);
  }
  return total;
}

void Warp::access(Kind kind, const Array& array, const Lanes& indices) {
  const Target& items = array.items;
  const int line_bits = std::countr_zero(static_cast<unsigned>(line_bytes_));
  const int sector_bits = std::countr_zero(static_cast<unsigned>(sector_bytes_));
  if (is_idle(indices)) return;
  const int data_cycles = wavefronts(indices, items.item_bytes, items.load_bytes);
  const int end = array.loads > 0 ? array.loads * items.load_bytes : items.item_bytes;
  for (int offset = 0; offset < end; offset += items.load_bytes) {
    const std::size_t first = requests.size();
    std::array<std::uint8_t, 4 * most_lanes> places{};  // This hash table finds a line's request.
    std::array<int, tag_banks> lookups{};
    for (int lane = 0; lane < width; ++lane) {
      if (indices[lane] == idle) continue;
      const std::uint64_t address = std::uint64_t{indices[lane]} * items.item_bytes + offset;
      const std::uint64_t line = address >> line_bits | std::uint64_t{1} * array.number << 48;
      std::size_t place = line * 0x9e3779b97f4a7c15U >> 56;
      while (places[place] > 0 && requests[first + places[place] - 1].line != line) {
        place = (place + 1) % places.size();
      }
      if (places[place] == 0) {
        requests.push_back({line});
        places[place] = static_cast<std::uint8_t>(requests.size() - first);
        ++lookups[tag_bank(line)];
      }
      LineRequest& request = requests[first + places[place] - 1];
      request.sectors |= 1U << ((address & (line_bytes_ - 1)) >> sector_bits);
      request.bytes += items.load_bytes;
    }
    const std::size_t lines = requests.size() - first;
    const int cycles = std::max(data_cycles, std::ranges::max(lookups));
    program.insert(
        program.end(), items.arrays,
        {kind, array.use, static_cast<std::uint16_t>(lines), static_cast<std::uint32_t>(cycles),
         static_cast<std::uint16_t>(items.load_bytes)});
    if (array.use == Array::Use::gathered) gathers += lines * items.arrays;
    for (std::size_t at = first; at < first + lines * (items.arrays - 1); ++at) {
      requests.push_back(requests[at]);
      requests.back().line += std::uint64_t{1} << 40;
    }
  }
}

void Warp::load(const Array& array, const Lanes& indices) { access(Kind::load, array, indices); }
void Warp::store(const Array& array, const Lanes& indices) { access(Kind::store, array, indices); }

// Lanes that add to the same word do so in separate requests.
void Warp::add(const Array& array, const Lanes& indices) {
  for (Lanes left = indices; !is_idle(left);) {
    Lanes round = left;
    for (int lane = width - 1; lane >= 0; --lane) {
      const auto own = left.cbegin() + lane;
      (std::find(left.cbegin(), own, *own) == own ? left : round)[lane] = idle;
    }
    access(Kind::add, array, round);
  }
}

void Warp::use_scratch(const Lanes& indices, int item_bytes) {
  if (is_idle(indices)) return;
  const int load_bytes = std::min(item_bytes, 16);
  const int cycles = wavefronts(indices, load_bytes, load_bytes) * item_bytes / load_bytes;
  program.push_back({.kind = Kind::scratch, .count = static_cast<std::uint32_t>(cycles)});
}

// A shuffle moves 4 bytes for each lane, through L1's banks.
void Warp::shuffle(int bytes) {
  program.push_back({.kind = Kind::scratch, .count = static_cast<std::uint32_t>(bytes / 4)});
}

// In each round of the loop, one lane succeeds in each bank. The swap takes two wavefronts more
// than a load without conflicts.
void Warp::add_in_scratch(const Lanes& indices, int item_bytes) {
  const int banks = std::clamp(line_bytes_ / item_bytes, 1, most_lanes);
  for (Lanes left = indices; !is_idle(left);) {
    use_scratch(left, item_bytes);
    wait(6);
    program.push_back({.kind = Kind::scratch, .count = 2U + item_bytes / 4});
    wait(6);
    std::uint64_t taken = 0;
    for (int lane = 0; lane < width; ++lane) {
      if (lane % banks == 0) taken = 0;
      if (left[lane] == idle) continue;
      const std::uint64_t bank = std::uint64_t{1} << left[lane] % banks;
      if ((taken & bank) == 0) left[lane] = idle;
      taken |= bank;
    }
  }
}

void Warp::wait(int instructions) {
  program.push_back({.kind = Kind::wait});
  if (instructions > 0) compute(instructions);
}

void Warp::compute(int instructions) {
  program.push_back({.kind = Kind::compute, .count = static_cast<std::uint32_t>(instructions)});
}

void Warp::barrier() { program.push_back({.kind = Kind::barrier}); }

void Warp::clear() {
  program.clear();
  requests.clear();
  gathers = 0;
}

Kernel range_kernel(std::int64_t threads,
                    const std::function<void(std::int64_t first, Warp& warp)>& trace,
                    const std::vector<std::int64_t>& stragglers) {
  const auto trace_team = [=](std::int64_t team, std::span<Warp> warps) {
    std::int64_t first = team * range_team_size;
    for (Warp& warp : warps) {
      if (first < threads) trace(first, warp);
      first += warp.width;
    }
  };
  return {.teams = divide_up(threads, range_team_size),
          .team_size = range_team_size,
          .trace = trace_team,
          .stragglers = stragglers};
}

std::vector<std::int64_t> find_stragglers(std::span<const std::uint32_t> offsets) {
  std::vector<std::int64_t> stragglers;
  std::int64_t record = 0;
  for (std::int64_t row = std::ssize(offsets) - 2; row >= 0; --row) {
    const std::int64_t length = offsets[row + 1] - offsets[row];
    if (8 * length <= 9 * record) continue;
    record = length;
    stragglers.push_back(row);
  }
  return stragglers;
}

}  // namespace memstrata::model::gpu
