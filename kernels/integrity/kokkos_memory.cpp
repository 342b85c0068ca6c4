#include <chrono>
#include <thread>

#include "core/base/errors.hpp"
#include "core/base/units.hpp"
#include "kernels/integrity/kernels.hpp"

namespace memstrata::integrity {
inline namespace MEMSTRATA_FORM {
namespace {

// A sweep's two tables and its count of wrong words lie in one array, at these places.
constexpr Index expected_at = 0;
constexpr Index written_at = Data::period;
constexpr Index count_at = 2 * Data::period;
constexpr Index control_words = count_at + Pack<Word>::size;

Array<Word> allocate_words(Index count) {
  try {
    return allocate_aligned<Word>("Integrity::memory", count);
  } catch (const std::exception&) {
    // Kokkos' versions throw different types.
    throw Unavailable("the system refused to allocate " + format_bytes(count * word_bytes));
  }
}

// Only the members of a template can leave out the other form's code.
template <bool OnGpu>
class KokkosMemory final : public TestedMemory {
 public:
  explicit KokkosMemory(const Allocation& allocation)
      : allocation_(allocation),
        placed_(allocation.placement),
        memory_(allocate_words(allocation.words + allocation.eviction_words)) {
    placed_.place(memory_);
    filler_.step = 0x9e3779b97f4a7c15U;
    for (Index i = 0; i < Data::period; ++i) filler_.table[i] = (i + 1) * 0xbf58476d1ce4e5b9U;
    KokkosMemory::sweep({.span = eviction_span(), .written = &filler_});
    if constexpr (!OnGpu) touch_pages();
    placed_.confirm();
  }

  Index words() const override { return allocation_.words; }
  std::uintptr_t address() const override {
    return reinterpret_cast<std::uintptr_t>(memory_.data());
  }

  Mismatches sweep(const Sweep& sweep) override {
    Word* const staged = staged_.data();
    Word* const control = control_.data();
    SweepArguments arguments{.words = memory_.data() + sweep.span.first,
                             .span = sweep.span,
                             .descending = sweep.descending,
                             .expected = control + expected_at,
                             .written = control + written_at,
                             .wrong_count = control + count_at,
                             .listed = listed_.data()};
    if (sweep.expected != nullptr) {
      std::ranges::copy(sweep.expected->table, staged + expected_at);
      arguments.expected_step = sweep.expected->step;
    }
    if (sweep.written != nullptr) {
      std::ranges::copy(sweep.written->table, staged + written_at);
      arguments.written_step = sweep.written->step;
    }
    std::fill(staged + count_at, staged + control_words, 0);
    copy_words("Integrity::control", staged, control, control_words);
    if (sweep.expected == nullptr) {
      launch("Integrity::write", Kernel<false, true>{arguments});
      return {};
    }
    if (sweep.written != nullptr) {
      launch("Integrity::check_and_write", Kernel<true, true>{arguments});
    } else {
      launch(sweep.expected == &filler_ ? "Integrity::evict" : "Integrity::check",
             Kernel<true, false>{arguments});
    }
    copy_words("Integrity::control", control + count_at, staged + count_at, Pack<Word>::size);
    const auto count = static_cast<Index>(staged[count_at]);
    return {count, {listed_.data(), listed_.data() + std::min(count, most_listed)}};
  }

  void copy(Span source, Index target) override {
    copy_words("Integrity::copy", memory_.data() + source.first, memory_.data() + target,
               source.count);
  }

  std::vector<Word> read(const std::vector<Index>& indices) override {
    return access(indices, nullptr);
  }
  void write(const std::vector<Index>& indices, const std::vector<Word>& values) override {
    access(indices, values.data());
  }

  void evict() override {
    if (allocation_.eviction_words > 0) {
      sweep({.span = eviction_span(), .expected = &filler_});
    } else if constexpr (!OnGpu) {
      launch("Integrity::evict", FlushLines{memory_.data(), words() / Pack<Word>::size});
    }
  }

  void wait(double seconds) override {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  }

 private:
  template <bool Checks, bool Writes>
  using Kernel = std::conditional_t<OnGpu, GpuSweep<Checks, Writes>, CpuSweep<Checks, Writes>>;

  Span eviction_span() const { return {allocation_.words, allocation_.eviction_words}; }

  // Linux grants a page only when it is touched, and kills a process if none is left. Another
  // process may be taking memory too, so the pages are touched in slices while the rest still fits.
  void touch_pages() {
    constexpr Index slice = gib / word_bytes;
    for (Index first = 0; first < allocation_.words; first += slice) {
      const Index left = allocation_.words - first;
      // A limit that makes allocations fail has counted the untouched pages already.
      const HostMemory host = read_host_memory();
      if (host.limit_note.empty() && host.available < left * word_bytes) {
        throw Unavailable("another process took the memory while it was being allocated");
      }
      KokkosMemory::sweep({.span = {first, std::min(slice, left)}, .written = &filler_});
    }
  }

  template <class Functor>
  void launch(const char* label, const Functor& functor) const {
    [[maybe_unused]] Index next_item = 0;
    if constexpr (OnGpu) {
      Kokkos::parallel_for(label, Range(0, functor.items), functor);
    } else {
      const int placed = allocation_.placement.workers;
      const int workers = placed > 0 ? placed : Exec().concurrency();
      Kokkos::parallel_for(label, team_per_thread(workers),
                           InStretches<Functor>{functor, workers, &next_item});
    }
    Exec().fence();
  }

  // Kokkos::deep_copy would compile several more kernels for each type.
  void copy_words(const char* label, const Word* source, Word* target, Index count) const {
    launch(label, CopyPacks{source, target, count / Pack<Word>::size});
  }

  // Writes the values if there are any, and returns those of the words.
  std::vector<Word> access(const std::vector<Index>& indices, const Word* values) const {
    const Index count = std::ssize(indices);
    const auto list = allocate<Word, PinnedMemory>("Integrity::list", 2 * count);
    Word* const listed_values = std::ranges::copy(indices, list.data()).out;
    if (values != nullptr) std::copy_n(values, count, listed_values);
    Kokkos::parallel_for(
        "Integrity::words", Range(0, count),
        AccessWords{memory_.data(), list.data(), listed_values, values != nullptr});
    Exec().fence();
    return {listed_values, listed_values + count};
  }

  Allocation allocation_;
  Placed placed_;
  Data filler_;  // The eviction span holds this.
  Array<Word> control_ = allocate<Word>("Integrity::control", control_words);
  // The host reaches `control_` through this copy of it.
  Array<Word, PinnedMemory> staged_ =
      allocate<Word, PinnedMemory>("Integrity::staged", control_words);
  Array<Mismatch, PinnedMemory> listed_ =
      allocate<Mismatch, PinnedMemory>("Integrity::listed", most_listed);
  Array<Word> memory_;
};

}  // namespace

std::unique_ptr<TestedMemory> allocate_memory(const Allocation& allocation) {
  return std::make_unique<KokkosMemory<on_gpu>>(allocation);
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::integrity
