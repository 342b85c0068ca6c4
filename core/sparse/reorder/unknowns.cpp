#include "core/sparse/reorder/unknowns.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/random.hpp"
#include "core/sparse/build_rows.hpp"

// The rows of a node reach the same nodes, whether or not the blocks are full. So a grouping of the
// rows is judged by how much of each group's neighbourhood its single rows miss.
namespace memstrata::sparse {
namespace {

constexpr std::int64_t sampled_nodes = 192;
constexpr std::size_t most_sampled_entries = 32'768;
constexpr std::int64_t fewest_witnesses = 4;
// A longer row is a constraint on the whole mesh, and says nothing about its node.
constexpr std::size_t longest_stencil = 4096;
constexpr double most_misfit = 0.1;

struct Evidence {
  // A witness is a node with two rows that reach other nodes, which leaves out boundary rows that
  // were reduced to the identity. It has several neighbours but not all, or any grouping would fit.
  std::int64_t witnesses = 0;
  std::int64_t reached = 0;           // This sums the nodes that each row reaches.
  std::int64_t reachable = 0;         // This sums, for each row, the nodes that its node reaches.
  std::int64_t coupling_ends = 0;     // These witnesses couple their own first and last unknown.
  bool mixes_unknowns = false;        // Some entry joins different unknowns of different nodes.
  std::uint32_t widest_coupling = 0;  // No entry joins unknowns c and d that are further apart.
  std::uint64_t couples_next = 0;     // Bit c is set if an entry joins unknowns c and c + 1.

