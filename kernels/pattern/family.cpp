#include "kernels/pattern/family.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/base/errors.hpp"
#include "core/base/words.hpp"
#include "core/family/library.hpp"
#include "kernels/pattern/create.hpp"
#include "kernels/pattern/spatter_file.hpp"

namespace memstrata::pattern {
namespace {

input::Library<SpatterFile> files;

const SpatterFile& load_file(const Point& point, const Machine& machine) {
  return files.load(point.word("file"), [&machine](input::File& file) {
    return read_spatter_file(file, machine.host.free_bytes);
  });
}

std::shared_ptr<const Indices> inline_pattern(const std::string& key, const std::string& text) {
  static std::map<std::string, std::shared_ptr<const Indices>> parsed;
  auto& indices = parsed[text];
  try {
    if (!indices) indices = std::make_shared<const Indices>(parse_indices(text));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}={}: {}", key, input::excerpt(text), error.what()));
  }
  return indices;
}

std::vector<Value> all_entries(const Point& point, const Machine& machine) {
  std::vector<Value> entries(point.has("file") ? load_file(point, machine).entries.size() : 0);
  for (std::size_t e = 0; e < entries.size(); ++e) entries[e] = static_cast<std::int64_t>(e);
  return entries;
}

std::vector<Axis> axes() {
  std::vector<Axis> all = {
      {.name = "file",
       .meaning = "a JSON file of Spatter; keys given beside it replace those of every entry",
       .kind = Axis::Kind::text,
       .default_rule = "none",
       .text_rule = "a path",
       .identify = [](const std::string& value) { return files.name(value); }},
      {.name = "entry",
       .meaning = "an object of the file, counted from 0",
       .min = 0,
       .max = max_entries - 1,
       .default_rule = "all",
       .sweep = all_entries}};
  for (const Axis& key : keys()) {
    all.push_back(key);
    if (!is_pattern(key)) continue;
    all.back().identify = [&key](const std::string& text) {
      return inline_pattern(key.name, text)->name();
    };
  }
  return all;
}

// The file's entry, with the point's keys in place of its own.
Entry entry_of(const Point& point) {
  Entry entry;
  if (point.has("file")) entry = files.at(point.word("file")).entries.at(point.number("entry"));
  for (const Axis& key : keys()) {
    if (!point.has(key.name)) continue;
    if (is_pattern(key)) {
      entry.patterns[key.name] = inline_pattern(key.name, point.word(key.name));
    } else {
      entry.values.set(key.name, point.at(key.name));
    }
  }
  return entry;
}

Config config_of(const Point& point) {
  const Entry entry = entry_of(point);
  if (!point.has("file")) return configure(entry);
  try {
    return configure(entry, std::ssize(files.at(point.word("file")).entries));
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("{}: entry {}: {}", point.word("file"), point.number("entry"), error.what()));
  }
}

void require_entry(const Point& point, const Machine& machine) {
  if (!point.has("file")) {
    if (point.has("entry")) throw UsageError("entry counts the objects of a file; give file= too");
    return;
  }
  const std::int64_t entries = std::ssize(load_file(point, machine).entries);
  if (point.number("entry") >= entries) {
    throw UsageError(fmt::format("{} has no entry {}; entry takes 0 to {}", point.word("file"),
                                 point.number("entry"), entries - 1));
  }
}

void refuse_overruled_deltas(const Point& typed, const Point& applied) {
  for (const std::string key : {"delta", "delta-gather", "delta-scatter"}) {
    if (!typed.has(key) || !applied.has(key) || typed.at(key) == applied.at(key)) continue;
    throw UsageError(
        fmt::format("{}={} would have no effect: the pattern's generator sets it to {}", key,
                    typed.number(key), applied.number(key)));
  }
}

// Leaves the keys that apply, so that equal work has one name.
void resolve(Point& point, const Machine& machine) {
  require_entry(point, machine);
  const Entry entry = entry_of(point);
  Point applied = config_of(point).keys;
  refuse_overruled_deltas(point, applied);
  if (entry.values.has("seed")) applied.set("seed", entry.values.at("seed"));
  if (entry.values.has("name")) {
    std::string label = entry.values.word("name");
    std::replace_if(
        label.begin(), label.end(), [](unsigned char c) { return std::iscntrl(c); }, ' ');
    applied.set("name", label);
  }
  for (const std::string key : {"pattern-size", "boundary", "local-work-size"}) {
    if (!point.has(key) && applied.at(key) == default_values().at(key)) applied.erase(key);
  }
  for (const Axis& key : keys()) {
    if (!applied.has(key.name)) {
      point.erase(key.name);
    } else if (!applied.is(key.name, "")) {  // The file's digest stands for its long patterns.
      point.set(key.name, applied.at(key.name));
    }
  }
}

Point uniform_case(const std::string& kernel, std::int64_t stride, std::int64_t array_bytes) {
  constexpr std::int64_t length = 256;
  const std::string pattern = fmt::format("uniform:{}:{}:nr", length, stride);
  const std::string inner = kernel == "gs" ? pattern : fmt::format("uniform:{}:1", length);
  return {{"kernel", kernel},
          {"pattern", pattern},
          {"pattern-gather", inner},
          {"pattern-scatter", inner},
          {"count", array_bytes / (word_bytes * length * stride)},
          {"nruns", 1}};
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points;
  if (suite == Suite::health) return points;
  const std::int64_t bytes =
      suite == Suite::quick ? 16 * mib : streaming_array_bytes(machine.device, 3);
  const std::vector<std::int64_t> strides =
      suite == Suite::full ? std::vector<std::int64_t>{1, 2, 4, 8, 16, 32, 64, 128}
                           : std::vector<std::int64_t>{1, 8};
  for (const char* kernel : {"gather", "scatter"}) {
    for (const std::int64_t stride : strides) points.push_back(uniform_case(kernel, stride, bytes));
  }
  if (suite != Suite::full) return points;
  for (const char* kernel : {"gs", "multigather", "multiscatter"}) {
    points.push_back(uniform_case(kernel, 1, bytes));
  }
  return points;
}

std::unique_ptr<Workload> create(const Point& point, const Machine& machine, std::uint64_t seed) {
  const Config config = config_of(point);
  const Layout layout = choose_layout(config, machine);
  return create_workload(config, layout, point.has("seed") ? point.number("seed") : seed);
}

}  // namespace

Family family() {
  return {
      .name = "Pattern",
      .summary = "Gathers and scatters by a repeated pattern of indices, as Spatter defines them.",
      .axes = axes(),
      .columns = {{"pattern_length", "indices", 1, Column::Format::integer},
                  {"reuse", "reuse", 1, Column::Format::brief}},
      .suite = suite,
      .resolve = resolve,
      .footprint = [](const Point& point) { return footprint_of(config_of(point)); },
      .create = create};
}

}  // namespace memstrata::pattern
