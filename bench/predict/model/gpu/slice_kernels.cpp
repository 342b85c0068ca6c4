#include <algorithm>

#include "bench/predict/model/gpu/kernels.hpp"
#include "core/base/sizes.hpp"
#include "core/machine/gpu_facts.hpp"

// This follows the walks of core/sparse/format/sliced_ell.hpp.
namespace memstrata::model::gpu {
namespace {

using sparse::HostSlicedEll;

constexpr int depth = sparse::gpu_slice_depth;
// The compiler unrolls a walk by this many steps, and takes the rest first, one at a time.
constexpr std::uint32_t unrolled = 4;

constexpr Array slice_offsets = streamed(2, 4);
constexpr Array row_indices = streamed(3, 4);
constexpr Array tile_offsets = streamed(5, 4);
constexpr Array run_offsets = streamed(6, 4);
constexpr Array tile_columns = streamed(7, 4);

// Refers to one slice of one copy, which a warp takes.
struct Slice {
  Slice(const HostSlicedEll& all, std::int64_t number)
      : slices(all),
        count(std::ssize(all.slice_offsets) - 1),
        copy(number / count),
        own(number % count),
        steps(all.slice_offsets[own + 1] - all.slice_offsets[own]) {}

  void load_offsets(Warp& warp) const {
    for (const int shift : {0, 1}) warp.load(slice_offsets, warp.same(copy * count + own + shift));
  }

  void load_row_indices(Warp& warp) const {
    const std::int64_t first = (copy * count + own) * warp.width;
    warp.load(row_indices, warp.range(first, first + warp.width));
  }

  Lanes rows(const Warp& warp) const {
    return warp.lanes([&](int lane) {
      const std::uint32_t row = slices.row_indices[own * warp.width + lane];
      return row == idle ? idle : static_cast<std::uint32_t>(row + copy * slices.rows);
    });
  }

  void load_step(Warp& warp, std::uint32_t step, int index_bytes) const {
    const std::int64_t first =
        (copy * slices.slice_offsets.back() + slices.slice_offsets[own] + step) * warp.width;
    warp.load(streamed(4, depth * index_bytes), warp.range(first, first + warp.width));
  }

  // Returns index_of(number) for the mth number of each lane in a step.
  template <class Number, class IndexOf>
  Lanes indices(const Warp& warp, const std::vector<Number>& numbers, std::uint32_t step, int m,
                const IndexOf& index_of) const {
    const Number* const first =
        &numbers[(std::size_t{slices.slice_offsets[own]} + step) * warp.width * depth + m];
    return warp.lanes([&](int lane) -> std::uint32_t { return index_of(first[lane * depth]); });
  }

