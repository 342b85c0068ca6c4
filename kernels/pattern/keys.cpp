#include "kernels/pattern/keys.hpp"

#include "core/base/words.hpp"

namespace memstrata::pattern {
namespace {

constexpr std::int64_t max_count = std::int64_t{1} << 40;

Axis pattern_key(const std::string& name, const std::string& meaning) {
  return {.name = name,
          .meaning = meaning,
          .kind = Axis::Kind::text,
          .default_rule = "none",
          .text_rule =
              "0,1,4 or UNIFORM:length:stride[:delta|NR] or MS1:length:locations:gaps or "
              "LAPLACIAN:dimension:order:size"};
}

Axis number_key(const std::string& name, const std::string& meaning, std::int64_t min,
                std::int64_t max, const std::string& default_rule = "") {
  return {.name = name,
          .meaning = meaning,
          .min = min,
          .max = max,
          .default_rule = default_rule.empty() ? to_text(default_values().at(name)) : default_rule};
}

}  // namespace

const Point& default_values() {
  static const Point values = {{"kernel", "gather"},     {"delta", 8},    {"delta-gather", 8},
                               {"delta-scatter", 8},     {"count", 1024}, {"wrap", 1},
                               {"pattern-size", 0},      {"boundary", 0}, {"nruns", 10},
                               {"local-work-size", 1024}};
  return values;
}

const std::vector<Axis>& keys() {
  constexpr std::int64_t any = input::max_whole_number;
  static const std::vector<Axis> all = {
      {.name = "kernel",
       .meaning = "the access",
       .kind = Axis::Kind::word,
       .words = {"gather", "scatter", "gs", "multigather", "multiscatter"},
       .default_rule = "gather"},
      pattern_key("pattern", "the indices of one repetition; the outer ones of a multi kernel"),
      pattern_key("pattern-gather", "what gs loads; multigather's indices into pattern"),
      pattern_key("pattern-scatter", "what gs stores; multiscatter's indices into pattern"),
      number_key("delta", "step between repetitions, unless the generator has one", 0, any),
      number_key("delta-gather", "the same for the loads of gs", 0, any),
      number_key("delta-scatter", "the same for the stores of gs", 0, any),
      number_key("count", "repetitions", 1, max_count),
      number_key("wrap", "rows of the dense buffer", 1, max_count),
      number_key("pattern-size", "keeps this many indices of each pattern", 1, any, "all"),
      number_key("boundary", "takes each index modulo this", 0, any,
                 "0, which is 4062499999 over the number of entries"),
      number_key("nruns", "passes per iteration", 1, 1'000'000),
      number_key("local-work-size", "most threads of a GPU's team; 0 is no limit", 0, any),
      number_key("seed", "of the data", 0, any, "that of --seed"),
      {.name = "name",
       .meaning = "labels the case",
       .kind = Axis::Kind::label,
       .default_rule = "none"},
  };
  return all;
}

}  // namespace memstrata::pattern