  double misfit() const {
    if (witnesses < fewest_witnesses) return 1;
    return 1 - static_cast<double>(reached) / static_cast<double>(reachable);
  }
};

// Examines a sample of the nodes, as if every row and column had a number higher by `shift`.
Evidence examine(const Sparsity& matrix, Unknowns unknowns, std::uint32_t shift = 0) {
  const auto rows = static_cast<std::uint32_t>(matrix.rows());
  const std::uint32_t nodes = rows / unknowns.per_node;
  const std::uint32_t last = unknowns.per_node - 1;
  const Random random(0, 0);
  Evidence evidence;
  IndexVector neighbours;
  const std::int64_t samples = std::min<std::int64_t>(nodes, sampled_nodes);
  std::size_t entries = 0;
  for (std::uint32_t sample = 0; sample < samples && entries < most_sampled_entries; ++sample) {
    const std::uint32_t node = nodes <= sampled_nodes ? sample : random.below(sample, nodes);
    neighbours.clear();
    std::int64_t telling_rows = 0;
    bool couples_ends = false;
    for (std::uint32_t c = 0; c <= last; ++c) {
      const auto row = matrix.row((unknowns.row(node, c, nodes) + rows - shift) % rows);
      if (row.size() > longest_stencil) continue;
      entries += row.size();
      const auto first = std::ssize(neighbours);
      for (const std::uint32_t column : row) {
        const std::uint32_t j = (column + shift) % rows;
        const std::uint32_t other = unknowns.node(j, nodes);
        const std::uint32_t d = unknowns.unknown(j, nodes);
        const std::uint32_t apart = std::max(c, d) - std::min(c, d);
        evidence.mixes_unknowns |= other != node && apart > 0;
        evidence.widest_coupling = std::max(evidence.widest_coupling, apart);
        if (apart == 1) evidence.couples_next |= std::uint64_t{1} << std::min(c, d);
        couples_ends |= other == node && apart == last;
        if (other != node) neighbours.push_back(other);
      }
      sort_unique(neighbours, first);
      telling_rows += std::ssize(neighbours) > first ? 1 : 0;
    }
    const std::int64_t reached = std::ssize(neighbours);
    sort_unique(neighbours, 0);
    if (telling_rows < 2 || neighbours.size() < 2 || neighbours.size() + 1 == nodes) continue;
    ++evidence.witnesses;
    evidence.coupling_ends += couples_ends ? 1 : 0;
    evidence.reached += reached;
    evidence.reachable += telling_rows * std::ssize(neighbours);
  }
  return evidence;
}

bool is_interleaved(const Sparsity& matrix, int per_node) {
  const Evidence aligned = examine(matrix, {per_node});
  if (aligned.misfit() > most_misfit) return false;
  // The short lines of a structured grid also fit, but their rows are coupled as a chain.
  const bool is_chain = std::popcount(aligned.couples_next) == per_node - 1 &&
                        std::cmp_less(aligned.widest_coupling, per_node - 1);
  if (is_chain) return false;
  // So do the rows of a band or of a wide stencil, but wherever the groups start. Only unknowns
  // that do not mix may share that property.
  if (!aligned.mixes_unknowns) return true;
  for (int shift = 1; shift < per_node; ++shift) {
    if (examine(matrix, {per_node}, shift).misfit() < 2 * aligned.misfit() + 0.05) return false;
  }
  return true;
}

// The slabs of a structured grid also look alike, but the first does not touch the last.
bool has_coupled_fields(const Sparsity& matrix, int per_node) {
  const Evidence evidence = examine(matrix, {per_node, Numbering::fields});
  return evidence.misfit() <= most_misfit && 2 * evidence.coupling_ends >= evidence.witnesses;
}

// Without the user's word, such fields could as well be copies of one mesh.
bool has_separate_fields(const Sparsity& matrix, int per_node) {
  if (examine(matrix, {per_node, Numbering::fields}).misfit() > most_misfit) return false;
  const std::int64_t nodes = matrix.rows() / per_node;
  const auto crossings = [&](std::int64_t i) {
    const std::int64_t first = i / nodes * nodes;
    return std::ranges::count_if(matrix.row(i),
                                 [&](std::int64_t j) { return j < first || j >= first + nodes; });
  };
  return parallel::sum(matrix.rows(), crossings) == 0;
}

}  // namespace

Unknowns detect_unknowns(const Sparsity& matrix, std::optional<int> per_node) {
  if (matrix.rows() != matrix.columns || per_node == 1) return {};
  if (per_node) {
    const bool by_field =
        !is_interleaved(matrix, *per_node) &&
        (has_coupled_fields(matrix, *per_node) || has_separate_fields(matrix, *per_node));
    return {*per_node, by_field ? Numbering::fields : Numbering::interleaved};
  }
  for (int count = max_detected_unknowns; count > 1; --count) {
    if (matrix.rows() % count != 0) continue;
    if (is_interleaved(matrix, count)) return {count, Numbering::interleaved};
    if (has_coupled_fields(matrix, count)) return {count, Numbering::fields};
  }
  return {};
}

Sparsity node_pattern(const Sparsity& matrix, Unknowns unknowns) {
  const auto nodes = static_cast<std::uint32_t>(matrix.rows() / unknowns.per_node);
  IndexVector work(nodes + 1);
  parallel::for_each(nodes + 1, [&](std::int64_t node) {
    work[node] = matrix.row_offsets[unknowns.row(static_cast<std::uint32_t>(node), 0, nodes)];
  });
  return build_rows(work, nodes, [&] {
    return [&](std::uint32_t node, IndexVector& neighbours) {
      const auto first = std::ssize(neighbours);
      std::span<const std::uint32_t> previous;
      for (int c = 0; c < unknowns.per_node; ++c) {
        const auto row = matrix.row(unknowns.row(node, c, nodes));
        if (std::ranges::equal(row, previous)) continue;
        previous = row;
        std::uint32_t latest = nodes;
        for (const std::uint32_t j : row) {
          const std::uint32_t other = unknowns.node(j, nodes);
          if (other != latest) neighbours.push_back(other);
          latest = other;
        }
      }
      sort_unique(neighbours, first);
    };
  });
}

IndexVector rows_of_nodes(const IndexVector& old_nodes, Unknowns unknowns) {
  const auto nodes = static_cast<std::uint32_t>(old_nodes.size());
  IndexVector old_rows(old_nodes.size() * unknowns.per_node);
  parallel::for_each(nodes, [&](std::int64_t i) {
    for (int c = 0; c < unknowns.per_node; ++c) {
      old_rows[i * unknowns.per_node + c] = unknowns.row(old_nodes[i], c, nodes);
    }
  });
  return old_rows;
}

bool keeps_nodes(const IndexVector& old_rows, Unknowns unknowns) {
  const auto nodes = static_cast<std::uint32_t>(old_rows.size() / unknowns.per_node);
  const auto misplaced = [&](std::int64_t i) {
    const auto c = static_cast<std::uint32_t>(i % unknowns.per_node);
    return old_rows[i] != unknowns.row(unknowns.node(old_rows[i - c], nodes), c, nodes) ? 1 : 0;
  };
  return parallel::sum(std::ssize(old_rows), misplaced) == 0;
}

}  // namespace memstrata::sparse
