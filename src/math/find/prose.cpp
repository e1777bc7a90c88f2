#include "math/find/prose.h"

#include "base/strings.h"
#include "math/find/markup.h"
#include "math/letters.h"
#include "math/read/numerals.h"
#include "math/read/unicode.h"
#include "math/read/vocabulary.h"

namespace rollmark::math {
namespace {

using Type = Piece::Type;

constexpr std::size_t longest_bracket = 300;
constexpr std::string_view operators = "+-*/^=<>";

/// Chinese and Japanese have no spaces between their words and their numbers.
bool is_ideograph(std::string_view text) {
  const auto lead = static_cast<unsigned char>(char_at(text, 0));
  return lead >= 0xE3 && lead <= 0xED;
}

/// Where the bracket that starts the text closes, if it does so soon and on its line.
std::size_t closing_bracket(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < std::min(text.size(), longest_bracket) && text[at] != '\n'; ++at) {
    if (is_any_of(text[at], "([{")) ++depth;
    if (is_any_of(text[at], ")]}") && --depth == 0) return at;
  }
  return npos;
}

bool is_math_word(std::string_view lower) {
  const auto meaning = meaning_of_word(lower);
  const bool is_connective =
      is_or_word(lower) || is_listed(lower, "and choose union floor log ceiling comb");
  return (meaning && !is_connective) || is_number_word(lower.substr(0, lower.find('-')));
}

bool has_prose_word(std::string_view text) {
  if (text.find('\\') != npos && text.find("text") == npos) return false;
  while (!text.empty()) {
    const std::string_view run = leading(text, is_letter);
    if (run.size() > 2 && !meaning_of_word(run) && run != "mod") return true;
    text.remove_prefix(std::max<std::size_t>(run.size(), 1));
  }
  return false;
}

bool is_plain_word(std::string_view chunk) {
  const auto is_word_character = [](char c) {
    return is_letter(c) || !is_ascii(c) || is_any_of(c, "'-.;");
  };
  // "3-digit" describes something, and gives no value.
  const std::string_view digits = leading(chunk, is_digit);
  if (!digits.empty() && !(char_at(chunk, digits.size()) == '-' && has_prose_word(chunk)))
    return false;
  chunk.remove_prefix(digits.size());
  const bool is_difference = chunk.find('-') != npos && !has_prose_word(chunk);
  return std::ranges::all_of(chunk, is_word_character) && !is_difference &&
         (chunk.size() > 1 || is_any_of(chunk[0], "aAI")) && !is_math_word(lowered(chunk));
}

/// Whether a remark in brackets doubts, changes or names the value before it.
bool bears_on_answer(std::string_view remark) {
  const auto is_doubt = [](std::string_view word) {
    return is_listed(trimmed(word, ",.:"),
                     "maybe possibly perhaps alternatively could might may guess backup otherwise "
                     "else possible");
  };
  return std::ranges::any_of(split(remark, ' '), is_doubt) || remark.starts_with("if not") ||
         is_listed(leading(remark, is_letter),
                   "or though but some unless wrong incorrect doubled halved option choice");
}

/// The 225 of "about 225".
std::optional<std::string> rounded_number(std::string_view remark) {
  const std::string_view word = leading(remark, is_letter);
  const std::string_view rest = trimmed(remark.substr(word.size()), " .");
  const bool is_number = !rest.empty() && rest.find_first_not_of("0123456789.") == npos;
  if (!is_number || !is_listed(word, "about approx approximately roughly around"))
    return std::nullopt;
  return std::string(rest);
}

/// The 216 of "if repeats are allowed, 216".
std::optional<std::string> number_of_other_case(std::string_view remark) {
  const std::string_view last = remark.substr(remark.rfind(' ') + 1);
  const std::string_view lead = remark.substr(0, remark.size() - last.size());
  const bool is_result = lead.ends_with(", ") || lead.ends_with(" then ") || lead.ends_with(" be ");
  if (!remark.starts_with("if ") || !is_result || !is_digits(last)) return std::nullopt;
  return std::string(last);
}

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  std::vector<Piece> run() {
    out_.reserve(text_.size() / 4);
    take_line_start();
    while (!text_.empty()) take_next();
    return std::move(out_);
  }

