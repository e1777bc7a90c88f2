#include "math/find/closing.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "math/find/assertion.h"
#include "math/find/headings.h"
#include "math/find/mention.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

using Type = Piece::Type;

constexpr std::size_t closing_bytes = 1500;
constexpr std::size_t most_sentences_back = 4;

std::vector<Pieces> sentences_of(Pieces pieces) {
  std::vector<Pieces> sentences;
  while (!pieces.empty()) {
    const Pieces sentence = first_sentence(pieces);
    pieces = pieces.subspan(sentence.size());
    const auto has_content = [](const Piece& piece) { return piece.type <= Type::math; };
    if (std::ranges::any_of(sentence, has_content)) sentences.push_back(sentence);
  }
  return sentences;
}

/// With no full stop, a text is whole only if it ends on a value, or a noun or two after one.
bool breaks_off(Pieces last) {
  if (last.back().type == Type::stop) return false;
  if (last.back().type == Type::line) last = last.first(last.size() - 1);
  if (last.back().is_math()) return is_any_of(last.back().text.back(), "+-*/=^({[\\");
  const Pieces end = last.last(std::min<std::size_t>(last.size(), 4));
  return last.back().type != Type::word || is_copula(last.back()) ||
         last.back().is_word("the a an and or of to for in with by that so but") ||
         (!has_math(end) && !last.back().is_bold);
}

/// Whether the text ends on the number of a list's next item.
bool ends_on_item_number(std::string_view text) {
  text = trimmed(text);
  const std::string_view line = text.substr(text.rfind('\n') + 1);
  const std::string_view digits = leading(line, is_digit);
  const int number = parse_number<int>(digits).value_or(0);
  const std::string previous = std::to_string(number - 1) + ". ";
  return number > 1 && line.size() <= digits.size() + 1 &&
         (text.starts_with(previous) || text.find('\n' + previous) != npos);
}

/// An offer, a wish or a remark, which may follow the answer and gives none.
bool is_aside(Pieces sentence) {
  const bool addresses_reader =
      has_word(sentence, "you you'd me your") && has_word(sentence, "like want know write put");
  const bool is_wish =
      has_word(sentence, "hope questions help helps please") && !has_math(sentence);
  const bool is_disowned = (has_word(sentence, "common tempting naive") &&
                            has_word(sentence, "mistake error wrong incorrect")) ||
                           (has_word(sentence, "don't") && has_word(sentence, "think believe") &&
                            !has_word(sentence, "so but"));
  return addresses_reader || is_wish || is_disowned ||
         has_word(sentence,
                  "luck confidence mentions mentioned states says claims thinks asks note recall "
                  "example format");
}

/// The value of a sentence that is nothing else.
std::optional<std::string> bare_value(Pieces onwards) {
  if (!onwards[0].is_math()) return std::nullopt;
  Mention mention = mention_at(onwards, 0);
  if (mention.is_void || mention.end + 1 < first_sentence(onwards).size()) return std::nullopt;
  return std::move(mention.text);
}

/// A whole response such as "Thursday", "Yes, because 7 is prime" or "**120**", then a reason.
std::optional<std::string> opening_value(Pieces pieces, const std::vector<Pieces>& sentences) {
  const Pieces first = sentences[0];
  if (first[0].is_bold && first[0].is_math() && !concludes(sentences.back()))
    return bare_value(first);
  const bool is_terse = sentences.size() == 1 && first.size() <= 4 && !has_math(first);
  const bool is_verdict =
      first[0].is_word("yes no true false") && piece_at(first, 1).type != Type::word;
  return (is_terse || (is_verdict && sentences.size() == 1)) && !is_tentative(pieces)
             ? words_at(first, 0)
             : std::nullopt;
}

/// Without a reason that opens the sentence.
Pieces last_clause(Pieces sentence) {
  const auto comma = std::ranges::find(sentence, Type::mark, &Piece::type);
  if (sentence[0].is_word("since because whether") && comma != sentence.end())
    sentence = {comma, sentence.end()};
  const auto mark = std::ranges::find_if(sentence.rbegin(), sentence.rend(),
                                         [](const Piece& piece) { return piece.is_mark(';'); });
  return sentence.last(mark - sentence.rbegin());
}

/// As in "Wait, no." and "No, it is".
bool says_no(Pieces pieces) {
  const auto is_no = [](const Piece& word, const Piece& next) {
    return word.is_word("no") && (next.is_mark(',') || next.type == Type::stop);
  };
  return std::ranges::adjacent_find(pieces, is_no) != pieces.end();
}

