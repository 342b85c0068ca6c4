#include "kernels/gather/layout/slices.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/errors.hpp"
#include "core/base/stopwatch.hpp"

namespace memstrata::gather {
namespace {

// Takes rows or their pieces one by one, and writes them out a run at a time.
class Slicer {
 public:
  Slicer(const Sparsity& matrix, const Slicing& slicing)
      : result_{slicing, matrix.rows(), matrix.columns, std::ssize(matrix.indices)},
        tiled_(slicing.layout == Layout::tiles),
        place_of_(tiled_ ? matrix.columns : 0) {
    const std::size_t usual = matrix.indices.size() + matrix.indices.size() / 4;
    tiled_ ? result_.places.reserve(usual) : result_.indices.reserve(usual);
  }

  void add(std::span<const std::uint32_t> columns, std::uint32_t target) {
    run_.push_back({columns, target});
    if (!tiled_) return;
    for (const std::uint32_t j : columns) {
      if (std::exchange(place_of_[j], 1) == 0) result_.staged.push_back(j);
    }
  }

  // Starts a new run where the present one is full.
  void add_in_order(std::span<const std::uint32_t> columns, std::uint32_t target) {
    const std::size_t places = 1 + result_.staged.size() - result_.staged_starts.back();
    const auto room = static_cast<std::size_t>(tile_bytes / result_.slicing.item_bytes);
    if (tiled_ ? run_.size() == tile_rows || places + columns.size() > room
               : run_.size() == sorted_rows) {
      end_run();
    }
    add(columns, target);
  }

  void add_cut(std::span<const std::uint32_t> columns, std::uint32_t row) {
    SplitRow split{row, result_.pieces};
    for (std::size_t done = 0; done < columns.size(); done += piece_entries, ++split.pieces) {
      add_in_order(
          columns.subspan(done, std::min<std::size_t>(piece_entries, columns.size() - done)),
          result_.slicing.joins ? static_cast<std::uint32_t>(result_.rows) + result_.pieces++
                                : row);
    }
    if (result_.slicing.joins) result_.split_rows.push_back(split);
  }

  void end_run() {
    if (result_.slicing.height > 1) {
      std::ranges::stable_sort(run_, std::greater(),
                               [](const Piece& piece) { return piece.columns.size(); });
    }
    if (tiled_) {
      write_tile();
    } else {
      write_slices(result_.indices, static_cast<std::uint32_t>(result_.columns),
                   [](std::uint32_t j) { return j; });
    }
    result_.run_starts.push_back(static_cast<std::uint32_t>(result_.starts.size() - 1));
    run_.clear();
  }

  Slices take() {
    result_.seconds = stopwatch_.seconds();
    return std::move(result_);
  }

 private:
  struct Piece {
    std::span<const std::uint32_t> columns;
    std::uint32_t target;
  };

  void write_tile() {
    const std::span staged = std::span(result_.staged).subspan(result_.staged_starts.back());
    std::ranges::sort(staged);
    std::uint16_t place = 0;
    for (const std::uint32_t j : staged) place_of_[j] = ++place;
    write_slices(result_.places, std::uint16_t{0},
                 [this](std::uint32_t j) { return place_of_[j]; });
    for (const std::uint32_t j : staged) place_of_[j] = 0;
    result_.staged_starts.push_back(static_cast<std::uint32_t>(result_.staged.size()));
    result_.most_places = std::max<std::int64_t>(result_.most_places, place + 1);
  }