 private:
  void emit(Type type, std::string_view text = "") {
    out_.push_back({type, std::string(text), bold_});
  }
  bool follows_math() const { return !out_.empty() && out_.back().is_math(); }
  bool follows_value() const {
    return follows_math() &&
           (is_digit(out_.back().text.back()) || is_number_word(lowered(out_.back().text)));
  }

  void take_next() {
    const char first = text_[0];
    if (consume(text_, "\n")) {
      bold_ = false;
      if (out_.empty() || out_.back().type != Type::line) emit(Type::line);
      take_line_start();
    } else if (consume(text_, "**") || consume(text_, "__")) {
      bold_ = !bold_;
    } else if (consume(text_, "\x01")) {
      emit(Type::anchor);
    } else if (is_quote()) {
      in_quotes_ = !in_quotes_;
      text_.remove_prefix(1);
    } else if (is_space(first) || is_any_of(first, "`\"_)]}") || text_.starts_with("{\"") ||
               is_emphasis()) {
      text_.remove_prefix(1);
    } else if (is_punctuation(0)) {
      emit(is_any_of(first, ".!?") ? Type::stop : Type::mark, text_.substr(0, 1));
      text_.remove_prefix(1);
    } else if (is_ideograph(text_)) {
      take_ideographs();
    } else if (!take_delimited() && !take_remark()) {
      take_chunk();
    }
  }

  bool is_quote() const {
    const bool may_open = is_any_of(*(text_.data() - 1), " *:(\n") && !text_.starts_with("'s ");
    return text_[0] == '\'' && (in_quotes_ || may_open);
  }

  bool is_emphasis() const {
    return text_[0] == '*' && !(is_space(char_at(text_, 1)) && is_space(*(text_.data() - 1)));
  }

  bool is_punctuation(std::size_t at) const {
    if (!is_any_of(text_[at], ".,:;!?")) return false;
    const char next = char_at(text_, at + 1);
    const bool ends_chunk =
        next == '\0' || is_space(next) || is_any_of(next, "*\"'`_$") || !is_ascii(next);
    if (text_[at] == '.') return ends_chunk || (at == 0 && next == '.');
    if (text_[at] == ':' && at > 0 && is_letter(text_[at - 1])) return true;
    // A colon with a space on both sides, as in 3 : 8, is a ratio's.
    if (text_[at] == ':' && at == 0 && follows_math() && is_space(*(text_.data() - 1)))
      return false;
    // 5! is a factorial only where the sentence goes on, or has its own end.
    if (text_[at] == '!' && at > 0 && is_digit(text_[at - 1])) {
      return next == '\0' || next == '\n' || next == '*' ||
             (next == ' ' && !is_lower(char_at(text_, at + 2)) &&
              !is_any_of(char_at(text_, at + 2), operators) && char_at(text_, at + 2) != '\\');
    }
    return ends_chunk || at == 0;
  }

  void take_line_start() {
    text_.remove_prefix(leading(text_, [](char c) { return is_any_of(c, " \t\r#>"); }).size());
    const std::size_t digits = leading(text_, is_digit).size();
    const bool is_numbered = digits > 0 && digits < 3 && is_any_of(char_at(text_, digits), ".)");
    const std::size_t size = is_numbered ? digits + 1 : 1;
    if (!is_numbered && !is_any_of(char_at(text_, 0), "*-")) return;
    if (char_at(text_, size) != ' ' || is_any_of(char_at(text_, size + 1), ".\n")) return;
    emit(Type::bullet);
    text_.remove_prefix(size);
  }

  void take_ideographs() {
    std::string run;
    while (is_ideograph(text_)) {
      run += first_character(text_);
      text_.remove_prefix(first_character(text_).size());
    }
    if (run.starts_with("所以") || run.starts_with("因此") || run.starts_with("故"))
      emit(Type::word, "so");
    const bool is_copula = run.ends_with("是") || run.ends_with("为") || run.ends_with("等于") ||
                           run.ends_with("得") || run.ends_with("选") || run.ends_with("は");
    if (is_copula && run.ends_with("不是")) run = "not";
    emit(Type::word, is_copula && run != "not" ? "is" : run);
  }

