#include "math/find/markup.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "math/letters.h"
#include "math/read/vocabulary.h"

namespace rollmark::math {
namespace {

constexpr std::size_t longest_tag = 100;

/// The length of the tag at the start of the text, or 0.
std::size_t tag_size(std::string_view text) {
  const std::size_t end = text.substr(0, longest_tag).find('>');
  if (end == npos) return 0;
  std::string_view name = text.substr(1, end - 1);
  const bool is_special = name.starts_with('|') || name.starts_with("｜");
  const bool closes = consume(name, "/");
  const bool is_name =
      !name.empty() && std::ranges::all_of(name, [](char c) { return is_letter(c) || c == '_'; });
  return is_special || (is_name && (closes || name.size() > 1 || is_listed(name, "b i u")))
             ? end + 1
             : 0;
}

/// What stands in the place of a tag.
std::string_view meaning_of_tag(std::string_view tag) {
  consume(tag, "<");
  consume(tag, "/");
  const std::string_view name = leading(tag, is_letter);
  if (is_listed(name, "b strong")) return "**";
  return is_listed(name, "i u em code span math") ? " " : ".\n";
}

/// The length of what starts the text and says nothing, such as a calculator's note. Else 0.
std::size_t noise_size(std::string_view text) {
  if (text.starts_with("```")) return 3 + leading(text.substr(3), is_lower).size();
  if (!text.starts_with("<<") && !text.starts_with("~~")) return 0;
  const std::size_t end = text.substr(0, longest_tag).find(text[0] == '<' ? ">>" : "~~", 2);
  return end == npos ? 0 : end + 2;
}

/// "| Total | 45 |" reads "Total: 45." A row that is not marked as the result asserts nothing.
std::string table_row(std::string_view line) {
  line = line.substr(1, line.rfind('|') - 1);
  if (line.find_first_not_of("|-: ") == npos) return "";
  const auto has = [lower = lowered(line)](const char* mark) { return lower.find(mark) != npos; };
  if (std::ranges::none_of(std::array{"total", "sum", "answer", "result", "final", "**"}, has))
    return "What next? ";
  return replaced(replaced(line, " |", "|"), "|", ": ") + ". ";
}

std::string without_tables(std::string_view text) {
  if (text.find('|') == npos) return std::string(text);
  std::string out;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view bare = trimmed(line);
    const bool is_row = bare.size() > 4 && bare.starts_with('|') && bare.ends_with('|') &&
                        (bare[1] == ' ' || bare.find("--") != npos);
    out += is_row ? table_row(bare) : line;
    out += '\n';
  }
  out.pop_back();
  return out;
}

std::string with_plain_delimiters(std::string text) {
  for (const char* environment : {"equation", "equation*", "align", "align*", "displaymath"}) {
    text = replaced(text, fmt::format("\\begin{{{}}}", environment), "\\[");
    text = replaced(text, fmt::format("\\end{{{}}}", environment), "\\]");
  }
  return text;
}

}  // namespace

std::string without_abbreviation_points(std::string text) {
  for (auto at = text.find('.'); at != npos; at = text.find('.', at + 1)) {
    const std::string_view before = std::string_view(text).substr(0, at);
    const auto ends_it = [before](const char* word) { return before.ends_with(word); };
    if (std::ranges::none_of(std::array{" vs", "i.e", "e.g", "E.g", "approx"}, ends_it)) continue;
    text[at] = ' ';
  }
  return text;
}

std::string without_markup(std::string_view marked) {
  constexpr std::string_view step_tag = "ки";
  std::string plain =
      replaced(without_abbreviation_points(without_tables(marked)), " and a half", " 1/2");
  plain = replaced(plain, " and/or ", " or ");
  if (plain.find("\\begin") != npos) plain = with_plain_delimiters(std::move(plain));
  std::string out;
  for (std::string_view text = plain; !text.empty();) {
    const std::string_view run =
        leading(text, [](char c) { return is_ascii(c) && c != '<' && c != '`' && c != '~'; });
    out += run;
    text.remove_prefix(run.size());
    if (text.empty()) break;
    const std::size_t tag = text[0] == '<' ? tag_size(text) : 0;
    const bool starts_word = out.empty() || is_ascii(out.back());
    if (const std::size_t noise = noise_size(text); noise != 0) {
      text.remove_prefix(noise);
    } else if (tag != 0) {
      out += meaning_of_tag(text);
      text.remove_prefix(tag);
    } else if (starts_word && is_ascii(char_at(text, step_tag.size())) && consume(text, step_tag)) {
      out += ".\n";
    } else {
      out += text[0];
      text.remove_prefix(1);
    }
  }
  return out;
}

std::string without_text_commands(std::string_view text) {
  std::string out;
  std::string closers;
  while (!text.empty()) {
    const std::string_view run =
        leading(text, [](char c) { return c != '\\' && c != '{' && c != '}'; });
    out += run;
    text.remove_prefix(run.size());
    if (text.empty()) break;
    const std::string_view name = text[0] == '\\' ? leading(text.substr(1), is_letter) : "";
    if (is_text_command(name) && char_at(text, name.size() + 1) == '{') {
      text.remove_prefix(name.size() + 2);
      closers += ' ';
      out += ' ';
      continue;
    }
    if (text[0] == '{') closers += '}';
    const bool closes = text[0] == '}' && !closers.empty();
    out += closes ? closers.back() : text[0];
    if (closes) closers.pop_back();
    text.remove_prefix(1);
  }
  return out;
}

}  // namespace rollmark::math
