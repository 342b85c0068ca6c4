#pragma once

#include "core/base/sizes.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/gather/layout/fields.hpp"
#include "kernels/gather/layout/slices.hpp"

// Slices in the device's memory, and how a kernel goes through them.
namespace memstrata::gather {

// Every copy, written out. The members are those of Slices.
struct Stored {
  Stored(const Slices& one, std::int64_t copy_count);

  Slicing slicing;
  Index copies;
  std::uint32_t rows;
  std::uint32_t columns;
  std::uint32_t pieces;
  Index most_places;
  Array<std::uint32_t> starts;
  Array<std::uint32_t> targets;
  Array<std::uint32_t> indices;
  Array<SplitRow> split_rows;
  Array<std::uint32_t> run_starts;
  Array<std::uint16_t> places;
  Array<std::uint32_t> staged;
  Array<std::uint32_t> staged_starts;
};

// A worker takes `Lanes` rows of a slice, and in each step `Depth` numbers of each.
template <class Number, int Lanes, int Depth>
struct Walk {
  static constexpr int lanes = Lanes;

  struct alignas(sizeof(Number) * Lanes * Depth) Step {
    Number number[Lanes * Depth];
  };

  Walk(const Stored& stored, const Array<Number>& numbers)
      : starts(stored.starts.data()),
        targets(stored.targets.size() > 0 ? stored.targets.data() : nullptr),
        steps(reinterpret_cast<const Step*>(numbers.data())) {
    while (Lanes << shift_ < stored.slicing.height) ++shift_;
    workers = first_worker(static_cast<Index>(stored.starts.size()) - 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION int shift() const { return Depth > 1 ? shift_ : 0; }
  KOKKOS_FORCEINLINE_FUNCTION Index first_worker(Index slice) const { return slice << shift(); }

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t target(Index worker, int lane) const {
    if (Lanes * Depth == 1 && targets == nullptr) return static_cast<std::uint32_t>(worker);
    return targets[worker * Lanes + lane];
  }

  // Calls visit(lane, number) for the worker's numbers, padding included.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each(Index worker, const Visit& visit) const {
    const Index slice = worker >> shift();
    const Step* next = steps + (Index{starts[slice]} << shift()) + (worker - first_worker(slice));
    std::uint32_t left = starts[slice + 1] - starts[slice];
    // Several numbers are loaded before the first visit, whose store would hold the others up.
    if constexpr (Lanes * Depth == 1) {
      for (; left >= 4; left -= 4, next += 4) {
        Number numbers[4];
        for_each_of<4>([&](int m) { numbers[m] = next[m].number[0]; });
        for_each_of<4>([&](int m) { visit(0, numbers[m]); });
      }
    }
    for (; left > 0; --left, next += Index{1} << shift()) {
#ifdef MEMSTRATA_DEVICE_CODE
      const Step step = *next;
#else
      Step step;
      for_each_of<Lanes * Depth>([&](int m) { step.number[m] = next->number[m]; });
#endif
      for_each_of<Lanes * Depth>([&](int m) { visit(m % Lanes, step.number[m]); });
    }
  }

  const std::uint32_t* starts;
  const std::uint32_t* targets;
  const Step* steps;
  Index workers = 0;

 private:
  int shift_ = 0;  // from a slice to its first worker
};

using RowWalk = Walk<std::uint32_t, 1, 1>;

template <class Number>
using SliceWalk = std::conditional_t<on_gpu, Walk<Number, 1, gpu_slice_depth>,
                                     Walk<Number, core_slice_height, 1>>;

// Calls `function` with the walk of csr or sell.
template <class Function>
void with_walk(const Stored& stored, const Function& function) {
  if (stored.slicing.layout == Layout::csr) return function(RowWalk(stored, stored.indices));
  function(SliceWalk<std::uint32_t>(stored, stored.indices));
}

// What a kernel knows of its fields when it is compiled. Of interleaved ones it knows the number,
// so that it can take them as a vector. Otherwise at least half of `Most` are in use.
template <int Most, bool Interleaved>
struct Form {
  static constexpr int most = Most;

  // Calls function(c) for each component.
  template <class Function>
  KOKKOS_FORCEINLINE_FUNCTION static void each(int components, const Function& function) {
    for_each_of<Most>([&](int c) {
      if (Interleaved || 2 * c < Most || c < components) function(c);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION static std::size_t at(Strides strides, std::size_t i, std::size_t c) {
    return Interleaved ? i * Most + c : i + c * strides.component;
  }
};

// Calls `function` with the Form of fields that have these strides.
template <int Most = max_components, class Function>
void with_form(int components, Strides strides, const Function& function) {
  if constexpr (Most > 1) {
    if (strides.item == Most) return function(Form<Most, true>());
    with_form<Most - 1>(components, strides, function);
  } else if (components == 1) {
    function(Form<1, false>());
  } else {
    components <= 3 ? function(Form<3, false>()) : function(Form<max_components, false>());
  }
}

// A core takes many workers in one call, with its own copy of the kernel's pointers.
template <class Kernel>
struct CoreWorkers {
  static constexpr Index together = 64;

  Kernel kernel;
  Index end;

  __attribute__((flatten)) void operator()(Index batch) const {
    const Kernel own = kernel;
    const Index last = std::min((batch + 1) * together, end);
    for (Index worker = batch * together; worker < last; ++worker) own(worker);
  }
};

template <class Kernel>
void for_each_worker(const std::string& label, Index count, const Kernel& kernel) {
  if constexpr (on_gpu) {
    Kokkos::parallel_for(label, Range(0, count), kernel);
  } else {
    using Batches = CoreWorkers<Kernel>;
    Kokkos::parallel_for(label, Range(0, divide_up(count, Batches::together)),
                         Batches{kernel, count});
  }
}

}  // namespace memstrata::gather
