#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bench/predict/model/pattern.hpp"
#include "core/machine/machine.hpp"

// A GPU's kernel is described by what each warp of a team does, with the real indices.
namespace memstrata::model::gpu {

inline constexpr int most_lanes = 64;

// Each lane of a warp has an index, or is `idle`.
using Lanes = std::array<std::uint32_t, most_lanes>;

// Describes arrays in the device's memory that the same indices address.
struct Array {
  enum class Use {
    streamed,  // A team reads its own part, once.
    past_l1,   // It does so with loads that L1 does not keep.
    gathered   // Teams share the items.
  };

  int number = 0;  // This tells it from the kernel's other arrays.
  Target items;
  Use use = Use::streamed;
  int loads = 0;  // If not 0, an access takes only this many of an item's words.
};

constexpr Array streamed(int number, int bytes, Array::Use use = Array::Use::streamed) {
  return {number, {1, bytes, bytes}, use};
}

// Says what one instruction asks of one cache line.
struct LineRequest {
  std::uint64_t line = 0;
  std::uint32_t sectors = 0;  // This has a bit for each.
  std::uint16_t bytes = 0;    // The lanes ask for this much together.
};

struct Instruction {
  enum class Kind : std::uint8_t { load, store, add, scratch, wait, compute, barrier };

  Kind kind = Kind::wait;
  Array::Use use = Array::Use::streamed;
  std::uint16_t lines = 0;  // It takes this many of the warp's requests.
  std::uint32_t count = 0;  // These are L1's cycles, or for `compute` the instructions.
  std::uint16_t lane_bytes = 0;
};

// Records the instructions of one warp.
class Warp {
 public:
  explicit Warp(const Device& device)
      : width(device.warp_width),
        line_bytes_(device.line_bytes),
        sector_bytes_(device.sector_bytes) {}

  // Returns index_of(lane) for each lane.
  template <class IndexOf>
  Lanes lanes(const IndexOf& index_of) const {
    Lanes indices{};
    for (int lane = 0; lane < width; ++lane) indices[lane] = index_of(lane);
    return indices;
  }

  // Returns consecutive indices from `first` on, of which those from `end` on are idle.
  Lanes range(std::int64_t first, std::int64_t end) const;
  Lanes same(std::int64_t index) const;
  bool is_idle(const Lanes& indices) const;

  // A warp goes on after these, until it waits. They do nothing if all lanes are idle.
  void load(const Array& array, const Lanes& indices);
  void store(const Array& array, const Lanes& indices);
  void add(const Array& array, const Lanes& indices);
  void use_scratch(const Lanes& indices, int item_bytes);
  void shuffle(int bytes);

  // Adds atomically in scratch, which is a loop around a compare-and-swap.
  void add_in_scratch(const Lanes& indices, int item_bytes);

  // Waits for all loads so far, and then runs this many other instructions.
  void wait(int instructions);
  void compute(int instructions);
  void barrier();

  void clear();

  int width;
  std::size_t gathers = 0;  // This many of its requests are for gathered arrays.
  std::vector<Instruction> program;
  std::vector<LineRequest> requests;

 private:
  void access(Instruction::Kind kind, const Array& array, const Lanes& indices);
  int wavefronts(const Lanes& indices, int item_bytes, int load_bytes) const;

  int line_bytes_;
  int sector_bytes_;
};

struct Kernel {
  std::int64_t teams = 0;
  int team_size = 0;
  std::int64_t scratch_bytes = 0;  // Each team has this much.
  int most_threads = 0;            // If not 0, registers limit a multiprocessor to this many.
  std::function<void(std::int64_t team, std::span<Warp> warps)> trace;
  // These teams may still run when the others have ended, since they have long rows.
  std::vector<std::int64_t> stragglers;
  std::optional<std::int64_t> heaviest;  // This team has the most entries, if theirs differ much.
  bool stages = false;  // A team gathers each item once, so those that are new come together.
  bool gathers = true;  // It is the one launch of its pass that fetches the gathered items.
};

// Describes a range policy. `trace` records the warp that starts with the thread `first`.
Kernel range_kernel(std::int64_t threads,
                    const std::function<void(std::int64_t first, Warp& warp)>& trace,
                    const std::vector<std::int64_t>& stragglers = {});

// Returns the rows or slices that are far longer than all after them.
std::vector<std::int64_t> find_stragglers(std::span<const std::uint32_t> offsets);

}  // namespace memstrata::model::gpu
