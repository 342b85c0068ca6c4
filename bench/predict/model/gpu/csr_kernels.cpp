#include <algorithm>
#include <memory>

#include "bench/predict/model/gpu/kernels.hpp"
#include "core/base/sizes.hpp"
#include "core/machine/gpu_facts.hpp"

namespace memstrata::model::gpu {
namespace {

constexpr Array offsets = streamed(2, 4);
constexpr Array indices = streamed(3, 4);
constexpr Array packs = streamed(3, 4 * indexed::index_pack);
constexpr Array block_list = streamed(4, sizeof(indexed::Block));

constexpr int prefetch_bytes = 64;

using LaneRows = std::array<Csr::Row, most_lanes>;

// Describes a range policy with a thread for each row. `add_entries` traces the loop of a warp.
template <class AddEntries>
Kernel thread_for_each_row(const Csr& csr, const Array& output, const AddEntries& add_entries) {
  const auto trace = [=](std::int64_t first, Warp& warp) {
    LaneRows rows;
    for (int lane = 0; lane < warp.width; ++lane) rows[lane] = csr.row(first + lane);
    warp.compute(25);
    warp.load(offsets, warp.range(first, csr.all_rows()));
    warp.load(offsets, warp.range(first + 1, csr.all_rows() + 1));
    warp.wait(5);
    add_entries(warp, rows);
    warp.compute(15);
    warp.store(output, warp.range(first, csr.all_rows()));
  };
  return range_kernel(csr.all_rows(), trace, csr.stragglers(range_team_size));
}

// This follows indexed::RowKernel.
struct RowKernel {
  Csr csr;
  Terms terms;
  std::shared_ptr<const indexed::Partition> parts;
  indexed::RowPlan plan;
  std::int64_t teams;
  std::int64_t blocks;  // The launch takes this many blocks, which is all of them or none.
  std::int64_t takers;  // This many of the first teams share them.

  std::int64_t first_block(std::int64_t team) const {
    return std::min(team, takers) * blocks / takers;
  }

  // The columns from `start` on are staged, unless that is negative.
  void gather(Warp& warp, Lanes far, std::int64_t start) const {
    const std::int64_t columns = csr.copies * csr.columns;
    const auto slot_of = [&](int lane) {
      const auto slot = static_cast<std::uint32_t>((far[lane] + columns - start) % columns);
      if (far[lane] == idle || slot >= plan.slots) return idle;
      far[lane] = idle;
      return slot;
    };
    if (start >= 0) warp.use_scratch(warp.lanes(slot_of), terms.items.bytes());
    warp.load(terms.gathered(), far);
  }

  // In a turn, a lane takes either an aligned pack of indices, or as many single ones.
  void add_entries(Warp& warp, const LaneRows& rows, int lanes, std::int64_t start,
                   bool in_packs) const {
    constexpr std::uint32_t pack = indexed::index_pack;
    for (std::uint32_t turn = 0;; ++turn) {
      const auto at = [&](std::uint32_t m, auto member) {
        return warp.lanes([&](int lane) {
          const Csr::Row& row = rows[lane];
          return (row.*member)(in_packs
                                   ? (turn * lanes + lane % lanes) * pack + m - row.first % pack
                                   : (turn * pack + m) * lanes + lane % lanes);
        });
      };
      if (in_packs) {
        const Lanes taken = warp.lanes([&](int lane) {
          const std::uint32_t number = rows[lane].first / pack + turn * lanes + lane % lanes;
          return number * pack < rows[lane].first + rows[lane].length ? number : idle;
        });
        if (warp.is_idle(taken)) break;
        warp.load(packs, taken);
      } else {
        if (warp.is_idle(at(0, &Csr::Row::entry))) break;
        for (std::uint32_t m = 0; m < pack; ++m) warp.load(indices, at(m, &Csr::Row::entry));
      }
      warp.wait(start >= 0 ? 75 : in_packs ? 18 : 35);
      for (std::uint32_t m = 0; m < pack; ++m) {
        gather(warp, at(m, &Csr::Row::column), start);
        if ((m + 1) % terms.batch == 0) warp.wait(terms.batch * (terms.instructions + 4));
      }
    }
    for (int step = lanes / 2; step > 0; step /= 2) {
      warp.shuffle(terms.outputs.bytes());
      warp.wait(7);
    }
  }

  // A prefetch counts as a load of one word, for which the warp's next wait will also wait.
  void prefetch(Warp& warp, int rank, std::int64_t first, std::int64_t end) const {
    const auto each_pair = [&](const Array& array, std::int64_t from, std::int64_t to) {
      const std::int64_t step = std::max(prefetch_bytes / array.items.bytes(), 1);
      for (from += step * rank * warp.width; from < to; from += step * plan.team_size) {
        warp.load(array, warp.lanes([&](int lane) -> std::uint32_t {
          return from + lane * step < to ? from + lane * step : idle;
        }));
      }
    };
    for (const std::int64_t row : {first, end}) warp.load(offsets, warp.same(row));
    each_pair(terms.gathered(), first * csr.columns / csr.rows(), end * csr.columns / csr.rows());
    warp.wait(25);
    const Csr::Row last = csr.row(end - 1);
    each_pair(streamed(indices.number, 4, Array::Use::past_l1), csr.row(first).first,
              last.first + last.length);
  }

