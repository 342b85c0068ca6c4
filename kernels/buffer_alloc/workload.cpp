#include <fmt/format.h>

#include "core/base/stopwatch.hpp"
#include "core/family/self_timed.hpp"
#include "kernels/buffer_alloc/api.hpp"

namespace memstrata::buffer_alloc {
namespace {

enum class Phase { allocate, touch, rewrite, free, count };

class BufferCycle final : public SelfTimed {
 public:
  BufferCycle(std::unique_ptr<Api> api, std::int64_t words, std::uint64_t seed)
      : api_(std::move(api)), words_(words), seed_(seed) {}

  void reset() override {
    clock_ = {};
    checked_ = wrong_ = 0;
  }

  Work work() const override { return {.items = 1}; }

  Problem verify() override {
    if (checked_ > 0 && wrong_ == 0) return {};
    return fmt::format("{} of {} words differ from what was written", wrong_, checked_);
  }

  Counters counters(const Timing& timing) const override {
    return {{"allocate_seconds", clock_.mean(Phase::allocate)},
            {"touch_seconds", clock_.mean(Phase::touch)},
            {"rewrite_seconds", clock_.mean(Phase::rewrite)},
            {"free_seconds", clock_.mean(Phase::free)},
            {"first_pass_seconds", timing.first_pass_seconds}};
  }

 private:
  double timed_pass() override {
    // A new buffer may reuse the last one's memory, so each cycle writes different data.
    const Fill fill{{seed_, cycles_++}};
    clock_.begin_pass();
    api_->allocate(words_);
    double seconds = clock_.end(Phase::allocate);
    api_->write(fill);
    seconds += clock_.end(Phase::touch);
    wrong_ += api_->wrong_words(fill);
    checked_ += words_;
    clock_.skip();
    api_->write(fill);
    clock_.end(Phase::rewrite);
    api_->release();
    return seconds + clock_.end(Phase::free);
  }

  std::unique_ptr<Api> api_;
  std::int64_t words_;
  std::uint64_t seed_;
  std::uint64_t cycles_ = 0;
  PhaseClock<Phase> clock_;
  std::int64_t checked_ = 0;
  std::int64_t wrong_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_workload(std::unique_ptr<Api> api, std::int64_t words,
                                        std::uint64_t seed) {
  return std::make_unique<BufferCycle>(std::move(api), words, seed);
}

}  // namespace memstrata::buffer_alloc
