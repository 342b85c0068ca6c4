// Writes the JSON, and the description of the page.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bench/fleet/files.hpp"
#include "bench/fleet/formats.hpp"
#include "bench/judge/text.hpp"

namespace memstrata::fleet {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t most_cases_shown = 40;
constexpr std::size_t most_hosts_shown = 2000;
constexpr std::size_t most_runs_shown = 400;

// The name of a file need not be UTF-8.
std::string dumped(const Json& document, int indent) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json number_or_null(std::optional<double> value, double scale = 1) {
  return value ? Json(*value * scale) : Json();
}

Json finding_fields(const Finding& finding) {
  const judge::Metric& metric = finding.result->metric;
  return {{"test", name_of(finding.test)},
          {"cause", finding.cause ? Json(judge::name_of(*finding.cause)) : Json()},
          {"part", finding.part || finding.result != &no_case()
                       ? Json(judge::name_of(finding.part.value_or(finding.result->part)))
                       : Json()},
          {"case", finding.result->name},
          {"figure", metric.counter},
          {"value", number_or_null(finding.value, metric.scale)},
          {"expected", number_or_null(finding.expected, metric.scale)},
          {"unit", metric.unit},
          {"change", number_or_null(finding.change())},
          {"date", day_of(finding.time)},
          {"since", finding.since ? Json(day_of(*finding.since)) : Json()},
          {"message", finding.message}};
}

Json suspect_fields(const Suspect& suspect) {
  Json findings = Json::array();
  for (const Finding& finding : suspect.findings) findings.push_back(finding_fields(finding));
  return {{"host", suspect.device->host}, {"device", suspect.device->name},
          {"part", suspect.part.key},     {"group", suspect.kind->describe()},
          {"settings", suspect.settings}, {"findings", std::move(findings)}};
}

Json doubt_fields(const Doubt& doubt, const Device& device) {
  Json fields{{"host", device.host}, {"device", device.name}, {"reason", name_of(doubt.reason)}};
  if (doubt.about.result != nullptr) {
    fields.update(finding_fields(doubt.about));
    fields.erase("test");
    fields.erase("since");
  }
  fields["date"] = day_of(doubt.about.time);
  fields["message"] = doubt.about.message;
  return fields;
}

Json unit_fields(const judge::Metric& metric) {
  return {{"scale", metric.scale}, {"symbol", metric.unit}};
}

// Returns the runs of the case that is shown, or null if none has a value.
Json history_fields(const Suspect& suspect) {
  const Finding& shown = suspect.findings.front();
  if (shown.track == nullptr) return nullptr;
  std::vector<std::pair<double, double>> runs;
  for (const Track::Point& point : shown.track->history_of(*shown.point)) {
    if (!point.failed()) runs.emplace_back(point.time, point.value);
  }
  if (runs.empty()) return nullptr;
  if (runs.size() > most_runs_shown) runs.erase(runs.begin(), runs.end() - most_runs_shown);
  const auto dated = std::ranges::find_if(
      suspect.findings, [&](const Finding& finding) { return finding.since >= runs[0].first; });
  return {{"runs", runs},
          {"unit", unit_fields(shown.result->metric)},
          {"expected", number_or_null(shown.expected)},
          {"since", dated == suspect.findings.end() ? Json() : Json(*dated->since)}};
}

Json suspect_section(const Suspect& suspect) {
  std::vector<Cells> findings;
  for (const Finding& finding : suspect.findings) {
    const std::string test(finding.since ? change_text(finding) : name_of(finding.test));
    findings.emplace_back(finding_cells(finding)).push_back(test + " " + finding.message);
  }
  return {{"device", suspect.device->name},
          {"findings", findings},
          {"history", history_fields(suspect)}};
}

Json distribution_fields(const Standing& standing) {
  const Track& track = *standing.track;
  const judge::CaseResult& result = track.result();
  std::vector<double> values;
  values.reserve(standing.points.size());
  for (const Track::Point* point : standing.points) values.push_back(track.value_of(point->score));
  // A limit beyond a factor of 10 would squeeze the values into one bar.
  const bool shows_limit = standing.limit && *standing.limit < std::log(10);
  const bool by_axis = result.label.empty() && !result.axes.empty();
  return {
      {"case", result.name},
      {"heading", Cells{result.family, by_axis ? result.axes[0].text() : result.label}},
      {"unit", unit_fields(result.metric)},
      {"values", values},
      {"median", track.value_of(standing.middle)},
      {"limit", shows_limit ? Json(track.value_of(standing.middle - *standing.limit)) : Json()}};
}

// Returns the change from the median in percent, the name of a shade, and the value.
Cells host_cell(const Standing& standing, double score) {
  const Track& track = *standing.track;
  const double share = standing.limit ? (standing.middle - score) / *standing.limit : 0;
  const char* shade = share > 1 ? "beyond" : share > 0.6 ? "near" : share < -1 ? "above" : "";
  const double value = track.value_of(score);
  return {fmt::format("{:+.1f}", 100 * (value / track.value_of(standing.middle) - 1)), shade,
          judge::quantity_text(value, track.result().metric)};
}

// Where there are too many cases, those of the suspects and then those of the most devices stay.
std::vector<const Standing*> standings_shown(const JudgedGroup& group, const Verdict& verdict) {
  std::vector<const Standing*> shown;
  shown.reserve(group.standings.size());
  for (const Standing& standing : group.standings) shown.push_back(&standing);
  if (shown.size() <= most_cases_shown) return shown;
  std::set<const Track*> telling;
  for (const Suspect& suspect : verdict.suspects) {
    for (const Finding& finding : suspect.findings) telling.insert(finding.track);
  }
  std::ranges::stable_sort(shown, std::greater(), [&](const Standing* standing) {
    return std::pair(telling.contains(standing->track), standing->points.size());
  });
  shown.resize(most_cases_shown);
  return shown;
}

Json group_section(const JudgedGroup& group, const Verdict& verdict) {
  std::set<std::string> others = verdict.hosts_of(group);
  std::vector<std::string> hosts;
  for (const Suspect& suspect : verdict.suspects) {
    const std::string& host = suspect.device->host;
    if (suspect.kind == group.kind && others.erase(host) > 0) hosts.push_back(host);
  }
  const std::size_t accused = hosts.size();
  hosts.insert(hosts.end(), others.begin(), others.end());
  Json rows = Json::array();
  for (std::size_t h = 0; h < std::min(hosts.size(), most_hosts_shown); ++h) {
    rows.push_back({{"host", hosts[h]}, {"accused", h < accused}, {"cells", Json::array()}});
  }
  Json distributions = Json::array();
  for (const Standing* standing : standings_shown(group, verdict)) {
    distributions.push_back(distribution_fields(*standing));
    std::map<std::string_view, double> worst;
    for (const Track::Point* point : standing->points) {
      double& score =
          worst.try_emplace(verdict.device(point->device).host, point->score).first->second;
      score = std::min(score, point->score);
    }
    for (std::size_t h = 0; h < rows.size(); ++h) {
      const auto score = worst.find(hosts[h]);
      rows[h]["cells"].push_back(score == worst.end() ? Cells{"–", "", ""}
                                                      : host_cell(*standing, score->second));
    }
  }
  return {{"kind", group.kind->describe()},
          {"hosts", hosts.size()},
          {"cases", group.standings.size()},
          {"rows", std::move(rows)},
          {"distributions", std::move(distributions)}};
}

Json silent_fields(const Verdict& verdict) {
  Json silent = Json::array();
  for (const Silence& silence : verdict.silent) {
    silent.push_back({{"host", silence.host},
                      {"device", silence.device},
                      {"last_report", day_of(silence.since)}});
  }
  return silent;
}

}  // namespace

