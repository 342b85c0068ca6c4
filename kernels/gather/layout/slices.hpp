#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "core/machine/machine.hpp"
#include "kernels/gather/matrix/blocks.hpp"

// The layouts of a matrix's indices. All are made of slices: `height` rows whose indices take
// turns, `depth` at a time, up to the length of the longest. CSR has slices of one row.
namespace memstrata::gather {

enum class Layout { csr, sell, tiles };

// A core takes all rows of a slice together. A GPU's thread takes one, and loads several indices.
inline constexpr int core_slice_height = 8;
inline constexpr int gpu_slice_depth = 4;

// A longer row is cut, so that it keeps no other waiting and every piece fits a tile.
inline constexpr std::uint32_t piece_entries = 256;
inline constexpr std::size_t sorted_rows = 256;  // of sell, by their length
inline constexpr std::size_t tile_rows = 512;
inline constexpr std::int64_t tile_bytes = 32 * 1024;
inline constexpr int tile_team = 256;  // on a GPU

inline constexpr std::uint32_t no_row = std::numeric_limits<std::uint32_t>::max();

struct Slicing {
  Layout layout = Layout::csr;
  int height = 1;
  int depth = 1;
  std::int64_t item_bytes = 8;  // what a tile stages for a column
  bool joins = true;  // the pieces of a row are summed apart, and then joined, as a gather needs
  // Of the host's memory. If padding makes the indices outgrow it, slicing throws Unavailable.
  std::int64_t most_bytes = std::numeric_limits<std::int64_t>::max();
};

Slicing slicing_for(Layout layout, const Machine& machine, std::int64_t item_bytes, bool joins);

// Runs of rows that share no column with any other run of their colour.
struct Colouring {
  Numbers rows;
  Numbers run_starts;     // among `rows`, and their end
  Numbers colour_starts;  // among the runs, and their end
};

// One copy of a matrix. Each list of starts has an end too.
struct Slices {
  Slicing slicing;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;

  Numbers starts = {0};  // of the slices, in steps of height times depth indices
  // The row of each slice's lanes: `rows` and on for a piece, or no_row. Empty if lane i is row i.
  Numbers targets;
  Numbers indices;  // `columns` is padding
  std::vector<SplitRow> split_rows;
  std::uint32_t pieces = 0;

  // A run is some slices that one team or core takes: a tile, or a part of a colour.
  Numbers run_starts = {0};
  Numbers colour_starts;

  // Tiles have places in their stage in place of indices. Place 0 is padding.
  std::vector<std::uint16_t> places;
  Numbers staged;  // the columns of places 1 and on, tile after tile
  Numbers staged_starts = {0};
  std::int64_t most_places = 0;

  double seconds = 0;  // that making it took

  // The indices or places with their padding, and the staged columns.
  std::int64_t index_bytes() const;
  // Those, and all that says where they start and whose they are.
  std::int64_t bytes() const;
  Counters facts() const;
};

Slices slice(const Sparsity& matrix, const Slicing& slicing);

// For csr and sell. No row is cut.
Slices slice(const Sparsity& matrix, const Slicing& slicing, const Colouring& colouring);

}  // namespace memstrata::gather
