#pragma once

#include "core/base/sizes.hpp"
#include "core/family/axis.hpp"

// These are the axes of Alloc and its related families.
namespace memstrata::alloc::axis {

inline constexpr Axis size{.name = "size",
                           .meaning = "the size of a block; mixed is 16 B to 4 KiB at random",
                           .kind = Axis::Kind::bytes,
                           .max = gib,
                           .words = {"mixed"},
                           .defaults = "16,32,256,1KiB,4KiB,mixed"};
inline constexpr Axis threads{
    .name = "threads",
    .meaning = "threads that allocate at once",
    .max = std::int64_t{1} << 28,
    .default_rule =
        "2^20, but 2^24 for AllocWrite in our heap on a GPU; 2^16 for CUDA's heap and on "
        "a CPU; fewer if the blocks need it"};
// The words are in the order of HeapKind.
inline constexpr Axis heap{.name = "heap",
                           .meaning =
                               "ours, CUDA's malloc, Kokkos::MemoryPool on the backend, or the C "
                               "library's malloc on a CPU backend",
                           .words = {"memstrata", "cuda", "kokkos", "system"},
                           .default_rule = "memstrata; kokkos without a GPU"};
inline constexpr Axis on{
    .name = "on",
    .meaning = "where our heap runs: in CUDA kernels, or on the threads of a CPU backend",
    .words = {"gpu", "cpu"},
    .default_rule = "gpu; cpu on a CPU backend without a GPU",
    .unnamed = "gpu"};
inline constexpr Axis state{.name = "state",
                            .meaning = "a cold heap is new in every pass",
                            .words = {"warm", "cold"},
                            .defaults = "warm"};
inline constexpr Axis heap_size{.name = "heap_size",
                                .meaning = "the heap's memory",
                                .kind = Axis::Kind::bytes,
                                .min = mib,
                                .max = tib,
                                .default_rule = "8 GiB or what fits; 1 GiB on a CPU"};
inline constexpr Axis frees{
    .name = "frees",
    .meaning = "each thread frees its own block, or a random other thread's",
    .words = {"own", "shuffled"},
    .defaults = "own",
    .unnamed = "own"};
inline constexpr Axis lanes{.name = "lanes",
                            .meaning = "the lanes of each warp that take part",
                            .words = {"all", "one"},
                            .defaults = "all",
                            .unnamed = "all"};
inline constexpr Axis steps{.name = "steps",
                            .meaning = "steps, after each of which the block size doubles",
                            .max = 24,
                            .defaults = "1,3,5,7"};
inline constexpr Axis fill{.name = "fill",
                           .meaning = "the percentage of the heap that a step asks for",
                           .max = 100,
                           .defaults = "10"};
inline constexpr Axis keep{.name = "keep",
                           .meaning = "the percentage of a step's blocks that stay alive",
                           .min = 0,
                           .max = 100,
                           .defaults = "1"};
inline constexpr Axis matrix{
    .name = "matrix",
    .meaning = "a Matrix Market coordinate file, whose rows are the vertices",
    .text = "a path",
    .default_rule = "a synthetic power-law graph"};
inline constexpr Axis growth{
    .name = "growth",
    .meaning = "lists grow and shrink in batches, or each thread appends its edges one at a time",
    .words = {"batches", "edges"},
    .defaults = "batches",
    .unnamed = "batches"};
inline constexpr Axis vertices{.name = "vertices",
                               .meaning = "vertices of the synthetic graph",
                               .max = std::int64_t{1} << 26,
                               .default_rule = "2^20; 2^16 for CUDA's heap and on a CPU"};

}  // namespace memstrata::alloc::axis
