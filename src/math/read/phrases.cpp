#include "math/read/phrases.h"

#include "base/strings.h"
#include "math/expr.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

using Type = Lexeme::Type;

class Words {
 public:
  explicit Words(const std::vector<Lexeme>& lexemes) : lexemes_(lexemes) {}

  bool take(std::string_view list) {
    if (at == lexemes_.size() || !is_listed(lowered(lexemes_[at].text), list)) return false;
    ++at;
    return true;
  }

  void skip(std::string_view list) {
    while (take(list)) {
    }
  }

  /// Whether a single letter comes next, and after it one of these symbols or words.
  bool at_letter_before(std::string_view list) const {
    if (at == lexemes_.size() || !lexemes_[at].is_alphabetic() || lexemes_[at].text.size() != 1)
      return false;
    return at + 1 == lexemes_.size() || is_listed(lexemes_[at + 1].text, list);
  }

  std::size_t at = 0;

 private:
  const std::vector<Lexeme>& lexemes_;
};

/// As the script of a set's letter. The lexer has made a minus of "negative".
std::string take_sign(Words& words) {
  if (words.take("positive")) return "+";
  if (words.take("-")) return "-";
  if (words.take("nonnegative")) return "0+";
  if (words.take("nonzero")) return "*";
  if (!words.take("non")) return "";
  words.skip("-");
  return words.take("0") ? "*" : "0+";
}

}  // namespace

void replace_set_phrases(std::vector<Lexeme>& lexemes) {
  if (lexemes.empty() || lexemes[0].type == Type::number) return;
  Words words(lexemes);
  words.skip("the set of all any every");
  const std::string sign = take_sign(words);
  if (!words.take("real reals")) return;
  const bool is_noun = words.take("number numbers value values") || words.at > 1;
  if (!is_noun && lowered(lexemes[0].text) == "real") return;
  words.take("of");
  if (words.at_letter_before(", except such with where but other")) ++words.at;

  std::vector<Lexeme> symbols;
  if (words.at == lexemes.size()) {
    symbols.push_back({Type::name, "set R"});
    if (!sign.empty()) symbols.insert(symbols.end(), {{Type::symbol, "^"}, {Type::word, sign}});
  } else if (!sign.empty()) {
    return;
  }
  words.take(",");
  if (words.take("except excluding but other apart")) {
    words.skip("for than from not");
    if (words.at_letter_before("=")) words.at = std::min(words.at + 2, lexemes.size());
    symbols = {{Type::name, std::string(any_member)}, {Type::symbol, "!="}};
  } else {
    words.skip("such that with where");
    const auto is_comparison = [](const Lexeme& lexeme) {
      return lexeme.type == Type::symbol && is_listed(lexeme.text, "!= < > <= >=");
    };
    if (symbols.empty() && std::ranges::none_of(lexemes, is_comparison)) return;
  }
  symbols.insert(symbols.end(), lexemes.begin() + static_cast<std::ptrdiff_t>(words.at),
                 lexemes.end());
  lexemes = std::move(symbols);
}

}  // namespace rollmark::math
