#pragma once

#include "core/family/family.hpp"
#include "core/sparse/reorder/unknowns.hpp"
#include "kernels/common/indexed/shape.hpp"

// The axes of Gather and Scatter, apart from `variant`.
namespace memstrata::indexed {

struct Preset {
  std::string_view name;
  Shape shape;
};

// These are the examples of Kokkos' own gather benchmark.
inline constexpr std::array presets{
    Preset{"bandwidth_bound", {2, 10'000'000, 1, 1, 10, 1, 1}},
    Preset{"cache_bound", {2, 10'000'000, 64, 1, 10, 1, 1}},
    Preset{"cache_gather", {2, 10'000'000, 64, 256, 10, 1, 1}},
    Preset{"global_gather", {2, 100'000'000, 16, 100'000'000, 1, 1, 1}},
    Preset{"typical_md", {2, 100'000, 32, 512, 1000, 8, 2}},
};

namespace axis {
inline constexpr std::string_view from_preset = "the preset's";
inline constexpr std::string_view shrinking = "the preset's, less on a small device";
inline constexpr Axis S{.name = "S",
                        .meaning = "scalar type: 1 float, 2 double, 4 complex double",
                        .only = {1, 2, 4},
                        .defaults = "2"};
inline constexpr Axis N{
    .name = "N", .meaning = "entities", .max = max_entities, .default_rule = shrinking};
inline constexpr Axis K{.name = "K",
                        .meaning = "indices per entity; at most 1024 with S=1",
                        .max = max_indices,
                        .default_rule = from_preset};
inline constexpr Axis D{
    .name = "D",
    .meaning = "width of the window that an entity's indices come from; at most N",
    .max = max_entities,
    .default_rule = from_preset};
inline constexpr Axis R{
    .name = "R", .meaning = "passes per iteration", .max = 1'000'000, .default_rule = shrinking};
inline constexpr Axis U{.name = "U",
                        .meaning = "independent FMA chains per index",
                        .max = max_chains,
                        .default_rule = from_preset};
inline constexpr Axis F{
    .name = "F", .meaning = "FMAs per chain", .max = 4096, .default_rule = from_preset};
inline constexpr Axis preset{.name = "preset",
                             .meaning = "gives N, K, D, R, U and F, and labels the case",
                             .kind = Axis::Kind::label,
                             .words = names_of(presets),
                             .default_rule = "the values of cache_gather"};
inline constexpr Axis matrix{
    .name = "matrix",
    .meaning = "a Matrix Market coordinate file, whose rows replace N, K and D",
    .text = "a path",
    .default_rule = "none"};
inline constexpr Axis copies{.name = "copies",
                             .meaning = "copies of the matrix, along the diagonal",
                             .max = sparse::max_matrix_size,
                             .default_rule = "enough to exceed the caches"};
inline constexpr Axis order{.name = "order",
                            .meaning = "how the matrix's rows and columns are numbered",
                            .words = {"file", "random", "rcm", "partition", "hilbert"},
                            .text = "the path of a permutation",
                            .default_rule = "file, or hilbert with coords",
                            .unnamed = "file"};
inline constexpr Axis coords{.name = "coords",
                             .meaning = "the points of the rows or of the nodes, for hilbert",
                             .text = "a path",
                             .default_rule = "none"};
inline constexpr Axis unknowns{.name = "unknowns",
                               .meaning = "unknowns per node, which every order keeps together",
                               .max = sparse::max_unknowns,
                               .default_rule = "detected",
                               .unnamed = "1"};
inline constexpr Axis numbering{
    .name = "numbering",
    .meaning = "how the file numbers its unknowns: node by node, or field by field",
    .words = {"interleaved", "fields"},
    .default_rule = "detected",
    .unnamed = "interleaved"};
inline constexpr Axis layout{.name = "layout",
                             .meaning = "the storage format of the matrix's indices",
                             .words = {"csr", "sell", "tiles"},
                             .default_rule = "csr",
                             .unnamed = "csr"};
inline constexpr Axis components{.name = "components",
                                 .meaning = "components of each field",
                                 .max = max_components,
                                 .default_rule = "1",
                                 .unnamed = "1"};
std::vector<Value> default_fields(const Point& point, const Setup& setup);
inline constexpr Axis fields{
    .name = "fields",
    .meaning = "an array for each component (SoA), or each item's together (AoS)",
    .words = {"apart", "interleaved"},
    .default_rule = "both, with several components",
    .sweep = default_fields};
}  // namespace axis

// Returns the device memory that a shape takes.
using ArrayBytes = std::int64_t (*)(const Shape&);

// Fills in N, K, D, R, U and F of a point without a matrix. With no `chains`, U and F default to 1.
Shape resolve_window(Point& point, const Device& device, ArrayBytes bytes, bool chains);

// Leaves `fields` in the point only with several components.
Fields resolve_fields(Point& point);

// Returns Plan::free_axes for a point that is filled in. An index selects an item of `item_bytes`.
std::map<std::string_view, Freedom> free_axes_of(const Point& point, std::int64_t item_bytes,
                                                 const Device& device);

}  // namespace memstrata::indexed
