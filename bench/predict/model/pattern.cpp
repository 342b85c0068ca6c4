#include "bench/predict/model/pattern.hpp"

#include <algorithm>
#include <span>

#include "bench/predict/model/gpu/trace.hpp"
#include "core/base/sizes.hpp"
#include "kernels/common/indexed/shape.hpp"

namespace memstrata::model {
namespace {

constexpr std::int64_t sampled_slots = 1 << 17;

}  // namespace

Pattern window_pattern(const indexed::Shape& shape, std::uint64_t seed, int lanes) {
  return {.lanes = lanes,
          .groups = divide_up(shape.N, lanes),
          .slots = round_up(shape.N, lanes) * shape.K,
          .items = shape.N,
          .is_uniform = true,
          .append = [=, rows = indexed::WindowRows(shape, seed)](std::int64_t group, Numbers& out) {
            for (std::int64_t k = 0; k < shape.K; ++k) {
              for (std::int64_t i = group * lanes; i < (group + 1) * lanes; ++i) {
                out.push_back(i < shape.N ? rows.index(i, k) : idle);
              }
            }
          }};
}

Pattern row_pattern(const Numbers& offsets, const Numbers& indices, std::int64_t columns) {
  return {.groups = std::ssize(offsets) - 1,
          .slots = std::ssize(indices),
          .items = columns,
          .append = [&offsets, &indices](std::int64_t row, Numbers& out) {
            out.insert(out.end(), indices.begin() + offsets[row],
                       indices.begin() + offsets[row + 1]);
          }};
}

Pattern slice_pattern(const sparse::HostSlicedEll& slices) {
  const std::size_t height = slices.slicing.height;
  const bool tiled = slices.slicing.layout == sparse::Layout::tiles;
  const std::int64_t padding = tiled ? 0 : slices.columns;
  return {.groups = std::ssize(slices.slice_offsets) - 1,
          .slots = std::ssize(slices.column_indices) + std::ssize(slices.local_indices),
          .items = tiled ? slices.stage_items : slices.columns,
          .append = [=, &slices](std::int64_t slice, Numbers& out) {
            for (std::size_t at = slices.slice_offsets[slice] * height;
                 at < slices.slice_offsets[slice + 1] * height; ++at) {
              const std::uint32_t index =
                  tiled ? slices.local_indices[at] : slices.column_indices[at];
              out.push_back(index == padding ? idle : index);
            }
          }};
}

Requests count_requests(const Pattern& pattern, const Target& target, const Device& device) {
  const std::int64_t stride = pattern.slots / sampled_slots | 1;
  gpu::Warp warp(device);
  double slots = 0;
  Numbers indices;
  for (std::int64_t group = 0; group < pattern.groups; group += stride) {
    indices.clear();
    pattern.append(group, indices);
    for (std::size_t first = 0; first < indices.size(); first += pattern.lanes) {
      const gpu::Lanes lanes = warp.lanes([&](int lane) { return indices[first + lane]; });
      warp.load({.items = target}, lanes);
      for (int array = 0; array < target.arrays; ++array)
        warp.use_scratch(lanes, target.item_bytes);
    }
    slots += static_cast<double>(indices.size());
  }
  const double scale = pattern.all_slots() / std::max(slots, 1.0);
  Requests sum{.lines = scale * static_cast<double>(warp.requests.size())};
  for (const gpu::Instruction& instruction : warp.program) {
    if (instruction.kind == gpu::Instruction::Kind::scratch)
      sum.wavefronts += scale * instruction.count;
  }
  return sum;
}

}  // namespace memstrata::model