  void add_blocks(Warp& warp, std::int64_t first, std::int64_t end, std::int64_t step) const {
    for (std::int64_t number = first; number < end; number += step) {
      const indexed::Block& block = parts->blocks[number];
      const auto entries = static_cast<std::uint32_t>(csr.column_indices.size());
      LaneRows rows;
      rows.fill({block.first_entry, block.entries, &csr.column_indices[block.first_entry % entries],
                 static_cast<std::uint32_t>(block.first_entry / entries * csr.columns)});
      warp.load(block_list, warp.same(number));
      warp.wait(20);
      add_entries(warp, rows, warp.width, -1, terms.is_lean);
      warp.store(terms.own(), warp.range(block.first_row, block.first_row + 1));
    }
  }

  // A group loads the offsets of its next row while it works on the present one.
  void add_rows(Warp& warp, std::int64_t first, std::int64_t end, std::int64_t start) const {
    const int groups = plan.team_size / plan.lanes;
    const auto numbers = [&](std::int64_t row, int shift) {
      return warp.lanes([&](int lane) {
        const std::int64_t own = row + lane / plan.lanes;
        return own < end ? static_cast<std::uint32_t>(own + shift) : idle;
      });
    };
    for (const int shift : {0, 1}) warp.load(offsets, numbers(first, shift));
    warp.wait(0);
    for (std::int64_t row = first; row < end; row += groups) {
      LaneRows rows;
      for (int lane = 0; lane < warp.width; ++lane) {
        if (row + lane / plan.lanes < end) rows[lane] = csr.row(row + lane / plan.lanes);
        if (rows[lane].length > parts->limits.row_length) rows[lane] = {};
      }
      warp.compute(45);
      for (const int shift : {0, 1}) warp.load(offsets, numbers(row + groups, shift));
      add_entries(warp, rows, plan.lanes, plan.slots > 0 ? start : -1,
                  terms.is_lean && !plan.prefetches);
      warp.store(terms.own(), numbers(row, 0));
    }
  }

  void stage(Warp& warp, std::int64_t first, std::int64_t start) const {
    constexpr int in_flight = 4;
    for (; first < plan.slots; first += std::int64_t{in_flight} * plan.team_size) {
      const auto slots = [&](std::int64_t m) {
        return warp.range(first + m * plan.team_size, plan.slots);
      };
      for (int m = 0; m < in_flight; ++m) {
        warp.load(terms.gathered(),
                  warp.range(start + first + std::int64_t{m} * plan.team_size, start + plan.slots));
      }
      warp.wait(45);
      for (int m = 0; m < in_flight; ++m) warp.use_scratch(slots(m), terms.items.bytes());
    }
    warp.barrier();
  }

  void operator()(std::int64_t team, std::span<Warp> warps) const {
    const std::int64_t first = team * plan.stretch;
    const std::int64_t end = std::min(first + plan.stretch, csr.all_rows());
    const std::int64_t columns = csr.copies * csr.columns;
    const std::int64_t middle = (first + end) / 2 * csr.columns / csr.rows();
    const std::int64_t start = (middle + columns - plan.slots / 2) % columns;
    for (int rank = 0; rank < std::ssize(warps); ++rank) {
      Warp& warp = warps[rank];
      warp.compute(45);
      if (plan.slots > 0) stage(warp, std::int64_t{rank} * warp.width, start);
      if (plan.prefetches) prefetch(warp, rank, first, end);
      add_blocks(warp, first_block(team) + rank, first_block(team + 1), std::ssize(warps));
      if (end > first) add_rows(warp, first + rank * warp.width / plan.lanes, end, start);
    }
  }

  std::int64_t heaviest_team() const {
    const auto entries_of = [&](std::int64_t team) {
      const Csr::Row last = csr.row(std::min((team + 1) * plan.stretch, csr.all_rows()) - 1);
      return last.first + last.length - csr.row(team * plan.stretch).first;
    };
    std::int64_t heaviest = 0;
    for (std::int64_t team = 1; team < teams; ++team) {
      if (entries_of(team) > entries_of(heaviest)) heaviest = team;
    }
    return heaviest;
  }

