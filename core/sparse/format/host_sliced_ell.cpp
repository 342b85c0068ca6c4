#include "core/sparse/format/host_sliced_ell.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/stopwatch.hpp"
#include "core/sparse/build_rows.hpp"

// Each core first plans the slices of a part of the rows. Once all sizes are known, each writes its
// part's indices to their final place.
namespace memstrata::sparse {
namespace {

// Maps the columns of one tile to their local indices. It is a hash table, since an array for all
// columns would be too large to give each core one.
class TileColumns {
 public:
  explicit TileColumns(const Slicing& slicing)
      : bits_(slicing.layout == Layout::tiles
                  ? bits_of(tile_bytes / slicing.item_bytes + piece_entries)
                  : 0),
        slots_(std::size_t{2} << bits_) {}

  // Returns whether the column is new. The local indices count from 1, in the order of these calls.
  bool add(std::uint32_t column) {
    const std::uint32_t place = place_of(column);
    if (slots_[place].column == column) return false;
    used_.push_back(place);
    slots_[place] = {column, static_cast<std::uint16_t>(used_.size())};
    return true;
  }

  std::uint16_t local_index(std::uint32_t column) const { return slots_[place_of(column)].index; }

  void clear() {
    for (const std::uint32_t place : used_) slots_[place] = {};
    used_.clear();
  }

 private:
  struct Slot {
    std::uint32_t column = no_row;
    std::uint16_t index = 0;
  };

  std::uint32_t place_of(std::uint32_t column) const {
    std::uint32_t place = (column * 0x9e3779b1U) >> (31 - bits_);
    while (slots_[place].column != column && slots_[place].column != no_row) {
      place = (place + 1) & ((2U << bits_) - 1);
    }
    return place;
  }

  int bits_;
  std::vector<Slot> slots_;
  IndexVector used_;
};

// A row, or a piece of one, as a range of the matrix's entries.
struct Lane {
  std::uint32_t first = 0;
  std::uint32_t length = 0;
  std::uint32_t row = no_row;
};

// The slices of some rows. Its offsets and its pieces count from 0, and it has no indices.
struct SlicedPart : HostSlicedEll {
  std::vector<Lane> lanes;
};

// Takes rows or their pieces one by one, and groups them into runs and slices.
class Slicer {
 public:
  Slicer(const Sparsity& matrix, const Slicing& slicing)
      : matrix_(matrix), part_{{slicing}}, tile_(slicing) {}

  void add_whole(std::uint32_t row) {
    add({matrix_.row_offsets[row], static_cast<std::uint32_t>(matrix_.row(row).size()), row});
  }

  // Cuts a long row, and starts a new run where the present one is full.
  void add_in_order(std::uint32_t row) {
    const std::uint32_t first = matrix_.row_offsets[row];
    const std::uint32_t length = matrix_.row_offsets[row + 1] - first;
    if (length <= piece_entries) {
      add_where_it_fits({first, length, row});
      return;
    }
    const bool joins = part_.slicing.joins;
    SplitRow split{row, part_.pieces};
    for (std::uint32_t done = 0; done < length; done += piece_entries, ++split.pieces) {
      add_where_it_fits(
          {first + done, std::min(piece_entries, length - done),
           joins ? static_cast<std::uint32_t>(matrix_.rows()) + part_.pieces++ : row});
    }
    if (joins) part_.split_rows.push_back(split);
  }

  void end_run() {
    const std::int64_t height = part_.slicing.height;
    const std::span run = std::span(part_.lanes).subspan(run_start_);
    if (height > 1 && !std::ranges::is_sorted(run, std::greater(), &Lane::length)) {
      std::ranges::stable_sort(run, std::greater(), &Lane::length);
    }
    for (std::int64_t first = 0; first < std::ssize(run); first += height) {
      const auto steps =
          static_cast<std::uint32_t>(divide_up(run[first].length, part_.slicing.depth));
      part_.slice_offsets.push_back(part_.slice_offsets.back() + steps);
    }
    run_start_ += round_up(std::ssize(run), height);
    part_.lanes.resize(run_start_);
    part_.run_offsets.push_back(static_cast<std::uint32_t>(part_.slice_offsets.size() - 1));
    if (!is_tiled()) return;
    const std::span columns = std::span(part_.tile_columns).subspan(part_.tile_offsets.back());
    sort_row(columns);
    part_.stage_items = std::max(part_.stage_items, std::ssize(columns) + 1);
    part_.tile_offsets.push_back(static_cast<std::uint32_t>(part_.tile_columns.size()));
    tile_.clear();
  }

  SlicedPart take() { return std::move(part_); }

 private:
  bool is_tiled() const { return part_.slicing.layout == Layout::tiles; }

  void add(const Lane& lane) {
    part_.lanes.push_back(lane);
    if (!is_tiled()) return;
    for (const std::uint32_t j :
         std::span(matrix_.column_indices).subspan(lane.first, lane.length)) {
      if (tile_.add(j)) part_.tile_columns.push_back(j);
    }
  }

