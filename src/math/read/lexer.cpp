#include "math/read/lexer.h"

#include "base/strings.h"
#include "math/letters.h"
#include "math/read/numerals.h"
#include "math/read/phrases.h"
#include "math/read/vocabulary.h"

namespace rollmark::math {
namespace {

using Type = Lexeme::Type;

bool is_word_character(char c) { return is_letter(c) || !is_ascii(c); }

/// Words that soften or introduce a value, and do not change it.
bool is_filler(std::string_view word) {
  return is_listed(word,
                   "either maybe possibly perhaps about approximately approx roughly around "
                   "exactly equivalently simply option choice");
}

bool is_vector_command(std::string_view name) {
  return is_listed(name, "mathbf textbf boldsymbol bm vec overrightarrow hat widehat");
}

class Lexer {
 public:
  Lexer(std::string_view text, Doubts& doubts) : text_(text), doubts_(doubts) {}

  std::vector<Lexeme> run() {
    while (!text_.empty()) take_next();
    if (!groups_.empty()) throw Unreadable(true);
    while (!out_.empty() && (last_is(".") || last_is(",") || last_is("row"))) out_.pop_back();
    replace_number_words(out_);
    replace_set_phrases(out_);
    return std::move(out_);
  }

 private:
  struct Group {
    /// Its braces belong to a command that leaves no lexeme.
    bool is_silent;
    bool is_text;
  };

  bool in_text() const { return !groups_.empty() && groups_.back().is_text; }
  bool last_is(std::string_view symbol) const { return !out_.empty() && out_.back().is(symbol); }
  void skip_spaces() { text_.remove_prefix(leading(text_, is_space).size()); }

  void emit(Type type, std::string_view text) {
    out_.push_back({type, std::string(text), std::exchange(after_space_, false),
                    std::exchange(after_gap_, false)});
    if (type != Type::symbol) return;
    if (is_listed(text, "( [ \\{ langle")) ++open_brackets_;
    if (is_listed(text, ") ] \\} rangle") && open_brackets_ > 0) --open_brackets_;
  }

  void take_next() {
    const char first = text_[0];
    const bool starts_fraction =
        first == '.' && (is_digit(char_at(text_, 1)) || text_.substr(1).starts_with("\\overline"));
    if (is_space(first) || is_any_of(first, "$\"`") || (first == '~' && !out_.empty())) {
      after_space_ = true;
      text_.remove_prefix(1);
    } else if (is_digit(first) || starts_fraction) {
      take_number();
    } else if (is_word_character(first)) {
      take_letters();
    } else if (consume(text_, "\\")) {
      take_command();
    } else if (consume(text_, "{")) {
      open_group();
    } else if (consume(text_, "}")) {
      close_group();
    } else {
      take_symbol();
    }
  }

  void take_number() {
    const NumeralPlace place{.among_items = (open_brackets_ > 0 && !spaces_its_commas_) ||
                                            (last_is(",") && !after_space_),
                             .is_argument = last_is("^") || last_is("_") || last_is("frac")};
    if (take_prefixed_base() || take_lettered_digits() || take_compound()) return;
    emit(Type::number, take_numeral(text_, place, doubts_));
    take_exponent();
  }

  /// The 3-digit of "18 3-digit numbers", which describes something.
  bool take_compound() {
    const std::size_t digits = leading(text_, is_digit).size();
    const std::string_view noun =
        leading(text_.substr(std::min(digits + 1, text_.size())), is_lower);
    const bool follows_amount = !out_.empty() && out_.back().type != Type::symbol;
    if (!follows_amount || char_at(text_, digits) != '-' || noun.size() < 4 ||
        meaning_of_word(noun))
      return false;
    emit(Type::word, noun);
    text_.remove_prefix(digits + 1 + noun.size());
    return true;
  }

  /// 0x1F and 0b101.
  bool take_prefixed_base() {
    if (!text_.starts_with("0x") && !text_.starts_with("0b")) return false;
    const std::string_view digits = leading(text_.substr(2), is_alphanumeric);
    if (digits.empty()) return false;
    emit(Type::number, lowered(digits));
    emit(Type::symbol, "_");
    emit(Type::number, text_[1] == 'x' ? "16" : "2");
    text_.remove_prefix(2 + digits.size());
    return true;
  }