/// "Check: ...", "To verify, ..." or "Substituting back, ...".
bool opens_check(Pieces sentence) {
  const auto is_check = [](const Piece& piece) {
    return piece.is_word(
        "check checking verify verifying verification confirm confirming confirmation "
        "double-check double-checking proof test indeed back");
  };
  const auto is_lead = [](const Piece& piece) {
    return piece.type == Type::bullet || piece.is_word(
                                             "to let let's me us we can quick quickly sanity a as "
                                             "now substituting plugging this it");
  };
  const auto word = std::ranges::find_if_not(sentence, is_lead);
  return word != sentence.end() && is_check(*word);
}

/// Without a check of the answer at their end, whose equations assert nothing new.
std::span<const Pieces> before_check(std::span<const Pieces> sentences) {
  std::size_t end = sentences.size();
  for (std::size_t at = end; at-- > 1;) {
    const Pieces sentence = sentences[at];
    const auto math = std::ranges::find_if(sentence, &Piece::is_math);
    if (opens_check(sentence)) {
      end = at;
    } else if (math != sentence.end() && (math - sentence.begin() > 1 ||
                                          math->text.find('=') == npos || concludes(sentence))) {
      break;
    }
  }
  return sentences.first(end);
}

/// Whether a value fills its line, as the one on the line before does.
bool ends_column(std::span<const Pieces> sentences, std::size_t index) {
  const auto is_bare = [](Pieces sentence) {
    return sentence.size() <= 2 && sentence[0].is_math() && sentence[0].text.find('=') == npos;
  };
  return index > 0 && is_bare(sentences[index]) && is_bare(sentences[index - 1]) &&
         is_digits(sentences[index - 1][0].text) &&
         sentences[index - 1][0].text != sentences[index][0].text;
}

/// A heading such as "### 3. Add the parts" asserts nothing, and nor does what stands before it.
std::string without_headings(std::string_view text) {
  std::string out;
  for (const std::string_view line : split(text, '\n')) {
    const bool heads = is_heading(line);
    const std::string_view meaning =
        heads && opens_check(read_prose(line)) ? "Check." : "What next?";
    out.append(heads ? meaning : line).append("\n");
  }
  out.pop_back();
  return out;
}

bool gives_up(std::string_view text) {
  const auto has = [text](const char* phrase) { return text.find(phrase) != npos; };
  return std::ranges::any_of(
      std::array{"t enough information", "t have enough information", "nsufficient information",
                 "t be determined", "t know which", "t sure which"},
      has);
}

std::optional<Closing> last_assertion(Pieces pieces, std::span<const Pieces> sentences) {
  for (std::size_t back = 1; back <= std::min(sentences.size(), most_sentences_back); ++back) {
    const std::size_t index = sentences.size() - back;
    const Pieces sentence = sentences[index];
    if (is_aside(sentence)) continue;
    if (is_tentative(last_clause(sentence)) &&
        !has_word(sentence, "actually correction mean meant"))
      break;

    if (ends_column(sentences, index)) break;
    const Pieces onwards(sentence.data(), pieces.data() + pieces.size());
    std::optional<std::string> value = bare_value(onwards);
    if (!value) value = asserted_value(onwards, false);
    if (!value && has_math(sentence)) break;
    if (!value) continue;
    const Pieces lead(sentences[index - std::min<std::size_t>(index, 2)].data(),
                      std::to_address(std::ranges::find_if(sentence, &Piece::is_math)));
    const bool corrects =
        has_word(lead, "actually correction mistake wrong incorrect sorry oops scratch forgot") ||
        (has_word(lead, "but") && has_word(sentence, "correct")) ||
        (says_no(lead) && has_word(lead, "wait it it's"));
    return Closing{*value, concludes(sentence), corrects};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Closing> closing_value(std::string_view text) {
  const bool is_cut = text.size() > closing_bytes;
  if (is_cut) text.remove_prefix(text.size() - closing_bytes);
  // Starting at a paragraph keeps the delimiters of math in pairs.
  const std::size_t paragraph = is_cut ? text.substr(0, closing_bytes / 2).find("\n\n") : npos;
  const std::vector<Piece> pieces =
      read_prose(without_headings(text.substr(paragraph == npos ? 0 : paragraph)));
  std::vector<Pieces> sentences = sentences_of(pieces);
  if (is_cut && paragraph == npos && !sentences.empty()) sentences.erase(sentences.begin());
  if (sentences.empty()) return std::nullopt;

  if (auto value = is_cut ? std::nullopt : opening_value(pieces, sentences)) {
    return Closing{.value = *value, .corrects = *value == "no" && has_math(pieces)};
  }
  if (breaks_off(sentences.back()) || ends_on_item_number(text)) return std::nullopt;
  const std::optional<Closing> closing = last_assertion(pieces, before_check(sentences));
  return closing && !closing->concludes && gives_up(text) ? std::nullopt : closing;
}

}  // namespace rollmark::math