  const HostSlicedEll& slices;
  std::int64_t count;
  std::int64_t copy;
  std::int64_t own;
  std::uint32_t steps;
};

// This is the layout csr, in which each thread has a slice of one row.
Kernel row_walk(const HostSlicedEll& slices, std::int64_t copies, const Terms& terms, bool adds) {
  const Csr csr{slices.slice_offsets, slices.column_indices, slices.columns, copies};
  const auto trace = [=, has_rows = !slices.row_indices.empty()](std::int64_t first, Warp& warp) {
    constexpr std::uint32_t batch = sparse::csr_batch;
    std::array<Csr::Row, most_lanes> rows;
    for (int lane = 0; lane < warp.width; ++lane) rows[lane] = csr.row(first + lane);
    const Lanes own = warp.range(first, csr.all_rows());
    warp.compute(25);
    if (has_rows) warp.load(row_indices, own);
    warp.load(slice_offsets, own);
    warp.load(slice_offsets, warp.range(first + 1, csr.all_rows() + 1));
    if (adds) warp.load(terms.own(), own);
    warp.wait(15);
    // Returns whether any lane had `count` entries from the place that `start_of` gives.
    const auto take = [&](std::uint32_t count, const auto& start_of) {
      const auto at = [&](std::uint32_t m, auto member) {
        return warp.lanes([&](int lane) {
          const std::uint32_t k = start_of(rows[lane].length);
          return k + count <= rows[lane].length ? (rows[lane].*member)(k + m) : idle;
        });
      };
      if (warp.is_idle(at(0, &Csr::Row::entry))) return false;
      for (std::uint32_t m = 0; m < count; ++m) warp.load(streamed(4, 4), at(m, &Csr::Row::entry));
      warp.wait(10);
      for (std::uint32_t m = 0; m < count; ++m) {
        (warp.*(adds ? &Warp::add : &Warp::load))(terms.gathered(), at(m, &Csr::Row::column));
      }
      warp.wait(static_cast<int>(count) * (terms.instructions + terms.items.loads()));
      return true;
    };
    for (std::uint32_t k = 0; take(batch, [&](std::uint32_t) { return k; });) k += batch;
    for (std::uint32_t k = 0;
         take(1, [&](std::uint32_t all) { return all / batch * batch + k; });) {
      ++k;
    }
    warp.compute(15);
    if (!adds) warp.store(terms.own(), own);
  };
  return range_kernel(csr.all_rows(), trace, csr.stragglers(range_team_size));
}

Kernel sell_walk(const HostSlicedEll& slices, std::int64_t copies, const Terms& terms, bool adds) {
  const int height = slices.slicing.height;
  const std::int64_t count = std::ssize(slices.slice_offsets) - 1;
  const auto trace = [=, &slices](std::int64_t first, Warp& warp) {
    const Slice slice(slices, first / height);
    // All copies share one item for their padding, which an addition leaves out.
    const auto padding = adds ? idle : static_cast<std::uint32_t>(copies * slices.columns);
    const auto column_of = [&](std::uint32_t column) {
      return column == slices.columns ? padding : column + slice.copy * slices.columns;
    };
    warp.compute(25);
    slice.load_offsets(warp);
    if (adds) {
      slice.load_row_indices(warp);
      warp.wait(5);
      warp.load(terms.own(), slice.rows(warp));
    }
    warp.wait(20);
    const auto follows_on = [&](std::uint32_t step) {
      return step >= slice.steps % unrolled && (slice.steps - step) % unrolled > 0;
    };
    for (std::uint32_t step = 0; step < slice.steps; ++step) {
      if (!follows_on(step)) {
        slice.load_step(warp, step, 4);
        warp.wait(4);
      }
      for (int m = 0; m < depth; ++m) {
        (warp.*(adds ? &Warp::add : &Warp::load))(
            terms.gathered(), slice.indices(warp, slices.column_indices, step, m, column_of));
      }
      if (follows_on(step + 1)) slice.load_step(warp, step + 1, 4);
      warp.wait(depth * (terms.instructions + 2 * terms.items.loads()));
    }
    if (adds) return;
    slice.load_row_indices(warp);
    warp.wait(18);
    warp.store(terms.own(), slice.rows(warp));
  };
  std::vector<std::int64_t> stragglers = find_stragglers(slices.slice_offsets);
  for (std::int64_t& team : stragglers) {
    team = ((copies - 1) * count + team) * height / range_team_size;
  }
  return range_kernel(copies * count * height, trace, stragglers);
}

// A tile takes one component after another.
struct TileKernel {
  const HostSlicedEll& slices;
  Terms terms;
  bool adds;

  std::int64_t tiles() const { return std::ssize(slices.run_offsets) - 1; }
  int staged_bytes() const { return static_cast<int>(slices.slicing.item_bytes); }

  Array part_of(Array array, int component) const {
    Target& items = array.items;
    if (!terms.fields.interleaved) {
      items.arrays /= terms.fields.components;
      array.number += 8 * component;
    } else {
      array.loads = items.item_bytes / items.load_bytes / terms.fields.components;
    }
    return array;
  }

  // Calls visit(places in the stage, columns) with up to `together` turns of the warp at a time,
  // and then finish(places) for each of those turns.
  template <class Visit, class Finish>
  void each_column(Warp& warp, std::int64_t team, int rank, int together, const Visit& visit,
                   const Finish& finish) const {
    const std::int64_t copy = team / tiles();
    const std::int64_t begin = slices.tile_offsets[team % tiles()];
    const std::int64_t count = slices.tile_offsets[team % tiles() + 1] - begin;
    const std::int64_t before = copy * std::ssize(slices.tile_columns) + begin;
    for (std::int64_t first = std::int64_t{rank} * warp.width; first < count;) {
      int turns = together;
      while (first + std::int64_t{turns - 1} * sparse::tile_team >= count) turns /= 2;
      const std::int64_t end = first + std::int64_t{turns} * sparse::tile_team;
      for (std::int64_t p = first; p < end; p += sparse::tile_team) {
        warp.load(tile_columns, warp.range(before + p, before + count));
      }
      warp.wait(8 + 4 * turns);
      for (std::int64_t p = first; p < end; p += sparse::tile_team) {
        visit(warp.lanes([&](int lane) -> std::uint32_t {
          if (p + lane >= count) return idle;
          return slices.tile_columns[begin + p + lane] + copy * slices.columns;
        }));
      }
      warp.wait(6 * turns);
      for (; first < end; first += sparse::tile_team) finish(warp.range(first + 1, count + 1));
    }
  }