  /// The digits of 2AF_{16}. A variable's subscript, as in 2A_1, is not so large.
  bool take_lettered_digits() {
    const auto is_digit_of_base = [](char c) { return is_digit(c) || (c >= 'A' && c <= 'F'); };
    const std::string_view digits = leading(text_.substr(0, 64), is_digit_of_base);
    std::string_view rest = text_.substr(digits.size());
    if (in_text()) consume(rest, "}");
    if (digits.empty() || is_digits(digits) || !consume(rest, "_")) return false;
    consume(rest, "{");
    consume(rest, "\\text{");
    if (!is_listed(leading(rest, is_digit), "11 12 13 14 15 16")) return false;
    emit(Type::number, lowered(digits));
    text_.remove_prefix(digits.size());
    return true;
  }

  /// The e-6 of 7.5e-6, as a symbol that binds tightly.
  void take_exponent() {
    if (!is_any_of(char_at(text_, 0), "eE")) return;
    const std::size_t sign = is_any_of(char_at(text_, 1), "+-") ? 1 : 0;
    const std::string_view digits = leading(text_.substr(1 + sign), is_digit);
    if (digits.empty() || (sign == 1 && doubts_.grants(Doubt::e_is_constant))) return;
    emit(Type::symbol, text_[1] == '-' ? "e-" : "e+");
    emit(Type::number, digits);
    text_.remove_prefix(1 + sign + digits.size());
  }

  void take_letters() {
    for (const std::string_view half : {"a.m", "p.m", "A.M", "P.M"}) {
      if (consume(text_, half)) return emit(Type::word, lowered(replaced(half, ".", "")));
    }
    if (!is_ascii(text_[0]) || !take_lettered_digits()) take_run();
  }

  void take_run() {
    std::string_view run = leading(text_, is_word_character);
    const std::string_view all_but_last = run.substr(0, run.size() - 1);
    if (is_any_of(run.back(), "xy") && is_listed(all_but_last, "sin cos tan cot ln log"))
      run = all_but_last;
    text_.remove_prefix(run.size());
    if (is_listed(run, "math np sp sympy") && consume(text_, ".")) return;
    if (run == "to" && !out_.empty() && out_.back().type == Type::number)
      return emit(Type::symbol, ":");
    if (is_listed(run, "frac dfrac tfrac binom") && text_.starts_with('{'))
      return emit(Type::symbol, meaning_of_command(run).text);
    const bool is_called = text_.starts_with('(');
    if (is_filler(lowered(run))) {
      consume(text_, ".");
    } else if (is_called && (run == "min" || run == "max")) {
      emit(Type::function, run);
    } else if (const auto meaning = meaning_of_word(run); meaning && !is_second(run)) {
      emit(meaning->type, meaning->text);
    } else {
      const bool is_constant = run.size() == 1 && !after_space_ && is_any_of(run[0], "deij");
      const bool is_word = in_text() || !std::ranges::all_of(run, is_ascii);
      emit(is_word && !is_constant ? Type::word : Type::letters, run);
    }
  }

  /// "sec" with nothing to apply to is the unit.
  bool is_second(std::string_view run) const {
    const std::string_view rest = trimmed(text_.substr(0, 4));
    return run == "sec" && (rest.empty() || is_any_of(rest[0], "}.,"));
  }

  void take_command() {
    const std::string_view run = leading(text_, is_letter);
    const std::string_view name = run.empty() ? text_.substr(0, 1) : run;
    text_.remove_prefix(name.size());
    if (name.empty() || is_space(name[0])) {
      take_lone_backslash();
    } else if (is_vector_command(name) && take_unit_vector()) {
      return;
    } else if (name == "not" && consume(text_, "=")) {
      emit(Type::symbol, "!=");
    } else if (is_text_command(name) || is_style_command(name)) {
      skip_spaces();
      if (consume(text_, "{")) groups_.push_back({true, is_text_command(name) || in_text()});
    } else if (is_layout_command(name)) {
      after_space_ |= name != "left" && name != "right" && name != "!";
      after_gap_ |= name.ends_with("quad");
      if (name == "left" || name == "right") consume(text_, ".");
    } else if (is_hiding_command(name)) {
      take_braced();
      if (name == "rule") take_braced();
    } else if (name == "begin" || name == "end") {
      take_environment(name);
    } else if (is_listed(name, "SI qty ang")) {
      take_quantity(name);
    } else if (name == "mathbb") {
      emit(Type::name, "set " + std::string(take_braced()));
    } else {
      const Lexeme meaning = meaning_of_command(name);
      if (meaning.is("row") && text_.starts_with('[')) skip_row_spacing();
      emit(meaning.type, meaning.text);
    }
  }

