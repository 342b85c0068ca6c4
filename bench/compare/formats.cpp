#include "bench/compare/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <unordered_map>

#include "bench/judge/terminal.hpp"
#include "core/base/text.hpp"

namespace memstrata::compare {
namespace {

using judge::joined;

constexpr std::string_view csv_head =
    "baseline,run,name,label,figure,baseline_value,value,ratio,low,high,verdict,notes,name_in_run";

using Escape = std::string (*)(std::string_view);

std::string escaped_row(std::vector<std::string> cells, Escape escape, std::string_view separator) {
  for (std::string& cell : cells) cell = escape(cell);
  return joined(cells, separator);
}

std::string rendered_blocks(const Comparison& comparison, bool every_case,
                            std::string (*render)(const Block&)) {
  std::vector<std::string> parts;
  for (const Block& block : report_blocks(comparison, every_case)) parts.push_back(render(block));
  return joined(parts, "\n");
}

std::string to_text(const std::vector<Comparison>& comparisons, bool every_case) {
  std::string text;
  for (const Comparison& comparison : comparisons) {
    text += (text.empty() ? "" : "\n\n") + rendered_blocks(comparison, every_case, text_block);
  }
  return text;
}

std::string markdown_escaped(std::string_view text) {
  const auto is_in_word = [text](std::size_t at) {
    const auto letter = static_cast<unsigned char>(at < text.size() ? text[at] : ' ');
    return std::isalnum(letter) != 0;
  };
  std::string escaped = text.starts_with("- ") || text.starts_with("+ ") ? "\\" : "";
  for (std::size_t at = 0; at < text.size(); ++at) {
    // An underscore within a word is no emphasis, and most names have one.
    const bool emphasizes =
        text[at] == '_' && !(at > 0 && is_in_word(at - 1) && is_in_word(at + 1));
    if (emphasizes || std::string_view("\\`*[]<>|&~#$@").find(text[at]) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += text[at];
  }
  return escaped;
}

std::string markdown_block(const Block& block) {
  std::string text = markdown_escaped(block.line) + (block.rows.empty() ? "\n" : "\n\n");
  for (const std::vector<std::string>& row : block.rows) {
    text += fmt::format("| {} |\n", escaped_row(row, markdown_escaped, " | "));
    if (&row != block.rows.data()) continue;
    for (const char side : block.alignment) text += side == 'r' ? "|---:" : "|---";
    text += "|\n";
  }
  return text;
}

std::string to_markdown(const std::vector<Comparison>& comparisons, bool every_case) {
  std::string text;
  for (const Comparison& comparison : comparisons) {
    text +=
        (text.empty() ? "## " : "\n## ") + rendered_blocks(comparison, every_case, markdown_block);
  }
  return text;
}

// The result needs no package.
std::string latex_escaped(std::string_view text) {
  static const std::map<char, std::string_view> commands = {
      {'\\', R"(\textbackslash{})"},
      {'^', R"(\textasciicircum{})"},
      {'~', R"(\textasciitilde{})"},
      // The default font has other signs in these places.
      {'<', R"(\textless{})"},
      {'>', R"(\textgreater{})"},
      {'|', R"(\textbar{})"},
      {'"', R"(\texttt{\char34})"},
      {'\'', R"(\textquotesingle{})"},
      {'`', R"(\textasciigrave{})"},
      // The line break that ends the row before would take these as its own.
      {'[', "{[}"},
      {'*', "{*}"}};
  std::string escaped;
  for (const char letter : text) {
    if (letter == '-' && escaped.ends_with('-')) escaped += "{}";  // Two would become a dash.
    if (std::string_view("#$%&_{}").find(letter) != std::string_view::npos) escaped += '\\';
    const auto command = commands.find(letter);
    escaped += command == commands.end() ? std::string_view(&letter, 1) : command->second;
  }
  return escaped;
}

// The reader of a paper has no manual at hand, so the flags that the notes name are explained.
std::string latex_notes(const std::vector<std::string>& notes) {
  std::string text = "\\par\\smallskip{\\footnotesize\\raggedright\\noindent\n";
  for (std::size_t place = 0; place < notes.size(); ++place) {
    text += fmt::format("$^{{{}}}$\\,{}.\n", place + 1, latex_escaped(notes[place]));
  }
  const std::string all_notes = joined(notes, "; ") + ';';
  for (const auto& [flag, note, meaning] : judge::known_flags) {
    if (all_notes.find(fmt::format(": {};", flag)) == std::string::npos) continue;
    text += fmt::format("\\textit{{{}}}: {}.\n", latex_escaped(flag), latex_escaped(meaning));
  }
  return text + "\\par}\n";
}

// A column of notes would be too wide for a page, so they go under the table.
std::string latex_block(const Block& block) {
  std::string text = fmt::format("% {}\n\\begin{{tabular}}{{{}}}\n\\hline\n", block.line,
                                 block.alignment.substr(0, block.alignment.size() - 1));
  std::vector<std::string> notes;
  std::unordered_map<std::string, std::size_t> marks;
  for (const std::vector<std::string>& row : block.rows) {
    const bool is_head = &row == block.rows.data();
    text += latex_escaped(row.front());
    if (!is_head && !row.back().empty()) {
      const auto [mark, is_new] = marks.emplace(row.back(), notes.size() + 1);
      if (is_new) notes.push_back(row.back());
      text += fmt::format("$^{{{}}}$", mark->second);
    }
    text += fmt::format(" & {} \\\\\n",
                        escaped_row({row.begin() + 1, row.end() - 1}, latex_escaped, " & "));
    if (is_head) text += "\\hline\n";
  }
  return text + "\\hline\n\\end{tabular}\n" + (notes.empty() ? "" : latex_notes(notes));
}

std::string to_latex(const std::vector<Comparison>& comparisons, bool every_case) {
  std::string text;
  for (const Comparison& comparison : comparisons) {
    text += (text.empty() ? "" : "\n") + latex_block(paper_block(comparison, every_case));
  }
  return text;
}

std::string csv_number(std::optional<double> number) {
  return number ? fmt::format("{}", *number) : "";
}

std::string csv_median(const std::optional<judge::Sample>& sample) {
  return sample ? csv_number(sample->median) : "";
}

std::string to_csv(const std::vector<Comparison>& comparisons, bool /*every_case*/) {
  judge::TextRows rows = {split(csv_head, ',')};
  for (const Comparison& comparison : comparisons) {
    const judge::Run& baseline = comparison.baseline;
    const judge::Run& run = comparison.run;
    for (const Pair& pair : comparison.pairs) {
      const auto& [change, ratio, interval] = pair.judgement;
      rows.push_back(
          {baseline.name, run.name, pair.before->name, pair.label(), pair.before->metric.counter,
           csv_median(pair.sample_before()), csv_median(pair.sample_after()), csv_number(ratio),
           interval ? csv_number(interval->low) : "", interval ? csv_number(interval->high) : "",
           pair.verdict(), comparison.notes(pair), pair.after->name});
    }
    for (const judge::CaseResult* result : comparison.only_in_baseline) {
      rows.push_back({baseline.name, run.name, result->name, result->label, result->metric.counter,
                      csv_median(result->sample), "", "", "", "", "only in baseline",
                      joined(baseline.notes(*result), "; "), ""});
    }
    for (const judge::CaseResult* result : comparison.only_in_run) {
      rows.push_back({baseline.name, run.name, result->name, result->label, result->metric.counter,
                      "", csv_median(result->sample), "", "", "", "only in run",
                      joined(run.notes(*result), "; "), result->name});
    }
  }
  // No number is negative, so this changes only text.
  for (std::vector<std::string>& row : rows)
    std::ranges::transform(row, row.begin(), judge::csv_guarded);
  return judge::csv_text(rows);
}

bool is_comparison(std::string_view start) {
  if (start.starts_with("baseline,run,name,label,figure,") ||
      start.starts_with("% The ratio is ")) {
    return true;
  }
  // A long title is wrapped, and an empty line ends it.
  std::string title;
  for (const std::string& line : split(start.substr(0, start.find("\n\n")), '\n')) {
    if (!title.empty() && !line.starts_with("  ")) break;
    title += title.empty() ? line : line.substr(1);
  }
  return title.find(") against ") != std::string_view::npos &&
         title.find(" backend") != std::string_view::npos;
}

}  // namespace

const std::array<Format, 4> formats = {{{"text", ".txt", to_text},
                                        {"markdown", ".md", to_markdown},
                                        {"csv", ".csv", to_csv, true},
                                        {"latex", ".tex", to_latex}}};

std::string text_block(const Block& block) {
  return judge::terminal_text(block.line) + '\n' +
         judge::terminal_table(block.rows, block.alignment);
}

FileKind comparison_kind() { return {"a comparison that bench-compare wrote", is_comparison}; }

}  // namespace memstrata::compare
