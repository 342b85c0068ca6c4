#include "kernels/pattern/spatter_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/base/digest.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "core/base/words.hpp"
#include "kernels/pattern/config.hpp"

namespace memstrata::pattern {
namespace {

using Json = nlohmann::json;

// Describes a JSON value for a message.
std::string describe(const Json& value) {
  if (value.is_structured()) return fmt::format("an {}", value.type_name());
  return value.is_string() ? quoted_input(value.get_ref<const std::string&>()) : value.dump();
}

// Returns a whole number in any spelling, such as 100, 1e2 or "100".
std::optional<std::int64_t> whole_number_of(const Json& value) {
  if (value.is_string()) return input::whole_number(value.get_ref<const std::string&>());
  if (value.is_number_float()) return input::whole_number(value.get<double>());
  if (!value.is_number() ||
      (value.is_number_unsigned() && value.get<std::uint64_t>() > input::max_whole_number))
    return {};
  return value.get<std::int64_t>();
}

// The elements of one array. They are kept out of the JSON tree, which would take four times the
// memory.
struct IndexArray {
  void add(const Json& element) {
    if (const auto index = whole_number_of(element)) {
      indices.push_back(*index);
    } else if (first_invalid.empty()) {
      first_invalid = describe(element);
    }
  }

  std::vector<std::int64_t> indices;
  std::string first_invalid;
};
using ArraysByKey = std::map<std::string_view, IndexArray>;

struct ParsedFile {
  Json objects;                     // The arrays in these objects are empty.
  std::vector<ArraysByKey> arrays;  // These are the arrays of each object.
};

// This function and the next two throw UsageError with the cause alone.
const Axis& key_named(const std::string& text) {
  const auto* const found = std::ranges::find(key::all, input::keyword(text), &Axis::name);
  if (found != key::all.end()) return *found;
  throw UsageError(fmt::format("unknown key {}. There are {}", quoted_input(text),
                               fmt::join(names_of(key::all), ", ")));
}

Indices indices_of(const Json& value, IndexArray array) {
  if (value.is_string()) return parse_indices(value.get_ref<const std::string&>());
  if (!value.is_array()) throw UsageError("it takes an array or a string, not " + describe(value));
  if (!array.first_invalid.empty())
    throw UsageError("an index is a whole number from 0 to 2^53, not " + array.first_invalid);
  return list_of(std::move(array.indices));
}

Value value_of(const Axis& axis, const Json& value) {
  if (axis.takes_numbers()) {
    const auto number = whole_number_of(value);
    if (number && axis.allows(*number)) return *number;
  } else if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    if (axis.takes_text()) return text;
    if (axis.words.contains(input::keyword(text))) return input::keyword(text);
  }
  throw UsageError(fmt::format("it takes {}{}, not {}",
                               axis.takes_numbers() ? "a whole number, " : "", axis.range_text(),
                               describe(value)));
}

[[noreturn]] void refuse_syntax(const input::File& file, std::string_view text,
                                const Json::parse_error& error) {
  const std::int64_t line = input::last_line_of(text.substr(0, error.byte - 1));
  if (error.byte > text.size()) file.refuse(line, "the file ends too early; is it truncated?");
  // The library's message starts with a code and a place of its own, and can end with a long token.
  std::string cause = error.what();
  cause.erase(0, cause.find(" - ") + 3);
  const std::size_t shown = std::min<std::size_t>(error.byte, 30);
  file.refuse(line, fmt::format("invalid JSON near {}: {}",
                                quoted_input(text.substr(error.byte - shown, shown)),
                                cause.substr(0, cause.find("; last read"))));
}

// The parser stops as soon as the file breaks a limit, so that the tree
// stays small. It also looks for repeated keys, which the tree would hide.
ParsedFile parse_within_limits(const input::File& file, std::string_view text) {
  using Event = Json::parse_event_t;
  std::int64_t entry = -1;
  std::int64_t indices = 0;
  std::set<std::string_view> keys;
  std::vector<ArraysByKey> arrays;
  IndexArray* array = nullptr;
  const auto guard = [&](int depth, Event event, const Json& parsed) {
    if (event == Event::object_end || event == Event::array_end) return true;
    if (depth == 0 && event != Event::array_start)
      throw UsageError("expected a JSON array of objects");
    if (depth == 1) {
      keys.clear();
      arrays.emplace_back();
      if (++entry == max_entries)
        throw UsageError(fmt::format("a file has at most {} entries", max_entries));
      if (event != Event::object_start) throw UsageError("expected an object");
    } else if (event == Event::key) {
      const std::string_view name = key_named(parsed.get_ref<const std::string&>()).name;
      if (!keys.insert(name).second)
        throw UsageError(fmt::format("key '{}': it is given twice", name));
      array = &arrays.back()[name];
    } else if (event == Event::object_start || (depth > 2 && event == Event::array_start)) {
      throw UsageError("nothing but a pattern's array of indices may be nested in an entry");
    } else if (depth > 2) {
      if (++indices > max_file_indices)
        throw UsageError(
            fmt::format("the file's arrays have more than {} indices", max_file_indices));
      if (indices % 2'000'000 == 0)
        file.report_progress(fmt::format("parsing, {} million indices", indices / 1'000'000));
      array->add(parsed);
      return false;
    }
    return true;
  };
  const auto place = [&entry] { return entry < 0 ? "" : fmt::format("entry {}: ", entry); };
  // The parser would take a zero byte for the end of the file.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    file.refuse(input::last_line_of(text.substr(0, zero)), "a zero byte: the file is not text");
  }
  try {
    Json objects = Json::parse(text.begin(), text.end(), guard, /*allow_exceptions=*/true,
                               /*ignore_comments=*/true);
    return {std::move(objects), std::move(arrays)};
  } catch (const UsageError& error) {
    file.refuse(place() + error.what());
  } catch (const Json::parse_error& error) {
    refuse_syntax(file, text, error);
  } catch (const Json::out_of_range&) {
    file.refuse(place() + "a number is out of range");
  }
}

