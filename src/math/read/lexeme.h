#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace rollmark::math {

struct Lexeme {
  enum class Type {
    number,    ///< As the text of a number node.
    letters,   ///< A run of italic letters: a word, a unit or a product of variables.
    word,      ///< Letters that were set as text.
    name,      ///< One variable or constant with a long name, such as alpha.
    function,  ///< Such as sin.
    symbol,    ///< An operator or a bracket, in one spelling.
    end,
  };

  Type type = Type::end;
  std::string text{};
  bool after_space = false;
  /// After a space as wide as \quad.
  bool after_gap = false;

  bool is(std::string_view symbol) const { return type == Type::symbol && text == symbol; }
  bool is_alphabetic() const { return type == Type::letters || type == Type::word; }
};

/// Thrown for a text that is not math that the parser knows.
struct Unreadable : std::exception {
  explicit Unreadable(bool cut = false) : is_incomplete(cut) {}

  /// It is math with a part missing, such as `\frac{1}{`.
  bool is_incomplete;
};

enum class Side { response, reference };

/// A spelling with two meanings. Each is named for the less likely one. A text that has several
/// gets a second reading for the first of them only.
enum class Doubt {
  letter_is_unit,       ///< 5 m is five metres.
  letter_is_imaginary,  ///< I or j is i.
  log_is_natural,       ///< log x is ln x.
  e_is_constant,        ///< 2e-1 is 2e minus 1.
  decimal_comma,        ///< 3,5 is three and a half.
  comma_separates,      ///< 100,200 is two numbers.
  count,
};

/// Settles the doubts of one reading of a text, and notes which came up.
class Doubts {
 public:
  explicit Doubts(std::optional<Doubt> granted = {}) : granted_(granted) {}

  bool grants(Doubt doubt) {
    met_ |= 1U << static_cast<unsigned>(doubt);
    return granted_ == doubt;
  }

  bool met(Doubt doubt) const { return (met_ >> static_cast<unsigned>(doubt) & 1U) != 0; }

 private:
  std::optional<Doubt> granted_;
  unsigned met_ = 0;
};

}  // namespace rollmark::math