std::string to_json(const Verdict& verdict) {
  Json suspects = Json::array();
  for (const Suspect& suspect : verdict.suspects) suspects.push_back(suspect_fields(suspect));
  Json undecided = Json::array();
  for (const Doubt& doubt : verdict.doubts) {
    undecided.push_back(doubt_fields(doubt, verdict.device(doubt.about.device)));
  }
  Json not_judged = Json::array();
  for (const auto& [host, time] : verdict.fleet->last_reports) {
    if (!verdict.judged_hosts.contains(host)) not_judged.push_back(host);
  }
  Json groups = Json::array();
  for (const JudgedGroup& group : verdict.groups) {
    groups.push_back({{"group", group.kind->describe()}, {"hosts", verdict.hosts_of(group)}});
  }
  return dumped({{own_json_key, 1},
                 {"files", verdict.fleet->files},
                 {"hosts", verdict.fleet->last_reports.size()},
                 {"suspects", std::move(suspects)},
                 {"undecided", std::move(undecided)},
                 {"silent", silent_fields(verdict)},
                 {"not_judged", std::move(not_judged)},
                 {"groups", std::move(groups)},
                 {"notes", verdict.notes},
                 {"left_out", verdict.fleet->left_out}},
                2);
}

std::string describe_page(const Verdict& verdict) {
  Json suspects = Json::array();
  for (const Suspect& suspect : verdict.suspects) suspects.push_back(suspect_section(suspect));
  Json groups = Json::array();
  for (const JudgedGroup& group : verdict.groups) groups.push_back(group_section(group, verdict));
  return dumped({{"summary", summary_line(verdict)},
                 {"notes", verdict.notes},
                 {"suspect_table", suspect_table(verdict)},
                 {"undecided_table", undecided_table(verdict)},
                 {"suspects", std::move(suspects)},
                 {"silent", silent_fields(verdict)},
                 {"left_out", verdict.fleet->left_out},
                 {"groups", std::move(groups)}},
                -1);
}

}  // namespace memstrata::fleet
