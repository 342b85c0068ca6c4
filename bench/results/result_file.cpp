#include "bench/results/result_file.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>

#include "core/base/errors.hpp"
#include "core/base/file.hpp"
#include "core/base/words.hpp"
#include "core/machine/host_memory.hpp"

namespace memstrata {
namespace {

// Real files have five levels. Copying a far deeper one could overflow the stack.
constexpr int deepest = 32;

// The parser's own callback could tell, but with it a list takes the square of its length.
bool nests_too_deep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= deepest; ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (!in_string && (letter == '[' || letter == '{')) ++depth;
    if (!in_string && (letter == ']' || letter == '}')) --depth;
  }
  return depth > deepest;
}

Json read_json(input::File& file) {
  // As a tree it takes some four times the memory of its text.
  const std::string_view text =
      file.whole_text(read_host_memory().available / 8, "the most that the free memory allows");
  if (nests_too_deep(text)) file.refuse(fmt::format("it nests beyond {} levels", deepest));
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (!input::keyword(text.substr(0, 256)).starts_with('{')) {
      file.refuse("it is no JSON; bench writes that with --benchmark_out=FILE and no other format");
    }
    file.refuse(input::last_line_of(text.substr(0, error.byte - 1)),
                error.byte > text.size()
                    ? "it is no JSON, since it ends too early; is it truncated?"
                    : "it is no JSON from here on");
  }
}

}  // namespace

std::string date_now() { return fmt::format("{:%FT%T}+00:00", fmt::gmtime(std::time(nullptr))); }

void read_result(const std::string& path, const std::function<void(const Json&)>& read) {
  try {
    const Json document = input::File(path, ".json").read_with(read_json);
    const Json& context = document.at("context");
    if (context.at("memstrata_format").get<int>() > format_version) {
      throw std::runtime_error("it has a newer format than this program knows");
    }
    if (context.contains("predicted") && context.at("predicted") == true) {
      throw std::runtime_error("it is a prediction, not a measurement");
    }
    read(document);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("cannot use {}", error.what()));
  } catch (const Json::exception&) {
    throw UsageError(
        fmt::format("{} is no JSON result of bench: a field is missing or of another type", path));
  } catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("cannot use {}: {}", path, error.what()));
  }
}

}  // namespace memstrata
