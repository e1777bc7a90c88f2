#include "math/find/headings.h"

#include <algorithm>

#include "base/strings.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

/// Empty if the line does not start with "#".
std::string_view title_of(std::string_view line) {
  line = trimmed(line);
  return line.starts_with('#') ? trimmed(line, "# *") : "";
}

/// As "**4. Count the ways**" is.
bool is_bold_heading(std::string_view line) {
  line = trimmed(line, " \t\r:");
  if (!consume(line, "**") || !line.ends_with("**")) return false;
  std::string_view title = line.substr(leading(line, is_digit).size());
  if (title.size() == line.size() || !consume(title, ". ")) return false;
  return is_upper(char_at(trimmed(title), 0)) && std::ranges::none_of(title, is_digit);
}

}  // namespace

bool is_heading(std::string_view line) {
  if (is_bold_heading(line)) return true;
  const std::string_view title = title_of(line);
  if (std::ranges::none_of(title, is_letter)) return false;
  if (is_digit(title[0])) return true;
  const bool states_value = is_digit(title.back()) && title.find_first_of(":=") != npos;
  const bool is_sentence = title.ends_with('.') && !title.starts_with("Step");
  return !states_value && !is_sentence;
}

std::string without_section_numbers(std::string_view text) {
  if (text.find('#') == npos) return std::string(text);
  const char* end = trimmed(text).data() + trimmed(text).size();
  std::string out;
  int section = -1;
  bool follows_work = false;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view title = title_of(line);
    const std::string_view digits = leading(title, is_digit);
    const std::string_view rest = title.substr(digits.size());
    const int number = digits.size() < 3 ? parse_number<int>(digits).value_or(0) : 0;
    const bool is_dotted = is_listed(rest, ". ) :");
    const bool has_sequel = line.data() + line.size() < end;
    const bool heads_text = has_sequel && (is_dotted || !follows_work);
    const bool is_ordinal = is_listed(rest.substr(0, 2), "st nd rd th") && rest.size() > 3 &&
                            (is_upper(rest[3]) || has_sequel);
    const bool is_numbered = (rest.empty() || is_dotted) && (heads_text || number == section + 1);
    const bool is_section = number > 0 && (is_numbered || is_ordinal);
    if (is_section) section = number;
    follows_work |= !trimmed(line).empty();
    out.append(is_section ? "What next?" : line).append("\n");
  }
  out.pop_back();
  return out;
}

}  // namespace rollmark::math