// Adds the entry's indices, generated ones included, to `file_indices`. Throws UsageError with the
// key and the cause.
Entry entry_of(const Json& object, ArraysByKey& arrays, std::int64_t& file_indices) {
  Entry entry;
  for (const auto& member : object.items()) {
    const Axis& axis = key_named(member.key());
    try {
      if (!is_pattern(axis)) {
        entry.set(axis, value_of(axis, member.value()));
        continue;
      }
      entry.patterns[axis.name] =
          std::make_shared<const Indices>(indices_of(member.value(), std::move(arrays[axis.name])));
      file_indices += std::ssize(entry.patterns[axis.name]->values);
      if (file_indices > max_file_indices) {
        throw UsageError(
            fmt::format("the file's patterns have more than {} indices", max_file_indices));
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("key '{}': {}", axis.name, error.what()));
    }
  }
  return entry;
}

void add_to_digest(const Entry& entry, input::Digest& digest) {
  for (const Axis& axis : key::all) {
    const auto pattern = entry.patterns.find(axis.name);
    if (pattern != entry.patterns.end()) {
      digest.add_all(pattern->second->digest);
      digest.add(pattern->second->delta.value_or(-1));
    } else if (axis.kind != Axis::Kind::label) {
      const Point& source = entry.values.has(axis) ? entry.values : default_values;
      digest.add_all(source.has(axis) ? to_text(source.at(axis)) : "");
    }
  }
}

}  // namespace

SpatterFile read_spatter_file(input::File& file, std::int64_t memory) {
  // In a string, two characters can become a word of 16 bytes and an index of 8. In an array they
  // become an index of 8 bytes, or of 24 while its vector grows.
  constexpr std::int64_t memory_per_byte = 16;
  const std::int64_t limit = std::min(2 * gib, memory / memory_per_byte);
  const std::string_view text = file.whole_text(
      limit, limit == 2 * gib ? "the most that is read" : "the most that the free memory allows");
  auto [objects, arrays] = parse_within_limits(file, text);
  if (objects.empty()) file.refuse("the array has no entries");
  const auto entries = static_cast<std::int64_t>(objects.size());
  SpatterFile result;
  std::int64_t file_indices = 0;
  input::Digest digest;
  for (std::int64_t e = 0; e < entries; ++e) {
    try {
      result.entries.push_back(entry_of(objects[e], arrays[e], file_indices));
      configure(result.entries[e], entries);
    } catch (const UsageError& error) {
      file.refuse(fmt::format("entry {}: {}", e, error.what()));
    }
    add_to_digest(result.entries[e], digest);
  }
  result.digest = digest.text();
  return result;
}

}  // namespace memstrata::pattern
