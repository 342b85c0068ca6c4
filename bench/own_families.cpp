// What only a program with families of its own uses.

#include <fmt/format.h>

#include <algorithm>

#include "bench/expect/baseline.hpp"
#include "bench/judge/limits.hpp"
#include "bench/program.hpp"
#include "bench/run/mode.hpp"
#include "core/base/console.hpp"
#include "core/base/units.hpp"
#include "core/family/files.hpp"

namespace memstrata {
namespace {

struct FileText {
  std::string text;
  std::string digest;
};

double counter_of(const Row& row, const char* name) {
  return row.counters.contains(name) ? row.counters.at(name) : 0;
}

// A case that is beyond the caches is judged by DRAM's bytes. Any other is judged by the bytes that
// it asks for, against the level that holds its data.
void add_limit(Row& row, const judge::Limits& limits) {
  const double dram_rate = counter_of(row, "dram_bytes_per_second");
  const double rate = dram_rate > 0 ? dram_rate : counter_of(row, "bytes_per_second");
  const auto footprint = static_cast<double>(row.source->plan.footprint.total());
  const std::string level = dram_rate > 0 ? "dram" : limits.level_holding(footprint);
  const judge::Reading limit = limits.rate_of(level);
  if (rate <= 0 || !limit) return;
  const double arithmetic = limits.arithmetic_fraction(counter_of(row, "flops_per_second"));
  row.counters["level_bytes_per_second"] = rate;
  row.counters["limit_bytes_per_second"] = *limit;
  row.counters["limit_fraction"] = std::max(rate / *limit, arithmetic);
  row.bottleneck = arithmetic > rate / *limit ? "arithmetic" : level;
  Json details = row.details.empty() ? Json::object() : Json::parse(row.details);
  details["limit_level"] = level;
  row.details = details.dump();
}

// Gives the user's cases their share of the limits that the same run measured. Returns their table.
std::string add_limits(Results& results) {
  const judge::Run run = as_saved(results.context, results);
  const judge::Limits limits = judge::measured_limits(run).front();
  std::vector<std::vector<std::string>> table = {
      {"case", "GB/s", "bound by", "limit", "% of limit"}};
  auto described = run.cases.begin();
  for (std::vector<Row>& rows : results.rows) {
    if (rows.empty() || described == run.cases.end()) continue;
    const judge::CaseResult& result = *described++;
    if (judge::measures_limit(result) || result.placed || result.gpu) continue;
    for (Row& row : rows) {
      if (row.statistic != "stddev" && !row.is_relative()) add_limit(row, limits);
      if (!row.stands_for_case() || row.bottleneck.empty()) continue;
      const bool computes = row.bottleneck == "arithmetic";
      table.push_back(
          {result.name, format_number(1e-9 * counter_of(row, "level_bytes_per_second")),
           judge::level_text(row.bottleneck),
           computes ? "" : format_number(1e-9 * counter_of(row, "limit_bytes_per_second")),
           format_number(100 * counter_of(row, "limit_fraction"))});
    }
  }
  if (table.size() == 1) return "";
  return "\nBeside the limits that this run measured\n" + fit_table(table, "lrlrr", 1);
}

class OwnFamiliesMode : public Mode {
 public:
  void conclude(const Measured& measured, Conclusion& conclusion) override {
    const auto may_measure_limit = [](const Case& planned) {
      return planned.family->name == "Bandwidth" || planned.family->name == "Stream";
    };
    if (std::ranges::any_of(measured.results.cases, may_measure_limit)) {
      conclusion.edit_results = add_limits;
    }
  }
};

}  // namespace

const std::string& read_file(Point& point, const Axis& axis, const Setup& setup) {
  const auto& file = setup.files.load<FileText>(point.word(axis), "", [](input::File& opened) {
    const std::string_view text = opened.whole_text(16 * gib, "the most that is read");
    input::Digest digest;
    digest.add_all(text);
    return FileText{std::string(text), digest.text()};
  });
  point.show_as(axis, file.name);
  return file.contents.text;
}

int run_program(int argc, char** argv, const std::vector<Family>& families) {
  const ChooseMode choose_mode = [](const Options&) -> std::unique_ptr<Mode> {
    return std::make_unique<OwnFamiliesMode>();
  };
  return run_program(argc, argv, families, choose_mode, false);
}

}  // namespace memstrata