  /// After \mathbf or \hat, an i, j or k. It may be inside more such commands.
  bool take_unit_vector() {
    std::string_view rest = text_.substr(0, 48);
    int braces = 0;
    std::string_view letters;
    do {
      while (consume(rest, " ") || (consume(rest, "{") && ++braces > 0)) {
      }
      consume(rest, "\\");
      letters = leading(rest, is_letter);
      rest.remove_prefix(letters.size());
    } while (is_vector_command(letters));
    if (!is_listed(letters, "i j k imath jmath")) return false;
    for (; braces > 0; --braces) {
      if (!consume(rest, "}")) return false;
    }
    text_.remove_prefix(rest.data() - text_.data());
    emit(Type::name, std::string("unit ") + letters[0]);
    return true;
  }

  /// siunitx: \SI{5}{\kilo\meter} and \ang{30}.
  void take_quantity(std::string_view command) {
    std::string plain(take_braced());
    std::string unit = command == "ang" ? "degrees" : replaced(take_braced(), "\\", " ");
    for (const std::string_view prefix : {"kilo ", "centi ", "milli "}) {
      unit = replaced(unit, prefix, trimmed(prefix));
    }
    std::ranges::move(lex(plain + " \\text{" + unit + '}', doubts_), std::back_inserter(out_));
  }

  /// A space in LaTeX, but the difference of two sets in `R \ {1}`.
  void take_lone_backslash() {
    after_space_ = true;
    if (text_.starts_with('{')) emit(Type::symbol, "without");
  }

  void skip_row_spacing() {
    const std::size_t end = text_.substr(0, 12).find(']');
    if (end != npos && is_letter(text_[end - 1])) text_.remove_prefix(end + 1);
  }

  /// Takes a plain argument, and returns its text.
  std::string_view take_braced() {
    skip_spaces();
    const bool is_braced = consume(text_, "{");
    const std::string_view argument = text_.substr(0, is_braced ? text_.find('}') : 1);
    text_.remove_prefix(argument.size());
    if (is_braced && !consume(text_, "}")) throw Unreadable(true);
    return argument;
  }

  void take_environment(std::string_view edge) {
    const std::string_view name = take_braced();
    if (name == "array" && edge == "begin") take_braced();
    // A brace on one side only gathers a system of equations.
    if (edge == "begin" && last_is("\\{") && text_.find("\\}") == npos) {
      out_.pop_back();
      in_system_ = true;
    }
    if (in_system_ || name.ends_with("cases"))
      return emit(Type::symbol, edge == "begin" ? "cases" : "end");
    if (name == "vmatrix") return emit(Type::symbol, "unknown");
    if (name == "array" || name.ends_with("matrix")) emit(Type::symbol, edge);
  }

  void open_group() {
    if (consume(text_, ":}")) return emit(Type::symbol, ":");
    groups_.push_back({.is_silent = false, .is_text = in_text()});
    emit(Type::symbol, "{");
  }

  void close_group() {
    if (groups_.empty()) throw Unreadable(true);
    const bool is_silent = groups_.back().is_silent;
    groups_.pop_back();
    if (is_silent) return;
    if (last_is("{") && is_any_of(char_at(text_, 0), "^_")) return out_.pop_back();
    emit(Type::symbol, "}");
  }

  void take_symbol() {
    static constexpr std::pair<std::string_view, std::string_view> spellings[] = {
        {"**", "^"},   {"<=", "<="},   {">=", ">="}, {"=>", "implies"}, {"==", "="},
        {"+/-", "+-"}, {"...", "..."}, {";", ","},   {"&=", "="},       {"->", "="}};
    for (const auto& [spelling, symbol] : spellings) {
      if (consume(text_, spelling)) return emit(Type::symbol, symbol);
    }
    // 5!=120 is a factorial.
    const bool follows_number = !out_.empty() && out_.back().type == Type::number && !after_space_;
    if (!follows_number && consume(text_, "!=")) return emit(Type::symbol, "!=");
    emit(Type::symbol, text_.substr(0, 1));
    text_.remove_prefix(1);
  }

  std::string_view text_;
  Doubts& doubts_;
  /// In (1,000, 2,500) only the commas with a space separate items.
  bool spaces_its_commas_ = text_.find(", ") != npos && text_.find("), ") == npos;
  std::vector<Lexeme> out_;
  std::vector<Group> groups_;
  int open_brackets_ = 0;
  bool after_space_ = false;
  bool after_gap_ = false;
  bool in_system_ = false;
};

}  // namespace

std::vector<Lexeme> lex(std::string_view text, Doubts& doubts) { return Lexer(text, doubts).run(); }

}  // namespace rollmark::math
