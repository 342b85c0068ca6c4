#include "bench/fleet/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "bench/judge/terminal.hpp"
#include "core/base/text.hpp"

namespace memstrata::fleet {
namespace {

constexpr std::string_view csv_head =
    "host,device,part,test,case,figure,value,expected,unit,change,date,since,message,settings,"
    "group";

constexpr std::size_t most_undecided_shown = 20;

std::string remarks_on(const Suspect& suspect, double last_report) {
  const Finding& shown = suspect.findings.front();
  std::vector<std::string> remarks;
  for (const Finding& finding : suspect.findings) {
    const bool is_told = &finding == &shown || finding.result == &no_case();
    if (is_told && !finding.message.empty()) remarks.push_back(finding.message);
  }
  if (shown.point != nullptr && shown.point->device != shown.device)
    remarks.emplace_back("in a copy to it");
  if (shown.test == Test::group) remarks.emplace_back("against its group");
  if (shown.test == Test::baseline) remarks.emplace_back("against the baseline");
  if (shown.time < last_report - day) remarks.push_back("measured on " + day_of(shown.time));
  const auto dated = std::ranges::find_if(
      suspect.findings, [](const Finding& finding) { return finding.since.has_value(); });
  if (dated != suspect.findings.end()) remarks.push_back(change_text(*dated));
  std::set<std::string_view> cases;
  for (const Finding& finding : suspect.findings) {
    if (&finding == &shown || finding.result != &no_case()) cases.insert(finding.result->name);
  }
  if (cases.size() > 1) remarks.push_back(judge::counted(cases.size() - 1, "more case"));
  remarks.insert(remarks.end(), suspect.settings.begin(), suspect.settings.end());
  return judge::joined(remarks, "; ");
}

// A table with only its head is left out.
std::string titled_table(std::string_view title, const std::vector<Cells>& rows,
                         const char* alignment) {
  return rows.size() < 2 ? ""
                         : fmt::format("\n{}\n{}", title, judge::terminal_table(rows, alignment));
}

Cells csv_row(const Suspect& suspect, const Finding& finding) {
  const judge::Metric& metric = finding.result->metric;
  const auto number = [](std::optional<double> value, double scale) {
    return value ? fmt::format("{}", *value * scale) : "";
  };
  using judge::csv_guarded;
  return {csv_guarded(suspect.device->host),
          csv_guarded(suspect.device->name),
          std::string(suspect.part.key),
          std::string(name_of(finding.test)),
          csv_guarded(finding.result->name),
          csv_guarded(metric.counter),
          number(finding.value, metric.scale),
          number(finding.expected, metric.scale),
          csv_guarded(metric.unit),
          number(finding.change(), 1),
          day_of(finding.time),
          finding.since ? day_of(*finding.since) : "",
          csv_guarded(finding.message),
          csv_guarded(judge::joined(suspect.settings, "; ")),
          csv_guarded(suspect.kind->describe())};
}

}  // namespace

std::string_view name_of(Test test) {
  constexpr std::array names{"failed",  "baseline", "group",      "step",      "drift",
                             "missing", "recorded", "fewer_gpus", "unfinished"};
  return names.at(static_cast<std::size_t>(test));
}

std::string_view name_of(Reason reason) {
  constexpr std::array names{"baseline",    "not_comparable", "disturbed",   "cut_short",
                             "lacking",     "not_judged",     "unconfirmed", "other_release",
                             "other_setup", "recorded"};
  return names.at(static_cast<std::size_t>(reason));
}

std::string summary_line(const Verdict& verdict) {
  std::string found = verdict.open_questions().empty() ? "No suspect" : "Cannot tell: no suspect";
  if (!verdict.suspects.empty()) found = judge::counted(verdict.suspect_hosts().size(), "suspect");
  const std::size_t hosts = verdict.fleet->last_reports.size();
  const std::size_t judged = verdict.judged_hosts.size();
  const std::size_t left_out = verdict.fleet->left_out.size();
  return fmt::format(
      "{} among {}, from {} up to {}{}.", found,
      judged == hosts ? judge::counted(hosts, "host")
                      : fmt::format("{} judged hosts of {}", judged, hosts),
      judge::counted(verdict.fleet->files, "file"),
      day_of(std::ranges::max_element(verdict.fleet->health, {}, &HealthRecord::time)->time),
      left_out == 0 ? "" : fmt::format("; {} left out", left_out));
}

std::string short_name(const std::string& device) {
  constexpr std::string_view whole = "GPU-01234567-0123-0123-0123-0123456789ab";
  constexpr std::size_t kept = whole.find('-', whole.find('-') + 1);
  const std::size_t start = device.find("GPU-");
  if (start == std::string::npos || device.size() < start + whole.size() ||
      device[start + kept] != '-') {
    return device;
  }
  return device.substr(0, start + kept) + device.substr(start + whole.size());
}

std::string change_text(const Finding& finding) {
  return (finding.test == Test::step ? "a step on " : "a drift since about ") +
         day_of(*finding.since);
}

Cells finding_cells(const Finding& finding) {
  const auto quantity = [&finding](std::optional<double> value) {
    return value ? judge::quantity_text(*value, finding.result->metric) : "";
  };
  const std::optional<double> change = finding.change();
  return {quantity(finding.value), quantity(finding.expected),
          change ? fmt::format("{:+.1f}%", 100 * *change) : "", finding.result->name};
}

std::vector<Cells> suspect_table(const Verdict& verdict) {
  std::vector<Cells> rows{
      {"host", "device", "likely part", "value", "expected", "change", "case", "notes"}};
  for (const Suspect& suspect : verdict.suspects) {
    const Device& device = *suspect.device;
    Cells& row = rows.emplace_back(finding_cells(suspect.findings.front()));
    row.insert(row.begin(), {device.host, short_name(device.name), std::string(suspect.part.text)});
    row.push_back(remarks_on(suspect, verdict.fleet->last_reports.at(device.host)));
  }
  return rows;
}

std::vector<Cells> undecided_table(const Verdict& verdict) {
  std::vector<Cells> rows{{"host", "device", "value", "expected", "change", "case", "notes"}};
  std::set<std::size_t> shown;
  for (const auto& [reason, finding, kind] : verdict.doubts) {
    if (reason != Reason::baseline || !shown.insert(finding.device).second) continue;
    const Device& device = verdict.device(finding.device);
    Cells& row = rows.emplace_back(finding_cells(finding));
    row.insert(row.begin(), {device.host, short_name(device.name)});
    row.push_back(finding.message);
  }
  return rows;
}

std::string to_text(const Verdict& verdict) {
  std::vector<Cells> silent{{"host", "device", "last report"}};
  for (const Silence& silence : verdict.silent) {
    silent.push_back({silence.host, short_name(silence.device), day_of(silence.since)});
  }
  std::vector<Cells> groups{{"devices", "kind"}};
  for (const JudgedGroup& group : verdict.groups) {
    groups.push_back({std::to_string(group.devices.size()), group.kind->describe()});
  }
  std::string text = summary_line(verdict) + '\n';
  text += titled_table("Suspects, the worst first", suspect_table(verdict), "lllrrrll");
  std::vector<Cells> undecided = undecided_table(verdict);
  const std::size_t devices = undecided.size() - 1;
  undecided.resize(1 + std::min(devices, most_undecided_shown));
  text += titled_table("Cannot tell against the baseline", undecided, "llrrrll");
  if (devices > most_undecided_shown)
    text += fmt::format("  and {} more, which --format=json has\n", devices - most_undecided_shown);
  text += titled_table("Stopped reporting", silent, "lll");
  text += titled_table("Groups", groups, "rl");
  for (const std::string& note : verdict.notes) text += fmt::format("\n{}\n", note);
  return judge::terminal_text(text);
}

std::string to_csv(const Verdict& verdict) {
  std::vector<Cells> rows{split(csv_head, ',')};
  for (const Suspect& suspect : verdict.suspects) {
    for (const Finding& finding : suspect.findings) rows.push_back(csv_row(suspect, finding));
  }
  for (const Silence& silence : verdict.silent) {
    rows.push_back({judge::csv_guarded(silence.host), judge::csv_guarded(silence.device), "",
                    "silent", "", "", "", "", "", "", day_of(silence.since), "", "", "", ""});
  }
  return judge::csv_text(rows);
}

bool is_text_csv_or_prometheus(std::string_view start) {
  const std::string_view line = start.substr(0, start.find('\n'));
  const auto has = [line](std::string_view words) { return line.find(words) != line.npos; };
  const bool is_summary = (has(" suspect among ") || has(" suspects among ")) && has(" up to ");
  return is_summary || has(csv_head) || line.starts_with("# HELP memstrata_fleet_");
}

}  // namespace memstrata::fleet
