#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/family/family.hpp"
#include "core/family/files.hpp"
#include "kernels/pattern/layout.hpp"
#include "kernels/pattern/spatter_file.hpp"

namespace memstrata::pattern {
namespace {

namespace axis {
constexpr Axis file{
    .name = "file",
    .meaning = "a JSON file of Spatter; keys given beside it replace those of every entry",
    .text = "a path",
    .default_rule = "none"};
constexpr Axis entry{.name = "entry",
                     .meaning = "an object of the file, counted from 0",
                     .min = 0,
                     .max = max_entries - 1,
                     .default_rule = "all"};
// Spatter has this as an option of its command line, and not as a key of its files.
constexpr Axis atomic_writes{.name = "atomic-writes",
                             .meaning = "1 makes each store an atomic exchange",
                             .only = {0, 1},
                             .default_rule = "0",
                             .unnamed = "0"};
}  // namespace axis

const Loaded<SpatterFile>& load_file(const Point& point, const Setup& setup) {
  return setup.files.load<SpatterFile>(
      point.word(axis::file), ".json", [&setup](input::File& file) {
        return read_spatter_file(file, setup.machine.host.free_bytes);
      });
}

std::vector<Value> all_entries(const Point& point, const Setup& setup) {
  std::vector<Value> entries(point.has(axis::file) ? load_file(point, setup).contents.entries.size()
                                                   : 0);
  for (std::size_t e = 0; e < entries.size(); ++e) entries[e] = static_cast<std::int64_t>(e);
  return entries;
}

// Puts the point's keys in place of the entry's own.
Entry with_keys(Entry entry, const Point& point, Files& files) {
  for (const Axis& given : key::all) {
    if (!point.has(given)) continue;
    if (!is_pattern(given)) {
      entry.set(given, point.at(given));
      continue;
    }
    const std::string& text = point.word(given);
    try {
      entry.patterns[given.name] = files.once<std::shared_ptr<const Indices>>(
          text, [&text] { return std::make_shared<const Indices>(parse_indices(text)); });
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}={}: {}", given.name, quoted_input(text), error.what()));
    }
  }
  return entry;
}

std::pair<Entry, Config> configure_point(Point& point, const Setup& setup) {
  if (!point.has(axis::file)) {
    if (point.has(axis::entry))
      throw UsageError("entry counts the objects of a file; give file= too");
    const Entry entry = with_keys({}, point, setup.files);
    return {entry, configure(entry)};
  }
  const auto& [file, name] = load_file(point, setup);
  point.show_as(axis::file, name);
  const std::string& path = point.word(axis::file);
  const std::int64_t number = point.number(axis::entry);
  const std::int64_t entries = std::ssize(file.entries);
  if (number >= entries) {
    throw UsageError(
        fmt::format("{} has no entry {}; entry takes 0 to {}", path, number, entries - 1));
  }
  const Entry entry = with_keys(file.entries[number], point, setup.files);
  try {
    return {entry, configure(entry, entries)};
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: entry {}: {}", path, number, error.what()));
  }
}

// Leaves the keys that apply, so that equal work has one name.
void keep_applied(Point& point, const Entry& entry, Point applied) {
  for (const Axis& delta : {key::delta, key::delta_gather, key::delta_scatter}) {
    if (!point.has(delta) || !applied.has(delta) || point.at(delta) == applied.at(delta)) continue;
    throw UsageError(
        fmt::format("{}={} would have no effect: the pattern's generator sets it to {}", delta.name,
                    point.number(delta), applied.number(delta)));
  }
  if (entry.values.has(key::seed)) applied.set({key::seed, entry.values.at(key::seed)});
  if (entry.values.has(key::name)) {
    std::string label = entry.values.word(key::name);
    std::ranges::replace_if(
        label, [](unsigned char c) { return std::iscntrl(c); }, ' ');
    applied.set({key::name, label});
  }
  for (const Axis& rare : {key::pattern_size, key::boundary, key::local_work_size}) {
    if (!point.has(rare) && applied.at(rare) == default_values.at(rare)) applied.erase(rare);
  }
  for (const Axis& known : key::all) {
    if (!applied.has(known)) {
      point.erase(known);
    } else if (applied.at(known) != Value("")) {  // The file's digest stands for its long patterns.
      point.set({known, applied.at(known)});
    }
    if (is_pattern(known) && point.has(known))
      point.show_as(known, entry.patterns.at(known.name)->name());
  }
}

// `count` is an amount only where no word is used twice, since otherwise it changes the reuse.
std::optional<Freedom> freedom_of_count(const Point& point, const Config& config,
                                        const Device& device) {
  const Access& access = config.leading_side();
  const std::string& text = access.outer.given->text;
  if (!text.starts_with("uniform:") || !text.ends_with(":nr") || point.has(axis::file) ||
      point.has(key::pattern_size) || point.has(key::boundary)) {
    return {};
  }
  if (!point.is(key::kernel["gather"]) && !point.is(key::kernel["scatter"])) {
    return Freedom::streamed_amount;
  }
  // With a stride, each word takes up more of a cache than its own bytes, up to a whole line.
  constexpr std::int64_t shortest_line = 64;
  const std::int64_t word_room =
      std::min(word_bytes * (access.delta / config.length), shortest_line);
  const std::int64_t cached_bytes = saturating_product({config.count, config.length, word_room});
  if (!device.knows_caches() || cached_bytes < beyond_cache * device.last_cache_bytes()) return {};
  return Freedom::amount;
}

Plan plan(Point& point, const Setup& setup) {
  auto [entry, config] = configure_point(point, setup);
  if (!config.stores) point.erase(axis::atomic_writes);
  config.atomic_writes = point.has(axis::atomic_writes) && point.number(axis::atomic_writes) == 1;
  keep_applied(point, entry, config.keys);
  const std::uint64_t seed = point.has(key::seed) ? point.number(key::seed) : setup.seed;
  Plan result{.footprint = footprint_of(config),
              .create =
                  [setup, seed, config = config] {
                    return create_workload(config, choose_layout(config, setup.machine), seed);
                  },
              .free_axes = {{key::nruns.name, Freedom::repeats}}};
  if (const auto freedom = freedom_of_count(point, config, setup.machine.device)) {
    result.free_axes[key::count.name] = *freedom;
  }
  return result;
}

Point uniform_case(AxisWord kernel, std::int64_t stride, std::int64_t array_bytes) {
  constexpr std::int64_t length = 256;
  const std::string pattern = fmt::format("uniform:{}:{}:nr", length, stride);
  const std::string inner =
      kernel.word == key::kernel["gs"].word ? pattern : fmt::format("uniform:{}:1", length);
  return {kernel,
          {key::pattern, pattern},
          {key::pattern_gather, inner},
          {key::pattern_scatter, inner},
          {key::count, array_bytes / (word_bytes * length * stride)},
          {key::nruns, 1}};
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points;
  if (suite == Suite::health) return points;
  const std::int64_t bytes =
      suite == Suite::quick ? 16 * mib : streaming_array_bytes(machine.device, 3);
  const std::vector<std::int64_t> strides =
      suite == Suite::full ? std::vector<std::int64_t>{1, 2, 4, 8, 16, 32, 64, 128}
                           : std::vector<std::int64_t>{1, 8};
  for (const AxisWord kernel : {key::kernel["gather"], key::kernel["scatter"]}) {
    for (const std::int64_t stride : strides) points.push_back(uniform_case(kernel, stride, bytes));
  }
  if (suite != Suite::full) return points;
  for (const AxisWord kernel :
       {key::kernel["gs"], key::kernel["multigather"], key::kernel["multiscatter"]}) {
    points.push_back(uniform_case(kernel, 1, bytes));
  }
  return points;
}

}  // namespace

Family family() {
  std::vector<Axis> axes = {axis::file, axis::entry.swept_by(all_entries)};
  axes.insert(axes.end(), key::all.begin(), key::all.end());
  axes.push_back(axis::atomic_writes);
  return {
      .name = "Pattern",
      .summary = "Gathers and scatters by a repeated pattern of indices, as Spatter defines them.",
      .axes = axes,
      .columns = {{"pattern_length", "indices", 1, Column::Format::integer},
                  {"reuse", "reuse", 1, Column::Format::brief}},
      .suite = suite,
      .plan = plan};
}

}  // namespace memstrata::pattern
