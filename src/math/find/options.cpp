#include "math/find/options.h"

#include <algorithm>
#include <optional>
#include <span>

#include "base/strings.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

constexpr std::size_t longest_option = 120;

/// The label whose letter is at a place.
std::optional<OptionLabel> label_at(std::string_view text, std::size_t at) {
  const char letter = text[at];
  const char before = char_at(text, at - 1);
  if (!is_any_of(letter, "ABCDEFGHIJabcde") || is_alphanumeric(before) ||
      is_any_of(before, "\\_^'"))
    return std::nullopt;
  const bool is_opened = before == '(';
  if (is_opened && (text[at + 1] != ')' || is_alphanumeric(char_at(text, at - 2))))
    return std::nullopt;
  if (text[at + 1] != ')' && (is_lower(letter) || !is_any_of(char_at(text, at + 2), " *}")))
    return std::nullopt;
  const char capital = is_upper(letter) ? letter : static_cast<char>(letter - 'a' + 'A');
  return OptionLabel{capital, is_opened ? at - 1 : at, at + 2};
}

/// "| B |".
std::optional<OptionLabel> table_label_before(std::string_view text, std::size_t bar) {
  const std::string_view cell = bar < 4 ? "" : text.substr(bar - 4, 4);
  if (!cell.starts_with("| ") || !is_any_of(cell[2], "ABCDEFGHIJ") || cell[3] != ' ')
    return std::nullopt;
  return OptionLabel{cell[2], bar - 4, bar + 1};
}

bool starts_line(std::string_view text, const OptionLabel& label) {
  const std::size_t before = text.substr(0, label.start).find_last_not_of(" \t*-#>$");
  return before == npos || text[before] == '\n';
}

/// "(B) is too small" speaks of an option, and does not give it.
bool gives_option(std::string_view text, const OptionLabel& label) {
  std::string_view rest = text.substr(label.end, 24);
  rest.remove_prefix(leading(rest, [](char c) { return is_any_of(c, " *}:"); }).size());
  return !rest.empty() && !is_any_of(rest[0], "\n.,;") &&
         !is_listed(leading(rest, is_letter), "is was has and or does fails gives would cannot");
}

/// The labels that follow the first one in the alphabet, and closely.
std::size_t run_size(std::span<const OptionLabel> labels) {
  std::size_t size = 1;
  while (size < labels.size() && labels[size].letter == labels[size - 1].letter + 1 &&
         labels[size].start - labels[size - 1].end <= longest_option)
    ++size;
  return size;
}

}  // namespace

std::vector<OptionLabel> option_labels(std::string_view text) {
  std::vector<OptionLabel> labels;
  // A label is rare, and each mark is found far quicker than each letter is looked at.
  for (const char mark : {')', '.', ':', '|'}) {
    for (auto at = text.find(mark, 1); at != npos; at = text.find(mark, at + 1)) {
      const auto label = mark == '|' ? table_label_before(text, at) : label_at(text, at - 1);
      if (label) labels.push_back(*label);
    }
  }
  std::ranges::sort(labels, {}, &OptionLabel::start);
  return labels;
}

std::string without_option_lists(std::string_view text) {
  std::vector<OptionLabel> labels = option_labels(text);
  std::erase_if(labels, [text](const OptionLabel& label) { return !gives_option(text, label); });
  std::string out;
  std::size_t copied = 0;
  for (std::span<const OptionLabel> rest = labels; !rest.empty();) {
    const std::span<const OptionLabel> run = rest.first(run_size(rest));
    rest = rest.subspan(run.size());
    const bool is_list = run.size() > 2 || (run.size() == 2 && starts_line(text, run[1]));
    if (!is_list || run[0].start < copied) continue;
    out.append(text.substr(copied, run[0].start - copied)).append(" Which?\n");
    const std::string_view last = text.substr(run.back().end, longest_option);
    copied = run.back().end + std::min({last.find('\n'), last.find(". "), last.size()});
  }
  return out.append(text.substr(copied));
}

std::string with_option_after(std::string value, Pieces after) {
  const auto end = std::ranges::find_if_not(after, [](const Piece& piece) {
    return piece.type > Piece::Type::math ||
           piece.is_word(
               "which this that is corresponds corresponding to matches answer option choice");
  });
  const std::size_t at = end - after.begin();
  const std::string_view letter = trimmed(piece_at(after, at).text, "()");
  const bool names_option = piece_at(after, at - 1).is_word("option choice") &&
                            is_listed(letter, "A B C D E") &&
                            piece_at(after, at + 1).ends_sentence();
  const bool is_number = std::ranges::any_of(value, is_digit) && option_labels(value).empty();
  return names_option && is_number ? '(' + std::string(letter) + ") " + value : value;
}

}  // namespace rollmark::math