  void walk(Warp& warp, const Slice& slice, int component) const {
    const Array own = part_of(terms.own(), component);
    slice.load_offsets(warp);
    if (adds) {
      slice.load_row_indices(warp);
      warp.wait(10);
      warp.load(own, slice.rows(warp));
    }
    warp.wait(30);
    for (std::uint32_t step = 0; step < slice.steps;) {
      const std::uint32_t end = step + (adds || step < slice.steps % unrolled ? 1 : unrolled);
      for (std::uint32_t next = step; next < end; ++next) slice.load_step(warp, next, 2);
      warp.wait(8);
      for (; step < end; ++step) {
        for (int m = 0; m < depth; ++m) {
          const Lanes places = slice.indices(warp, slices.local_indices, step, m, [&](auto place) {
            return adds && place == 0 ? idle : place;
          });
          (warp.*(adds ? &Warp::add_in_scratch : &Warp::use_scratch))(places, staged_bytes());
        }
        warp.wait(depth * (terms.instructions + 3));
      }
    }
    if (adds) return;
    slice.load_row_indices(warp);
    warp.wait(15);
    warp.store(own, slice.rows(warp));
  }

  void trace(std::int64_t team, int rank, Warp& warp, int component) const {
    const Array gathered = part_of(terms.gathered(), component);
    const auto use_stage = [&](const Lanes& places) { warp.use_scratch(places, staged_bytes()); };
    const std::int64_t tile = team % tiles();
    if (adds) {
      const std::int64_t count = slices.tile_offsets[tile + 1] - slices.tile_offsets[tile];
      for (std::int64_t p = std::int64_t{rank} * warp.width; p < count; p += sparse::tile_team) {
        use_stage(warp.range(p + 1, count + 1));
      }
    } else {
      each_column(
          warp, team, rank, unrolled, [&](const Lanes& columns) { warp.load(gathered, columns); },
          use_stage);
    }
    warp.barrier();
    const std::int64_t before = team / tiles() * slices.run_offsets.back();
    for (std::int64_t slice = slices.run_offsets[tile] + rank; slice < slices.run_offsets[tile + 1];
         slice += sparse::tile_team / warp.width) {
      walk(warp, Slice(slices, before + slice), component);
    }
    if (adds || component + 1 < terms.fields.components) warp.barrier();
    if (!adds) return;
    each_column(
        warp, team, rank, 1, [&](const Lanes& columns) { warp.add(gathered, columns); }, use_stage);
  }

  void operator()(std::int64_t team, std::span<Warp> warps) const {
    for (int rank = 0; rank < std::ssize(warps); ++rank) {
      Warp& warp = warps[rank];
      warp.compute(25);
      for (const Array& offsets : {tile_offsets, run_offsets}) {
        for (const int shift : {0, 1}) warp.load(offsets, warp.same(team + shift));
        warp.wait(30);
      }
      warp.barrier();
      for (int c = 0; c < terms.fields.components; ++c) trace(team, rank, warp, c);
    }
  }
};

Kernel walk(const HostSlicedEll& slices, std::int64_t copies, const Terms& terms, bool adds) {
  if (slices.slicing.layout == sparse::Layout::csr) return row_walk(slices, copies, terms, adds);
  if (slices.slicing.layout == sparse::Layout::sell) return sell_walk(slices, copies, terms, adds);
  const TileKernel kernel{slices, terms, adds};
  std::vector<std::int64_t> stragglers = find_stragglers(slices.slice_offsets);
  for (std::int64_t& team : stragglers) {
    const auto next_tile = std::ranges::upper_bound(slices.run_offsets, team);
    team = (copies - 1) * kernel.tiles() + (next_tile - slices.run_offsets.begin()) - 1;
  }
  return {.teams = copies * kernel.tiles(),
          .team_size = sparse::tile_team,
          .scratch_bytes = slices.stage_items * kernel.staged_bytes(),
          .trace = kernel,
          .stragglers = stragglers,
          .stages = true};
}

}  // namespace

Launches slice_sums(const HostSlicedEll& slices, std::int64_t copies, const Terms& terms) {
  Launches launches = {walk(slices, copies, terms, false)};
  const std::int64_t split = copies * terms.fields.components * std::ssize(slices.split_rows);
  if (split > 0) launches.push_back(join_pieces(split, 16, terms));
  return launches;
}

Launches slice_additions(const HostSlicedEll& slices, std::int64_t copies, const Terms& terms) {
  const std::int64_t scalars = copies * slices.columns * terms.fields.components;
  const Array output = streamed(0, terms.items.bytes() / terms.fields.components);
  Kernel clear = range_kernel(scalars, [=](std::int64_t first, Warp& warp) {
    warp.compute(20);
    warp.store(output, warp.range(first, scalars));
  });
  clear.gathers = false;
  return {clear, walk(slices, copies, terms, true)};
}

Footprint footprint_of(const HostSlicedEll& slices, std::int64_t copies, const Terms& terms,
                       const Work& work) {
  const bool tiled = slices.slicing.layout == sparse::Layout::tiles;
  return {work.dram_bytes, tiled ? slices.tile_columns : slices.column_indices, slices.columns,
          static_cast<double>(copies), terms.items};
}

}  // namespace memstrata::model::gpu