  Kernel kernel() const {
    return {.teams = teams,
            .team_size = plan.team_size,
            .scratch_bytes = plan.slots * terms.items.bytes(),
            .most_threads = terms.is_lean ? 0 : 1280,
            .trace = *this,
            .heaviest = plan.stretch > 0 ? std::optional(heaviest_team()) : std::nullopt,
            .stages = plan.prefetches,
            .gathers = plan.stretch > 0};
  }
};

}  // namespace

Csr::Row Csr::row(std::int64_t number) const {
  if (number >= all_rows()) return {};
  const auto copy = static_cast<std::uint32_t>(number) / static_cast<std::uint32_t>(rows());
  const std::int64_t own = number - copy * rows();
  return {static_cast<std::uint32_t>(copy * column_indices.size() + row_offsets[own]),
          row_offsets[own + 1] - row_offsets[own], column_indices.data() + row_offsets[own],
          static_cast<std::uint32_t>(copy * columns)};
}

std::vector<std::int64_t> Csr::stragglers(std::int64_t team_rows) const {
  std::vector<std::int64_t> teams = find_stragglers(row_offsets);
  for (std::int64_t& team : teams) team = (all_rows() - rows() + team) / team_rows;
  return teams;
}

Kernel plain_gather(const Csr& csr, const Terms& terms) {
  return thread_for_each_row(csr, terms.own(), [terms](Warp& warp, const LaneRows& rows) {
    for (std::uint32_t k = 0;; ++k) {
      const Lanes entries = warp.lanes([&](int lane) { return rows[lane].entry(k); });
      if (warp.is_idle(entries)) return;
      warp.load(indices, entries);
      warp.wait(3);
      warp.load(terms.gathered(), warp.lanes([&](int lane) { return rows[lane].column(k); }));
      warp.wait(18 + terms.instructions);
    }
  });
}

// The compiler unrolls the loop. A lane first takes what is left over from fours, then sixteens,
// then an eight and a four. In each of those parts, the lanes that do not need it are idle.
Kernel plain_product(const Csr& csr, int scalar_bytes) {
  const auto add_entries = [scalar_bytes](Warp& warp, const LaneRows& rows) {
    Lanes done{};
    const auto take = [&](std::uint32_t count, const auto& is_needed) {
      const Lanes first = warp.lanes(
          [&](int lane) { return is_needed(rows[lane].length - done[lane]) ? done[lane] : idle; });
      if (warp.is_idle(first)) return false;
      const auto at = [&](std::uint32_t k, auto member) {
        return warp.lanes([&](int lane) {
          return first[lane] == idle ? idle : (rows[lane].*member)(first[lane] + k);
        });
      };
      for (std::uint32_t begin = 0; begin < count; begin += 4) {
        const std::uint32_t end = std::min(begin + 4, count);
        for (std::uint32_t k = begin; k < end; ++k) {
          warp.load(indices, at(k, &Csr::Row::entry));
          warp.load(streamed(4, scalar_bytes), at(k, &Csr::Row::entry));
        }
        warp.wait(14);
        for (std::uint32_t k = begin; k < end; ++k) {
          warp.load(streamed(0, scalar_bytes, Array::Use::gathered), at(k, &Csr::Row::column));
        }
      }
      warp.wait(10);
      for (int lane = 0; lane < warp.width; ++lane) done[lane] += first[lane] == idle ? 0 : count;
      return true;
    };
    take(1, [](std::uint32_t left) { return left % 4 > 0; });
    take(2, [](std::uint32_t left) { return left % 4 == 2; });
    take(1, [](std::uint32_t left) { return left % 4 > 0; });
    while (take(16, [](std::uint32_t left) { return left >= 16; })) continue;
    take(8, [](std::uint32_t left) { return left >= 8; });
    take(4, [](std::uint32_t left) { return left >= 4; });
  };
  return thread_for_each_row(csr, streamed(1, scalar_bytes), add_entries);
}

std::vector<Launches> tuned_rows(const Csr& csr, const Terms& terms,
                                 const indexed::BlockLimits& limits,
                                 const std::vector<indexed::RowPlan>& plans,
                                 const Machine& machine) {
  const Device& device = machine.device;
  const auto parts = std::make_shared<const indexed::Partition>(
      indexed::partition(csr.row_offsets, csr.copies, limits));
  const std::int64_t blocks = std::ssize(parts->blocks);
  std::vector<Launches> rivals;
  for (const indexed::RowPlan& plan : plans) {
    Launches& launches = rivals.emplace_back();
    const std::int64_t row_teams = divide_up(csr.all_rows(), plan.stretch);
    const std::int64_t block_teams = divide_up(blocks, plan.team_size / device.warp_width);
    const bool together = block_teams <= 4 * row_teams;
    if (!together) {
      const indexed::RowPlan warps{device.warp_width, plan.team_size};
      launches.push_back(
          RowKernel{csr, terms, parts, warps, block_teams, blocks, block_teams}.kernel());
    }
    const std::int64_t wave = machine.threads / plan.team_size;
    const std::int64_t takers = row_teams > 8 * wave ? row_teams - wave : row_teams;
    launches.push_back(
        RowKernel{csr, terms, parts, plan, row_teams, together ? blocks : 0, takers}.kernel());
    if (parts->split_rows.empty()) continue;
    launches.push_back(join_pieces(std::ssize(parts->split_rows), device.warp_width, terms));
  }
  return rivals;
}

Kernel join_pieces(std::int64_t rows, int lanes, const Terms& terms) {
  Kernel kernel = range_kernel(rows * lanes, [=](std::int64_t first, Warp& warp) {
    warp.load(block_list, warp.same(first / lanes));
    warp.wait(40);
    warp.load(terms.own(), warp.range(first, rows * lanes));
    warp.wait(40);
  });
  kernel.gathers = false;
  return kernel;
}

}  // namespace memstrata::model::gpu
