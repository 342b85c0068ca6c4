#include "bench/discover/search.hpp"

#include <algorithm>
#include <optional>

#include "kernels/common/levels.hpp"

namespace memstrata::discover {
namespace {

std::string setting(const Axis& axis, const std::string& value) {
  return std::string(axis.name) + '=' + value;
}

// Returns a round size within the step, or nothing once the step is narrower than about 3%.
std::optional<std::int64_t> middle_of(const hierarchy::Step& step) {
  const std::int64_t grid = std::max(hierarchy::granule, power_of_two_within(step.size) / 32);
  const std::int64_t middle = (step.size + step.next_size) / 2 / grid * grid;
  return middle > step.size ? std::optional(middle) : std::nullopt;
}

}  // namespace

std::vector<Request> Search::next_stage(const Observations& observations) {
  const Hierarchy found = infer_hierarchy(observations, device_);
  sweep_caches();
  narrow_steps(found);
  sweep_tlbs(found, device_.is_gpu ? "" : "small");
  if (!device_.is_gpu && tries_huge_pages_) sweep_tlbs(found, "huge");
  if (stage_.empty()) probe_lines(found);
  return std::exchange(stage_, {});
}

void Search::sweep_caches() {
  // One thread uses one instance of the last-level cache. A CPU may have more than it claims.
  const std::int64_t last_cache =
      device_.knows_caches() ? device_.caches.back().largest_bytes() : device_.last_cache_bytes();
  const std::int64_t most =
      std::min(default_budget(device_), std::max(3 * last_cache, device_.is_gpu ? 0 : 128 * mib));
  for (std::int64_t octave = 4 * kib; octave <= most; octave *= 2) {
    // The parts of a GPU's last-level cache give short plateaus, which need more sizes.
    const bool is_near_last = octave > last_cache / 4 && octave < last_cache;
    const std::int64_t parts = device_.is_gpu && is_near_last ? 8 : 2;
    for (std::int64_t size = octave; size < 2 * octave && size <= most; size += octave / parts)
      ask_latency(size);
  }
}

void Search::sweep_tlbs(const Hierarchy& found, const std::string& pages) {
  const auto tlbs = std::ranges::find(found.tlbs, pages, &hierarchy::Tlbs::pages);
  for (const std::int64_t lines : hierarchy::usual_lines(device_)) {
    const auto is_settled = [&](const hierarchy::Tlb& tlb) {
      return tlb.lines == lines && (!tlb.step.is_open || tlbs->largest_size >= 6 * tlb.step.size);
    };
    // A CPU's sweep shows one TLB, and its large sizes are slow to allocate. So it grows by a few
    // sizes at a time, until it has that step.
    if (!device_.is_gpu && tlbs != found.tlbs.end() &&
        std::ranges::any_of(tlbs->levels, is_settled))
      continue;
    const std::size_t before = stage_.size();
    for (const std::int64_t size : hierarchy::usual_spans(device_, pages, lines)) {
      if (!device_.is_gpu && size > 64 * mib && stage_.size() > before) break;
      ask_translation(pages, lines, size);
    }
  }
}

void Search::narrow_steps(const Hierarchy& found) {
  for (const FoundCache& cache : found.caches) {
    if (!cache.step) continue;
    if (const auto size = middle_of(*cache.step)) ask_latency(*size);
  }
  for (const hierarchy::Tlbs& tlbs : found.tlbs) {
    for (const hierarchy::Tlb& tlb : tlbs.levels) {
      if (const auto size = middle_of(tlb.step)) ask_translation(tlbs.pages, tlb.lines, *size);
    }
  }
}

void Search::probe_lines(const Hierarchy& found) {
  for (std::size_t place = 0; place < found.caches.size(); ++place) {
    if (!found.caches[place].usable_bytes() || found.caches[place].is_near_part) continue;
    ask({"CacheLine", "probe=line"}, line_probe_bytes(found.caches, place));
    ask({"CacheLine", "probe=fetch"}, fetch_probe_bytes(found.caches, place));
    if (const auto line = found.caches[place].suspected_line_bytes) {
      ask({"CacheLine", "probe=line", setting(hierarchy::axis::stride, std::to_string(*line / 2))},
          line_probe_bytes(found.caches, place) / 2);
    }
  }
}

void Search::ask_latency(std::int64_t size) { ask({"Latency"}, size); }

void Search::ask_translation(const std::string& pages, std::int64_t lines, std::int64_t size) {
  std::vector<std::string> words = {"Translation",
                                    setting(hierarchy::axis::lines, std::to_string(lines))};
  if (!pages.empty()) words.push_back(setting(hierarchy::axis::pages, pages));
  ask(std::move(words), size);
}

void Search::ask(std::vector<std::string> words, std::int64_t size) {
  words.push_back(setting(hierarchy::axis::size, std::to_string(size)));
  if (!asked_.insert(words).second) return;
  // Repetitions at different times get past a burst of noise, but large buffers are slow to make.
  stage_.push_back({.words = std::move(words), .effort = {.rounds = size <= 8 * mib ? 3 : 1}});
}

}  // namespace memstrata::discover
