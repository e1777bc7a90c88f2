#include "math/reference.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "math/decide/numeric.h"
#include "math/find/boxes.h"
#include "math/find/statements.h"
#include "math/letters.h"
#include "math/read/vocabulary.h"

namespace rollmark::math {
namespace {

/// In a longer reference, a line may well start with "e" or "u".
constexpr std::size_t longest_bare_answer = 200;

/// JSON and Python read the \f of an unescaped \frac as a form feed, and so on.
std::string with_escapes_restored(std::string_view text) {
  constexpr std::string_view controls = "\a\b\f\n\r\t\v";
  if (text.find_first_of(controls) == npos) return std::string(text);
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t kind = controls.find(text[at]);
    const std::string_view rest = kind == npos ? "" : leading(text.substr(at + 1), is_letter);
    const bool may_be_line = text[at] == '\n' && text.size() > longest_bare_answer;
    if (!rest.empty() && !may_be_line && is_known_command("abfnrtv"[kind] + std::string(rest))) {
      out += {'\\', "abfnrtv"[kind]};
    } else {
      out += text[at];
    }
  }
  return out;
}

/// A table's reader may have trimmed that control character off the start.
std::string with_start_restored(const std::string& text) {
  const std::string_view start = trimmed(text);
  const char argument = char_at(start, char_at(start, 3) == ' ' ? 4 : 3);
  if (start.starts_with("rac") && (is_digit(argument) || is_any_of(argument, "{\\")))
    return "\\f" + std::string(start);
  return start.starts_with("ext{") ? "\\t" + std::string(start) : text;
}

/// Mends a command with two backslashes. In a matrix, mends a row's end that has lost one of its
/// own.
std::string with_backslashes_mended(std::string_view text) {
  const bool has_rows = text.find("matrix}") != npos || text.find("cases}") != npos;
  const bool has_row_end = text.find("\\\\ ") != npos;
  std::string out;
  for (std::size_t at = text.find('\\'); at != npos; at = text.find('\\')) {
    std::size_t count = leading(text.substr(at), [](char c) { return c == '\\'; }).size();
    out += text.substr(0, at);
    text.remove_prefix(at + count);
    const std::string_view name = leading(text, is_letter);
    const char next = char_at(text, 0);
    if (count == 2 && name.size() > 1 && is_known_command(name)) {
      count = has_rows && !has_row_end && !is_listed(name, "begin end") ? 3 : 1;
    } else if (count == 1 && has_rows && !has_row_end &&
               (is_digit(next) || is_any_of(next, " -"))) {
      count = 2;
    }
    out.append(count, '\\');
  }
  return out.append(text);
}

/// Whether each backslash has a twin, and some pair starts a command and so breaks no line.
bool has_doubled_backslashes(std::string_view text) {
  bool starts_command = false;
  for (std::size_t at = text.find('\\'); at != npos; at = text.find('\\', at)) {
    const std::size_t count = leading(text.substr(at), [](char c) { return c == '\\'; }).size();
    if (count % 2 == 1) return false;
    at += count;
    starts_command |= is_any_of(char_at(text, at), "{}%$,!;()[]") ||
                      is_known_command(leading(text.substr(at), is_letter));
  }
  return starts_command;
}

/// The items of ['1', '2'] or ('1',), which is how a list of texts ends up in a table's cell.
std::string without_python_quotes(std::string_view text) {
  const char quote = char_at(text, 1);
  if (text.size() < 4 || !is_any_of(text[0], "[(") || !is_any_of(quote, "'\""))
    return std::string(text);
  const std::string_view inside = trimmed(text.substr(1, text.size() - 2), ",");
  if (!is_any_of(text.back(), "])") || !inside.ends_with(quote)) return std::string(text);
  const std::string mark(1, quote);
  // NumPy prints no commas.
  return replaced(replaced(inside, mark + ' ' + mark, ", "), mark, "");
}

std::string mended(std::string_view reference) {
  std::string text = with_start_restored(with_escapes_restored(reference));
  text = without_python_quotes(trimmed(text));
  while (has_doubled_backslashes(text)) text = replaced(text, "\\\\", "\\");
  return with_backslashes_mended(text);
}

bool is_object(std::string_view text) {
  text = trimmed(text.substr(text.starts_with('[') ? 1 : 0));
  if (!consume(text, "{")) return false;
  text = trimmed(text);
  const std::string_view value = trimmed(text.substr(std::min(text.find(':'), text.size())), ": ");
  return !value.empty() && (is_any_of(text[0], "'\"") || is_any_of(value[0], "'\""));
}

/// As a spreadsheet shows 1/2 once it has taken it for a date: 2-Jan, or 2024-01-02 00:00:00.
bool is_spreadsheet_date(const std::string& text) {
  const std::string lower = lowered(text);
  const auto parts = split(lower, '-');
  const auto is_month = [](std::string_view part) {
    return is_listed(part, "jan feb mar apr may jun jul aug sep oct nov dec");
  };
  if (parts.size() == 2)
    return std::ranges::any_of(parts, is_month) && std::ranges::any_of(parts, is_digits);
  return parts.size() == 3 && text.ends_with("00:00:00");
}

/// What shows in the text alone.
std::string_view damage_of(const std::string& text) {
  const auto has = [&text](std::string_view part) { return text.find(part) != npos; };
  const auto starts = [&text](std::string_view start) { return text.starts_with(start); };
  const bool is_cell_error = text.starts_with('#') && is_any_of(text.back(), "!?");
  if (is_cell_error || is_listed(lowered(text), "nan null n/a #n/a <na>"))
    return "is a missing value";
  if (is_object(text))
    return "is a JSON object or a Python dict, and not the answer in it, which --reference-field "
           "can name";
  if (std::ranges::any_of(std::array{"array(", "tensor(", "np.", "b'", "Decimal(", "[object "},
                          starts))
    return "is a program's print of an object, and not its value";
  if (std::ranges::any_of(text,
                          [](char c) { return c >= 0 && c < ' ' && !is_any_of(c, "\n\r\t"); }))
    return "has a control character, which a backslash that was not escaped leaves";
  if (std::ranges::any_of(std::array{"\uFFFD", "Ã—", "âˆ", "â‰", "Ï€", "Â°", "Â²", "Â½"}, has))
    return "was saved in another encoding than it was read in";
  if (std::ranges::any_of(std::array{"&lt;", "&gt;", "&amp;", "\\u00", "\\u03", "\\u22", "\\x0"},
                          has))
    return "has an escape of HTML, JSON or Python in the place of a character";
  return is_spreadsheet_date(text) ? "is a date, which a spreadsheet makes of a fraction" : "";
}

bool is_plain_arithmetic(const Expr& expr) {
  return !any_node(expr, [](const Node& node) {
    return node.kind == Kind::variable || node.kind == Kind::infinity ||
           (node.kind > Kind::function && node.kind != Kind::based);
  });
}

}  // namespace

std::string reference_answer(std::string_view reference) {
  std::string text = mended(reference);
  if (is_object(text)) return text;
  const auto boxed = last_boxed(text, BoxReading::content);
  // Before a box, the mark is a Markdown heading.
  const std::size_t mark = text.rfind("####");
  if (mark != npos && (!boxed || boxed->end <= mark))
    return std::string(trimmed(std::string_view(text).substr(mark + 4)));
  if (boxed) return boxed->value;
  const auto statement = last_statement(text);
  return statement ? statement->value : text;
}

std::string_view fault_of(const std::string& text, const Answer& reference, Budget& budget) {
  if (const std::string_view damage = damage_of(text); !damage.empty()) return damage;
  const auto has_content = [](char c) { return is_alphanumeric(c) || !is_ascii(c); };
  if (reference.meanings.empty() && std::ranges::none_of(reference.spelling, has_content))
    return "is empty";
  if (reference.fault == Answer::Fault::incomplete) return "is incomplete";
  const bool has_no_value = !reference.meanings.empty() &&
                            is_plain_arithmetic(reference.meanings[0]) &&
                            sign_of(reference.meanings[0], budget) == Sign::undefined;
  return has_no_value ? "has no value" : "";
}

}  // namespace rollmark::math