  template <class Number, class NumberOf>
  void write_slices(std::vector<Number>& numbers, Number padding, const NumberOf& number_of) {
    const std::size_t height = result_.slicing.height;
    const std::size_t depth = result_.slicing.depth;
    for (std::size_t first = 0; first < run_.size(); first += height) {
      const std::size_t steps = (run_[first].columns.size() + depth - 1) / depth;
      const std::size_t start = numbers.size();
      const std::size_t end = start + steps * height * depth;
      if (end > numbers.capacity() &&
          std::cmp_greater(end * sizeof(Number), result_.slicing.most_bytes)) {
        throw Unavailable("with its padding it needs more host memory than is free");
      }
      numbers.resize(end, padding);
      result_.starts.push_back(result_.starts.back() + static_cast<std::uint32_t>(steps));
      for (std::size_t lane = 0; lane < height; ++lane) {
        const Piece piece = first + lane < run_.size() ? run_[first + lane] : Piece{{}, no_row};
        result_.targets.push_back(piece.target);
        std::size_t at = start + lane * depth;
        std::size_t within = 0;
        for (const std::uint32_t j : piece.columns) {
          numbers[at + within] = number_of(j);
          if (++within == depth) within = 0, at += height * depth;
        }
      }
    }
  }

  Stopwatch stopwatch_;
  Slices result_;
  bool tiled_;
  std::vector<std::uint16_t> place_of_;  // by column; 0 if the open tile lacks it
  std::vector<Piece> run_;
};

}  // namespace

Slicing slicing_for(Layout layout, const Machine& machine, std::int64_t item_bytes, bool joins) {
  // A vector that grows holds three times its size for a moment.
  Slicing slicing{layout, 1, 1, item_bytes, joins, machine.host.free_bytes / 3};
  if (layout == Layout::csr) return slicing;
  slicing.height = machine.device.is_gpu ? machine.device.warp_width : core_slice_height;
  slicing.depth = machine.device.is_gpu ? gpu_slice_depth : 1;
  return slicing;
}

std::int64_t Slices::index_bytes() const {
  return 4 * std::ssize(indices) + 2 * std::ssize(places) + 4 * std::ssize(staged);
}

std::int64_t Slices::bytes() const {
  const bool has_runs = slicing.layout == Layout::tiles || !colour_starts.empty();
  return index_bytes() + 4 * (std::ssize(starts) + std::ssize(staged_starts) - 2) +
         4 * (std::ssize(targets) + (has_runs ? std::ssize(run_starts) - 1 : 0)) +
         std::ssize(split_rows) * std::int64_t{sizeof(SplitRow)};
}

Counters Slices::facts() const {
  const auto per = [](std::size_t count, std::size_t whole) {
    return static_cast<double>(count) / static_cast<double>(whole);
  };
  Counters counters = {{"prepare_seconds", seconds}};
  const std::size_t stored = indices.size() + places.size();
  if (slicing.layout != Layout::csr) counters["padding_fraction"] = 1 - per(entries, stored);
  if (slicing.layout == Layout::tiles) counters["tile_reuse"] = per(entries, staged.size());
  if (!colour_starts.empty()) counters["colours"] = static_cast<double>(colour_starts.size() - 1);
  return counters;
}

Slices slice(const Sparsity& matrix, const Slicing& slicing) {
  Slicer slicer(matrix, slicing);
  for (std::uint32_t i = 0; i < matrix.rows(); ++i) {
    const auto columns = matrix.row(i);
    columns.size() > piece_entries ? slicer.add_cut(columns, i) : slicer.add_in_order(columns, i);
  }
  slicer.end_run();
  Slices result = slicer.take();
  if (slicing.layout == Layout::csr && std::ssize(result.targets) == result.rows) {
    result.targets.clear();
    // Compressed rows are what the user has already.
    result.seconds = 0;
  }
  return result;
}

Slices slice(const Sparsity& matrix, const Slicing& slicing, const Colouring& colouring) {
  Slicer slicer(matrix, slicing);
  for (std::size_t run = 1; run < colouring.run_starts.size(); ++run) {
    for (std::uint32_t r = colouring.run_starts[run - 1]; r < colouring.run_starts[run]; ++r) {
      slicer.add(matrix.row(colouring.rows[r]), colouring.rows[r]);
    }
    slicer.end_run();
  }
  Slices result = slicer.take();
  result.colour_starts = colouring.colour_starts;
  return result;
}

}  // namespace memstrata::gather
