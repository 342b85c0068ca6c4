#include <fmt/format.h>

#include <algorithm>

#include "bench/report/formats.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace memstrata {
namespace {

std::string ranking_table(const Json& ranking) {
  const Json& entries = ranking.at("entries");
  std::vector<std::vector<std::string>> rows = {
      {"", "", "time/pass", "range", "gain", "preparing", "passes to pay", ""}};
  for (const Json& entry : entries) {
    const int place = entry.at("place");
    const auto number = [&entry](const char* key) { return entry.at(key).get<double>(); };
    const auto shares_place = [place](const Json& other) { return other.at("place") == place; };
    const double range = (number("most_seconds") - number("least_seconds")) / number("seconds");
    rows.push_back(
        {fmt::format("{}{}",
                     std::count_if(entries.begin(), entries.end(), shares_place) > 1 ? "=" : "",
                     place),
         entry.at("choice"), format_seconds(number("seconds")), fmt::format("{:.0f}%", 100 * range),
         fmt::format("{:.2f}", number("gain")),
         number("prepare_seconds") > 0 ? format_seconds(number("prepare_seconds")) : "",
         entry.contains("passes_to_pay") ? fmt::format("{:.0f}", number("passes_to_pay")) : "",
         entry.at("disturbed") == true ? "disturbed by other work" : ""});
  }
  return fmt::format(
      "\nOne {} over one copy; the baseline is {}\n{}", ranking.at("subject").get<std::string>(),
      ranking.at("baseline").get<std::string>(), align_columns(rows, "rlrrrrrl", "  "));
}

}  // namespace

std::string advice_text(const Json& context) {
  const Json advice = context.value("advice", Json());
  if (!advice.is_object()) return "";
  std::string text;
  for (const Json& ranking : advice.at("rankings")) text += ranking_table(ranking);
  text += '\n';
  for (const Json& note : advice.at("notes")) text += printable(note.get<std::string>()) + '\n';
  return text + '\n' + advice.at("recommendation").get<std::string>() + '\n';
}

}  // namespace memstrata
