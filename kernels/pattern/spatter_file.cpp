#include "kernels/pattern/spatter_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "core/base/digest.hpp"
#include "core/base/errors.hpp"
#include "core/base/words.hpp"
#include "kernels/pattern/config.hpp"

namespace memstrata::pattern {
namespace {

using Json = nlohmann::json;

// Takes the parser's events, so that no tree is built and nesting ends where the format does.
class Reader final : public Json::json_sax_t {
 public:
  Reader(const input::File& file, std::string_view text) : file_(file), text_(text) {}

  std::vector<Entry> read() {
    Json::sax_parse(text_.begin(), text_.end(), this, Json::input_format_t::json,
                    /*strict=*/true, /*ignore_comments=*/true);
    // The parser takes a zero byte for the end.
    if (const std::size_t zero = text_.find('\0'); zero != std::string_view::npos) {
      file_.refuse(input::last_line_of(text_.substr(0, zero)), "a zero byte: the file is not text");
    }
    if (entries_.empty()) file_.refuse("the array has no entries");
    return std::move(entries_);
  }

  bool null() override { unexpected("null"); }
  bool boolean(bool value) override { unexpected(value ? "true" : "false"); }
  bool binary(binary_t& /*value*/) override { unexpected("binary data"); }
  bool number_integer(number_integer_t value) override { return number(value); }

  bool number_unsigned(number_unsigned_t value) override {
    if (value > input::max_whole_number) unexpected(std::to_string(value));
    return number(static_cast<std::int64_t>(value));
  }

  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return spelled_number(text);
  }

  bool string(string_t& text) override {
    if (place_ == Place::indices || (place_ == Place::entry && key_->takes_numbers())) {
      return spelled_number(text);
    }
    if (place_ != Place::entry) unexpected(input::excerpt(text));
    if (is_pattern(*key_)) return pattern([&text] { return parse_indices(text); });
    if (!key_->takes_text()) {
      text = input::keyword(text);
      if (!key_->words.contains(text)) unexpected(input::excerpt(text));
    }
    entries_.back().set(*key_, text);
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (place_ == Place::outside) return enter(Place::entries);
    if (place_ != Place::entry || !is_pattern(*key_)) unexpected("an array");
    return enter(Place::indices);
  }

  bool end_array() override {
    if (place_ == Place::entries) return enter(Place::outside);
    enter(Place::entry);
    return pattern([this] { return list_of(std::exchange(list_, {})); });
  }

  bool start_object(std::size_t /*size*/) override {
    if (place_ != Place::entries) unexpected("an object");
    if (entries_.size() == max_entries)
      file_.refuse(fmt::format("more than {} entries", max_entries));
    entries_.emplace_back();
    return enter(Place::entry);
  }

  bool end_object() override { return enter(Place::entries); }

  bool key(string_t& text) override {
    const std::string name = input::keyword(text);
    const auto* const found = std::ranges::find(key::all, name, &Axis::name);
    if (found == key::all.end()) {
      file_.refuse(fmt::format("entry {}: unknown key {}. There are {}", entries_.size() - 1,
                               input::excerpt(text), fmt::join(names_of(key::all), ", ")));
    }
    key_ = &*found;
    const Entry& entry = entries_.back();
    if (entry.values.has(*key_) || entry.patterns.contains(name)) refuse_key("it is given twice");
    return true;
  }

  bool parse_error(std::size_t position, const std::string& token,
                   const Json::exception& error) override {
    const std::int64_t line = input::last_line_of(text_.substr(0, position - 1));
    if (position > text_.size()) file_.refuse(line, "the file ends too early; is it truncated?");
    // The library's text starts with a code and a place of its own, and ends with all of the token.
    std::string cause = error.what();
    const std::size_t dash = cause.find(" - ");
    cause = dash == std::string::npos ? "a number is out of range" : cause.substr(dash + 3);
    file_.refuse(line, fmt::format("invalid JSON near {}: {}",
                                   input::excerpt(token.substr(
                                       token.size() - std::min<std::size_t>(token.size(), 30))),
                                   cause.substr(0, cause.find("; last read"))));
  }

 private:
  enum class Place { outside, entries, entry, indices };

  bool enter(Place place) {
    place_ = place;
    return true;
  }

  [[noreturn]] void refuse_key(const std::string& cause) const {
    file_.refuse(fmt::format("entry {}: key '{}': {}", entries_.size() - 1, key_->name, cause));
  }

  [[noreturn]] void unexpected(const std::string& found) const {
    if (place_ == Place::outside) file_.refuse("expected a JSON array of objects, found " + found);
    if (place_ == Place::entries) {
      file_.refuse(fmt::format("entry {}: expected an object, found {}", entries_.size(), found));
    }
    if (place_ == Place::indices)
      refuse_key("an index is a whole number from 0 to 2^53, not " + found);
    refuse_key(fmt::format("it takes {}{}, not {}", key_->takes_numbers() ? "a whole number, " : "",
                           is_pattern(*key_) ? "an array or a string" : key_->range_text(), found));
  }

  void count_indices(std::size_t more) const {
    if (indices_ + more > max_file_indices) {
      refuse_key(fmt::format("the file's patterns have more than {} indices", max_file_indices));
    }
  }

  bool number(std::int64_t value) {
    if (place_ == Place::indices) {
      list_.push_back(value);
      if (list_.size() % (1U << 21) != 0) return true;
      count_indices(list_.size());
      file_.report_progress(
          fmt::format("parsing, {} million indices", (indices_ + list_.size()) / 1'000'000));
    } else if (place_ == Place::entry && key_->takes_numbers() && key_->allows(value)) {
      entries_.back().set(*key_, value);
    } else {
      unexpected(std::to_string(value));
    }
    return true;
  }

  bool spelled_number(const std::string& text) {
    const auto whole = input::whole_number(text);
    if (!whole) unexpected(input::excerpt(text));
    return number(*whole);
  }

  template <class Make>
  bool pattern(const Make& make) {
    auto& indices = entries_.back().patterns[key_->name];
    try {
      indices = std::make_shared<const Indices>(make());
    } catch (const UsageError& error) {
      refuse_key(error.what());
    }
    count_indices(indices->values.size());
    indices_ += indices->values.size();
    return true;
  }

  const input::File& file_;
  std::string_view text_;
  Place place_ = Place::outside;
  std::vector<Entry> entries_;
  const Axis* key_ = nullptr;
  std::vector<std::int64_t> list_;
  std::size_t indices_ = 0;
};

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
  // Two characters can be an index of 8 bytes, in a vector that grows or as a word of a string.
  constexpr std::int64_t memory_per_byte = 16;
  const std::int64_t limit = std::min(2 * gib, memory / memory_per_byte);
  const std::string_view text = file.whole_text(
      limit, limit == 2 * gib ? "the most that is read" : "the most that the free memory allows");
  SpatterFile result{.entries = Reader(file, text).read()};
  const auto entries = static_cast<std::int64_t>(result.entries.size());
  input::Digest digest;
  for (std::int64_t e = 0; e < entries; ++e) {
    try {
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
