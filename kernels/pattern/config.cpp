#include "kernels/pattern/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/errors.hpp"
#include "core/base/parallel.hpp"
#include "core/base/sizes.hpp"
#include "core/base/words.hpp"

namespace memstrata::pattern {
namespace {

// Spatter shares 65 GB among two arrays of every entry.
std::int64_t default_boundary(std::int64_t entries) {
  return (65'000'000'000 - 1) / word_bytes / entries / 2;
}

// Sorts ranges, and then merges them in pairs.
template <class T>
void sort_on_all_cores(std::vector<T>& values) {
  if (std::ranges::is_sorted(values)) return;
  const auto at = [&values](std::int64_t place) { return values.begin() + place; };
  parallel::for_ranges(std::ssize(values),
                       [&](auto begin, auto end) { std::sort(at(begin), at(end)); });
  for (std::int64_t width = parallel::default_grain; width < std::ssize(values); width *= 2) {
    const auto merge = [&](std::int64_t begin, std::int64_t end) {
      std::inplace_merge(at(begin), at(std::min(begin + width, end)), at(end));
    };
    parallel::for_ranges(std::ssize(values), merge, 2 * width);
  }
}

class Builder {
 public:
  Builder(const Entry& entry, std::int64_t entries) : entry_(entry), entries_(entries) {}

  Config build() {
    use(key::kernel);
    const Point& keys = config_.keys;
    if (keys.is(key::kernel["gs"])) {
      config_.loads = access(key::pattern_gather, key::delta_gather);
      config_.stores = access(key::pattern_scatter, key::delta_scatter);
      if (config_.loads->length() != config_.stores->length()) {
        throw UsageError(
            fmt::format("gs needs patterns of one length, but pattern-gather has {} indices and "
                        "pattern-scatter {}",
                        config_.loads->length(), config_.stores->length()));
      }
    } else {
      const bool gathers = keys.is(key::kernel["gather"]) || keys.is(key::kernel["multigather"]);
      Access sparse = access(key::pattern, key::delta);
      if (keys.is(key::kernel["multigather"])) nest(sparse, key::pattern_gather);
      if (keys.is(key::kernel["multiscatter"])) nest(sparse, key::pattern_scatter);
      (gathers ? config_.loads : config_.stores) = sparse;
      config_.wrap = number(key::wrap);
    }
    config_.length = config_.leading_side().length();
    config_.count = number(key::count);
    config_.wrap = std::min(config_.wrap, config_.count);
    config_.passes = number(key::nruns);
    config_.team_limit = number(key::local_work_size);
    if (saturating_product({config_.length, config_.count}) > input::max_whole_number) {
      throw UsageError("count times the pattern's length exceeds 2^53");
    }
    return std::move(config_);
  }

 private:
  const Value& use(const Axis& axis) {
    config_.keys.set({axis, (entry_.values.has(axis) ? entry_.values : default_values).at(axis)});
    return config_.keys.at(axis);
  }

  std::int64_t number(const Axis& axis) { return std::get<std::int64_t>(use(axis)); }

  Trimmed pattern(const Axis& axis) {
    const auto found = entry_.patterns.find(axis.name);
    if (found == entry_.patterns.end()) {
      throw UsageError(
          fmt::format("the kernel {} needs the key {}", config_.keys.word(key::kernel), axis.name));
    }
    const Indices& given = *found->second;
    config_.keys.set({axis, given.text});
    const auto length = static_cast<std::int64_t>(given.values.size());
    const std::int64_t size = number(key::pattern_size);
    const std::int64_t boundary = number(key::boundary);
    if (size > length) {
      throw UsageError(
          fmt::format("pattern-size is {}, but {} has only {} indices", size, axis.name, length));
    }
    Trimmed result{found->second, size > 0 ? size : length,
                   boundary > 0 ? boundary : default_boundary(entries_)};
    if (result.length == length && given.largest < result.boundary) {
      result.largest = given.largest;
    } else {
      for (std::int64_t j = 0; j < result.length; ++j) {
        result.largest = std::max(result.largest, result[j]);
      }
    }
    return result;
  }

  Access access(const Axis& indices, const Axis& delta) {
    Access result{.outer = pattern(indices)};
    result.delta = result.outer.given->delta.value_or(number(delta));
    config_.keys.set({delta, result.delta});
    return result;
  }

  void nest(Access& sparse, const Axis& axis) {
    sparse.inner = pattern(axis);
    if (sparse.inner.largest >= sparse.outer.length) {
      throw UsageError(fmt::format("the index {} of {} is out of range: pattern has {} indices",
                                   sparse.inner.largest, axis.name, sparse.outer.length));
    }
  }

  const Entry& entry_;
  std::int64_t entries_;
  Config config_;
};

}  // namespace

std::int64_t Access::array_words(std::int64_t count) const {
  return saturating_sum({outer.largest, saturating_product({delta, count - 1}), 1});
}

// An index q delta + r covers the quotients q to q + count - 1 of its remainder r. With delta 0 it
// covers itself.
std::int64_t Access::distinct_words(std::int64_t count) const {
  std::vector<std::pair<std::int64_t, std::int64_t>> starts(length());
  parallel::for_each(length(), [&](std::int64_t j) {
    const std::int64_t index = (*this)[j];
    starts[j] = {delta > 0 ? index % delta : index, delta > 0 ? index / delta : 0};
  });
  sort_on_all_cores(starts);
  const std::int64_t reach = delta > 0 ? count : 1;
  std::int64_t words = reach;
  for (std::size_t s = 1; s < starts.size(); ++s) {
    const bool same_remainder = starts[s].first == starts[s - 1].first;
    words += same_remainder ? std::min(reach, starts[s].second - starts[s - 1].second) : reach;
  }
  return words;
}

Work Config::work() const {
  const auto accesses = static_cast<double>(length * count * (loads && stores ? 2 : 1));
  return {.bytes = word_bytes * accesses,
          .items = accesses,
          .dram_bytes = word_bytes * (accesses / reuse() + static_cast<double>(dense_words())),
          .passes = passes};
}

double Config::reuse() const {
  std::int64_t accesses = 0;
  std::int64_t words = 0;
  for (const auto& side : {loads, stores}) {
    if (!side) continue;
    accesses += length * count;
    words += side->distinct_words(count);
  }
  return static_cast<double>(accesses) / static_cast<double>(words);
}

Config configure(const Entry& entry, std::int64_t entries) {
  return Builder(entry, entries).build();
}

}  // namespace memstrata::pattern