  /// Where the math that a dollar sign opens ends. A price opens none.
  std::size_t closing_dollar() const {
    std::size_t end = 0;
    do {
      end = text_.find('$', end + 1);
    } while (end != npos && text_[end - 1] == '\\');
    if (end == npos || text_.substr(0, end).find("\n\n") != npos) return npos;
    const bool is_price = is_digit(char_at(text_, 1)) && (is_digit(char_at(text_, end + 1)) ||
                                                          has_prose_word(text_.substr(0, end)));
    return is_price && text_.substr(0, end).find('\\') == npos ? npos : end;
  }

  bool take_delimited() {
    std::size_t opener = 2;
    std::size_t end = npos;
    if (text_.starts_with("$$")) end = text_.find("$$", 2);
    if (text_.starts_with("\\(")) end = text_.find("\\)");
    if (text_.starts_with("\\[")) end = text_.find("\\]");
    const bool is_double =
        text_.starts_with("$$") || text_.starts_with("\\(") || text_.starts_with("\\[");
    if (!is_double && text_[0] == '$') {
      opener = 1;
      end = closing_dollar();
    }
    const bool holds_anchor = end != npos && text_.substr(0, end).find('\x01') != npos;
    if (end == npos || holds_anchor) {
      if (is_double) text_.remove_prefix(2);
      return is_double;
    }
    std::string_view inside = text_.substr(opener, end - opener);
    inside = trimmed(inside.substr(0, inside.find("\\label")));
    text_.remove_prefix(end + opener);
    emit_delimited(inside);
    return true;
  }

  void emit_delimited(std::string_view inside) {
    const bool has_mark =
        (inside.ends_with('.') && !inside.ends_with("..")) || inside.ends_with(',');
    if (inside.size() > 1 || (!inside.empty() && !has_mark)) {
      emit_math(inside.substr(0, inside.size() - (has_mark ? 1 : 0)));
    }
    if (has_mark)
      emit(inside.back() == '.' ? Type::stop : Type::mark, inside.substr(inside.size() - 1));
  }

  /// Skips "(see above)" and the "(3 x 4)" of "12 (3 x 4)", but goes into "(or 6)".
  bool take_remark() {
    const bool is_citation =
        text_[0] == '[' && is_digit(char_at(text_, 1)) && char_at(text_, 2) == ']';
    if (is_citation && follows_value()) return consume(text_, text_.substr(0, 3));
    if (text_[0] != '(') return false;
    const std::size_t end = closing_bracket(text_);
    const std::string inside = lowered(text_.substr(1, std::min(end, longest_bracket) - 1));
    if (end == npos || inside.find('\x01') != npos || bears_on_answer(inside))
      return consume(text_, "(");
    if (const auto rounded = rounded_number(inside)) {
      emit_math("\\approx " + *rounded);
      return consume(text_, text_.substr(0, end + 1));
    }
    if (const auto other = number_of_other_case(inside)) {
      emit(Type::word, "or");
      emit_math(*other);
      return consume(text_, text_.substr(0, end + 1));
    }
    const std::string_view number = leading(inside, is_digit);
    const bool is_other_number =
        !number.empty() && (number == inside || inside.substr(number.size()).starts_with(" if "));
    if (is_other_number && follows_value() &&
        is_any_of(char_at(text_, end + 1), std::string_view(" .,*\n\0", 6))) {
      emit(Type::word, "or");
      return consume(text_, "(");
    }
    const bool is_letter_alone = inside.size() == 1 && is_upper(text_[1]);
    const bool explains = follows_value() && !inside.starts_with("mod") && !is_letter_alone;
    if (!explains && !has_prose_word(inside) && !has_prose_word(leading(inside, is_letter)))
      return false;
    text_.remove_prefix(end + 1);
    return true;
  }

  bool ends_chunk(std::size_t at) const {
    if (is_alphanumeric(text_[at])) return false;
    const std::string_view rest = text_.substr(at);
    const char next = char_at(rest, 2);
    const bool is_power = !bold_ && (is_alphanumeric(next) || is_any_of(next, "(-"));
    if (rest.starts_with("**")) return !is_power;
    const bool is_emphasis_end = rest[0] == '*' && text_[at - 1] != '*' &&
                                 !is_alphanumeric(char_at(rest, 1)) &&
                                 !is_any_of(char_at(rest, 1), "(\\$-");
    const bool opens_math = rest.starts_with("\\(") || rest.starts_with("\\[") ||
                            (rest[0] == '$' && is_letter(text_[at - 1]));
    const bool ends_quote = in_quotes_ && rest[0] == '\'' && !is_alphanumeric(char_at(rest, 1));
    return is_space(rest[0]) || ends_quote || is_any_of(rest[0], "`\"") || is_punctuation(at) ||
           is_emphasis_end || opens_math || is_ideograph(rest) ||
           (rest[0] == '_' && !is_alphanumeric(char_at(rest, 1)) &&
            !is_any_of(char_at(rest, 1), "{\\(")) ||
           rest[0] == '}' || (rest[0] == ')' && !(at == 1 && is_letter(text_[0])));
  }

