// Chooses the hosts to drain, and writes their list without losing a file that only looks like one.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "bench/fleet/formats.hpp"
#include "bench/judge/text.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata::fleet {
namespace {

// A wrong baseline or tolerance must not take a cluster out of service.
constexpr std::size_t most_drained_percent = 10;
constexpr std::size_t hosts_always_drained = 5;

// A shell or scontrol would read any other name as several words, a range or every node.
bool is_plain_host(std::string_view host) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '-';
  };
  return host.find_first_not_of(".-") == 0 && std::ranges::all_of(host, is_plain) &&
         lower_case(host) != "all";
}

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace

DrainList drain_list(const Verdict& verdict) {
  std::set<std::string> broken;
  for (const Suspect& suspect : verdict.suspects) {
    if (suspect.findings.front().is_hard_fault()) broken.insert(suspect.device->host);
  }
  const std::size_t most = std::max(
      hosts_always_drained, verdict.fleet->last_reports.size() * most_drained_percent / 100);
  DrainList list;
  std::size_t slow = 0;
  std::vector<std::string> spared;
  for (const std::string& host : verdict.suspect_hosts()) {
    if (!is_plain_host(host)) {
      list.notes.push_back(
          fmt::format("the suspect {} is not listed, since a command could misread that name",
                      quoted_input(host)));
    } else if (broken.contains(host) || ++slow <= most) {
      list.hosts.push_back(host);
    } else {
      spared.push_back(host);
    }
  }
  if (spared.empty()) return list;
  list.notes.push_back(
      fmt::format("the list holds at most {} hosts without a hard fault ({}% of the fleet, or {}), "
                  "and leaves out {}: {}",
                  most, most_drained_percent, hosts_always_drained,
                  judge::counted(spared.size(), "suspect"), judge::joined(spared, ",")));
  return list;
}

std::string to_hosts(const Verdict& verdict) {
  const std::vector<std::string> hosts = drain_list(verdict).hosts;
  return hosts.empty() ? "" : judge::joined(hosts, ",") + '\n';
}

bool is_host_list(std::string_view start) {
  const bool is_whole = start.size() < FileKind::start_bytes;
  if (is_whole && !start.ends_with('\n')) return false;
  start.remove_suffix(start.ends_with('\n') || start.ends_with(',') ? 1 : 0);
  return std::ranges::all_of(split(start, ','), is_plain_host);
}

std::filesystem::path write_host_list(const Verdict& verdict, const std::filesystem::path& path,
                                      OutputFile& output) {
  const std::string list = to_hosts(verdict);
  if (!output.is_replaceable()) {
    output.write(list);
    return {};
  }
  const std::filesystem::path copy =
      path.parent_path() / ('.' + path.filename().string() + ".bench-fleet");
  const OutputFile copy_output(copy);
  const std::string earlier = contents_of(path);
  if (earlier == list || earlier == contents_of(copy) ||
      !is_host_list(earlier.substr(0, FileKind::start_bytes))) {
    output.write(list);
  } else {
    const std::vector<std::string> names = split(earlier.substr(0, earlier.find('\n')), ',');
    const auto is_known = [&](const std::string& name) {
      return verdict.fleet->last_reports.contains(name);
    };
    if (std::ranges::none_of(names, is_known)) {
      throw UsageError(fmt::format(
          "will not replace {}, which names no host of these results; choose another name",
          path.string()));
    }
    output.write_draft(list);
  }
  copy_output.write(list);
  return output.earlier();
}

}  // namespace memstrata::fleet