  void add_where_it_fits(const Lane& lane) {
    const std::size_t rows = part_.lanes.size() - run_start_;
    const std::int64_t items = 1 + std::ssize(part_.tile_columns) - part_.tile_offsets.back();
    if (is_tiled()
            ? rows == tile_rows || (items + lane.length) * part_.slicing.item_bytes > tile_bytes
            : rows == sorted_rows) {
      end_run();
    }
    add(lane);
  }

  const Sparsity& matrix_;
  SlicedPart part_;
  TileColumns tile_;
  std::size_t run_start_ = 0;  // This is the first lane of the open run.
};

// Writes the indices of one run of a part, whose first step is at `numbers`.
template <class Number, class NumberOf>
void write_run(const Sparsity& matrix, const SlicedPart& part, std::size_t run, Number* numbers,
               Number padding, const NumberOf& number_of) {
  const std::size_t height = part.slicing.height;
  const std::size_t depth = part.slicing.depth;
  for (std::size_t slice = part.run_offsets[run]; slice < part.run_offsets[run + 1]; ++slice) {
    Number* const start = numbers + part.slice_offsets[slice] * height * depth;
    std::fill(start, numbers + part.slice_offsets[slice + 1] * height * depth, padding);
    for (std::size_t lane = 0; lane < height; ++lane) {
      const Lane& source = part.lanes[slice * height + lane];
      std::size_t at = lane * depth;
      std::size_t within = 0;
      for (const auto j : std::span(matrix.column_indices).subspan(source.first, source.length)) {
        start[at + within] = number_of(j);
        if (++within == depth) within = 0, at += height * depth;
      }
    }
  }
}

// This much of everything comes before a part.
struct PartStart {
  std::uint32_t steps = 0;
  std::uint32_t slices = 0;
  std::uint32_t runs = 0;
  std::uint32_t tile_columns = 0;
  std::uint32_t pieces = 0;
};

void write_part(const Sparsity& matrix, const SlicedPart& part, const PartStart& start,
                HostSlicedEll& whole) {
  const auto copy_offsets = [](const IndexVector& from, std::uint32_t shift, std::uint32_t* to) {
    for (std::size_t k = 1; k < from.size(); ++k) to[k] = from[k] + shift;
  };
  copy_offsets(part.slice_offsets, start.steps, &whole.slice_offsets[start.slices]);
  copy_offsets(part.run_offsets, start.slices, &whole.run_offsets[start.runs]);
  const std::size_t height = part.slicing.height;
  for (std::size_t lane = 0; lane < part.lanes.size() && !whole.row_indices.empty(); ++lane) {
    const std::uint32_t row = part.lanes[lane].row;
    const bool is_piece = row >= whole.rows && row != no_row;
    whole.row_indices[start.slices * height + lane] = is_piece ? row + start.pieces : row;
  }
  const std::size_t first_index = start.steps * height * part.slicing.depth;
  if (part.slicing.layout != Layout::tiles) {
    for (std::size_t run = 0; run + 1 < part.run_offsets.size(); ++run) {
      write_run(matrix, part, run, whole.column_indices.data() + first_index,
                static_cast<std::uint32_t>(whole.columns), [](std::uint32_t j) { return j; });
    }
    return;
  }
  copy_offsets(part.tile_offsets, start.tile_columns, &whole.tile_offsets[start.runs]);
  std::ranges::copy(part.tile_columns, whole.tile_columns.begin() + start.tile_columns);
  TileColumns tile(part.slicing);
  for (std::size_t run = 0; run + 1 < part.run_offsets.size(); ++run) {
    tile.clear();
    for (auto k = part.tile_offsets[run]; k < part.tile_offsets[run + 1]; ++k) {
      tile.add(part.tile_columns[k]);
    }
    write_run(matrix, part, run, whole.local_indices.data() + first_index, std::uint16_t{0},
              [&tile](std::uint32_t j) { return tile.local_index(j); });
  }
}

void allocate_indices(HostSlicedEll& whole, const PartStart& total, bool needs_row_indices) {
  const Slicing& slicing = whole.slicing;
  const bool is_tiled = slicing.layout == Layout::tiles;
  const std::int64_t indices = std::int64_t{total.steps} * slicing.height * slicing.depth;
  // A plan's footprint allows for the usual padding.
  if (indices > whole.entries + whole.entries / 4 &&
      indices * (is_tiled ? 2 : 4) > slicing.most_bytes) {
    throw Unavailable("with its padding it needs more host memory than is free");
  }
  using parallel::zeros;
  whole.slice_offsets = zeros<std::uint32_t>(total.slices + 1);
  whole.run_offsets.resize(total.runs + 1);
  if (needs_row_indices) {
    whole.row_indices = zeros<std::uint32_t>(std::int64_t{total.slices} * slicing.height);
  }
  if (is_tiled) {
    whole.local_indices = zeros<std::uint16_t>(indices);
    whole.tile_columns = zeros<std::uint32_t>(total.tile_columns);
    whole.tile_offsets.resize(total.runs + 1);
  } else {
    whole.column_indices = zeros<std::uint32_t>(indices);
  }
}

// `fill(slicer, part)` adds the rows of each of the `count` parts. With `in_order`, they ascend.
template <class Fill>
HostSlicedEll slice_in_parts(const Sparsity& matrix, const Slicing& slicing, std::int64_t count,
                             bool in_order, const Fill& fill) {
  const Stopwatch stopwatch;
  std::vector<SlicedPart> parts(count);
  parallel::for_tasks(count, [&](std::int64_t part) {
    Slicer slicer(matrix, slicing);
    fill(slicer, part);
    parts[part] = slicer.take();
  });
  HostSlicedEll whole{slicing, matrix.rows(), matrix.columns, std::ssize(matrix.column_indices)};
  std::vector<PartStart> starts;
  PartStart total;
  for (const SlicedPart& part : parts) {
    starts.push_back(total);
    for (const SplitRow& split : part.split_rows) {
      whole.split_rows.push_back({split.row, split.first_piece + total.pieces, split.pieces});
    }
    total.steps += part.slice_offsets.back();
    total.slices += part.run_offsets.back();
    total.runs += static_cast<std::uint32_t>(part.run_offsets.size() - 1);
    total.tile_columns += part.tile_offsets.back();
    total.pieces += part.pieces;
    whole.stage_items = std::max(whole.stage_items, part.stage_items);
  }
  whole.pieces = total.pieces;
  const bool is_plain_csr = in_order && slicing.layout == Layout::csr && total.slices == whole.rows;
  allocate_indices(whole, total, !is_plain_csr);
  parallel::for_tasks(count, [&](std::int64_t part) {
    write_part(matrix, std::exchange(parts[part], {}), starts[part], whole);
  });
  // The user has compressed rows already, so they cost nothing to build.
  whole.build_seconds = is_plain_csr ? 0 : stopwatch.seconds();
  return whole;
}

}  // namespace

Slicing slicing_for(Layout layout, const Machine& machine, std::int64_t item_bytes, bool joins) {
  // The matrix and the slices of a rival method need room too.
  Slicing slicing{layout, 1, 1, item_bytes, joins, machine.host.free_bytes / 3};
  if (layout == Layout::csr) return slicing;
  slicing.height = machine.device.is_gpu ? machine.device.warp_width : core_slice_height;
  slicing.depth = machine.device.is_gpu ? gpu_slice_depth : 1;
  return slicing;
}

std::int64_t HostSlicedEll::index_bytes() const {
  return 4 * std::ssize(column_indices) + 2 * std::ssize(local_indices) +
         4 * std::ssize(tile_columns);
}

std::int64_t HostSlicedEll::bytes() const {
  const bool has_runs = slicing.layout == Layout::tiles || !colour_offsets.empty();
  return index_bytes() + 4 * (std::ssize(slice_offsets) + std::ssize(tile_offsets) - 2) +
         4 * (std::ssize(row_indices) + (has_runs ? std::ssize(run_offsets) - 1 : 0)) +
         std::ssize(split_rows) * std::int64_t{sizeof(SplitRow)};
}

HostSlicedEll slice(const Sparsity& matrix, const Slicing& slicing) {
  // A part ends a run, so the parts are few, and they end where full runs do.
  constexpr std::size_t ranges_per_part = 4;
  const IndexVector ranges = balanced_ranges(matrix.row_offsets);
  IndexVector bounds = {0};
  for (std::size_t range = 0; range + ranges_per_part < ranges.size(); range += ranges_per_part) {
    const auto row = static_cast<std::uint32_t>(ranges[range] / tile_rows * tile_rows);
    if (row > bounds.back()) bounds.push_back(row);
  }
  bounds.push_back(ranges.back());
  return slice_in_parts(matrix, slicing, std::ssize(bounds) - 1, true,
                        [&](Slicer& slicer, std::int64_t part) {
                          for (auto i = bounds[part]; i < bounds[part + 1]; ++i)
                            slicer.add_in_order(i);
                          slicer.end_run();
                        });
}

HostSlicedEll slice(const Sparsity& matrix, const Slicing& slicing, const Colouring& colouring) {
  const IndexVector& runs = colouring.run_offsets;
  const IndexVector bounds = balanced_ranges(runs);
  const auto add_runs = [&](Slicer& slicer, std::int64_t part) {
    for (std::uint32_t run = bounds[part]; run < bounds[part + 1]; ++run) {
      for (std::uint32_t r = runs[run]; r < runs[run + 1]; ++r) slicer.add_whole(colouring.rows[r]);
      slicer.end_run();
    }
  };
  HostSlicedEll result = slice_in_parts(matrix, slicing, std::ssize(bounds) - 1, false, add_runs);
  result.colour_offsets = colouring.colour_offsets;
  return result;
}

}  // namespace memstrata::sparse