  void take_chunk() {
    std::size_t size = 0;
    do {
      const bool opens = is_any_of(text_[size], "([{");
      const std::size_t end = opens ? closing_bracket(text_.substr(size)) : npos;
      size += end == npos ? 1 : end + 1;
    } while (size < text_.size() && !ends_chunk(size));
    const std::string_view chunk = text_.substr(0, size);
    text_.remove_prefix(size);
    if (is_listed(chunk, "A B C D E") && take_label_point()) {
      emit_math(std::string(chunk) + ')');
    } else if ((is_plain_word(chunk) && !is_variable(chunk)) || is_pronoun(chunk)) {
      emit(Type::word, replaced(lowered(chunk), ".", ""));
    } else if (chunk != "$") {
      emit_math(replaced(replaced(chunk, "\\$", "$"), "$", "\\$"));
    }
  }

  /// The point of "B. 72" ends no sentence.
  bool take_label_point() {
    const char next = char_at(text_, 2);
    return (is_digit(next) || is_any_of(next, "$\\-")) && consume(text_, ". ");
  }

  /// The "one" of "one can show".
  bool is_pronoun(std::string_view word) const {
    return is_listed(word, "one One") && is_listed(leading(trimmed(text_.substr(0, 8)), is_letter),
                                                   "can could may might must would gets finds");
  }

  /// "a" and "ab" beside an operator, and the "A" of a choice.
  bool is_variable(std::string_view word) const {
    const std::string_view rest = trimmed(text_.substr(0, 8));
    if (word == "A")
      return !is_letter(char_at(rest, 0)) || rest.starts_with("or ") || rest.starts_with("is ") ||
             rest.starts_with("and ");
    if (word.size() > 3 ||
        is_listed(lowered(word), "is or and be to of by at so are was as the an in on it we"))
      return false;
    const bool is_before = is_any_of(char_at(rest, 0), operators) && is_space(char_at(rest, 1));
    const bool is_after = follows_math() && is_any_of(out_.back().text.back(), operators);
    return is_after || (is_before && word.size() < 3);
  }

  void emit_math(std::string_view text) {
    if (text[0] == '\\' && is_layout_command(text.substr(1))) return;
    // An arrow after a word points to its value, as a colon does.
    if (!follows_math() && is_listed(text, "\\to \\implies \\Rightarrow \\rightarrow -> =>"))
      return emit(Type::mark, ":");
    if (!follows_math()) return emit(Type::math, text);
    std::string& math = out_.back().text;
    // The x of "3 x 4".
    if (math.ends_with(" x") && is_digit(char_at(math, math.size() - 3)) && is_digit(text[0]))
      math.back() = '*';
    math.append(" ").append(text);
    out_.back().is_bold |= bold_;
  }

  std::string_view text_;
  std::vector<Piece> out_;
  bool bold_ = false;
  bool in_quotes_ = false;
};

}  // namespace

const Piece& piece_at(Pieces pieces, std::size_t index) {
  static const Piece end{Type::stop, "."};
  return index < pieces.size() ? pieces[index] : end;
}

Pieces first_few(Pieces pieces, std::size_t count) {
  return pieces.first(std::min(count, pieces.size()));
}

bool has_word(Pieces pieces, WordList list) {
  return std::ranges::any_of(pieces, [list](const Piece& piece) { return piece.is_word(list); });
}

bool has_math(Pieces pieces) { return std::ranges::any_of(pieces, &Piece::is_math); }

std::vector<Piece> read_prose(std::string_view text) {
  // With a space in front, the reader may always look one character back.
  const std::string plain = ' ' + without_unicode_math(without_markup(text));
  return Reader(std::string_view(plain).substr(1)).run();
}

}  // namespace rollmark::math
