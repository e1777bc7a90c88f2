#include "math/calculate/expression.h"

#include <map>

#include "base/fail.h"
#include "base/strings.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

constexpr int most_calculator_levels = 200;

Expr plus(Expr left, Expr right) {
  return make(Kind::sum, "", {std::move(left), std::move(right)});
}
Expr half() { return over(integer(1), integer(2)); }
Expr floor_of(Expr value) { return applied("floor", {std::move(value)}); }

Expr remainder(const Expr& value, const Expr& divisor) {
  return minus(value, times(divisor, floor_of(over(value, divisor))));
}

Expr logarithm(Expr value, Expr base) {
  return over(applied("ln", {std::move(value)}), applied("ln", {std::move(base)}));
}

/// A half goes away from zero.
Expr rounded(const Expr& value, Expr places) {
  const Expr scale = raised(integer(10), std::move(places));
  const auto if_positive = [&](const Expr& part) {
    return floor_of(plus(applied("max", {times(part, scale), integer(0)}), half()));
  };
  return over(minus(if_positive(value), if_positive(negated(value))), scale);
}

Expr function_of(const std::string& name, std::vector<Expr> args) {
  static const std::map<std::string, std::string> aliases{
      {"asin", "arcsin"}, {"acos", "arccos"}, {"atan", "arctan"}, {"log", "ln"}, {"fabs", "abs"}};
  if (is_listed(name, "min max gcd lcm")) return applied(name, std::move(args));
  if (args.size() == 2) {
    if (name == "log") return logarithm(args[0], args[1]);
    if (name == "pow") return raised(args[0], args[1]);
    if (name == "mod") return remainder(args[0], args[1]);
    if (name == "round") return rounded(args[0], args[1]);
    if (is_listed(name, "comb binomial")) return applied("binomial", std::move(args));
  } else if (args.size() == 1) {
    if (name == "sqrt") return raised(args[0], half());
    if (name == "round") return rounded(args[0], integer(0));
    if (name == "radians") return make(Kind::degrees, "", std::move(args));
    if (is_listed(name, "log2 log10"))
      return logarithm(args[0], make(Kind::number, name.substr(3)));
    if (aliases.contains(name)) return applied(aliases.at(name), std::move(args));
    if (is_listed(name,
                  "abs floor ceil cbrt factorial exp ln sin cos tan cot sec csc arcsin arccos "
                  "arctan sinh cosh tanh"))
      return applied(name, std::move(args));
  }
  fail(ErrorCode::input, "there is no function {} of {} argument{}", excerpt(name), args.size(),
       args.size() == 1 ? "" : "s");
}

/// In gcd(48,180) the comma parts two numbers. In max(1,200, 950) and round(1,234.5) it may not.
void refuse_doubtful_commas(std::string_view function, std::string_view arguments) {
  const bool likely_groups = is_listed(function, "round log") || arguments.find(", ") != npos;
  for (auto at = arguments.find(','); at != npos; at = arguments.find(',', at + 1)) {
    const std::string_view digits = leading(arguments.substr(at + 1), is_digit);
    if (digits.size() == 3 && is_digit(arguments[at - 1]) && (likely_groups || digits[0] == '0'))
      fail(ErrorCode::input, "write a function's numbers without thousands separators");
  }
}

class ExpressionReader {
 public:
  explicit ExpressionReader(std::string_view text) : rest_(text) {}

  Expr whole() {
    Expr result = sum();
    accept("=");
    if (!trimmed(rest_).empty()) give_up();
    return result;
  }

 private:
  [[noreturn]] void give_up() const {
    if (trimmed(rest_).empty()) fail(ErrorCode::input, "the expression ends too early");
    fail(ErrorCode::input, "cannot read \"{}\". Use numbers, + - * / // % ^ ( ) and functions",
         excerpt(trimmed(rest_), 20));
  }

  bool accept(std::string_view symbol) {
    std::string_view ahead = trimmed(rest_);
    if (!consume(ahead, symbol)) return false;
    rest_ = ahead;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) give_up();
  }

  bool accept_minus() { return accept("-") || accept("−"); }

  Expr sum() {
    std::vector<Expr> terms{product()};
    while (true) {
      if (accept("+")) {
        terms.push_back(product());
      } else if (accept_minus()) {
        terms.push_back(negated(product()));
      } else {
        return make(Kind::sum, "", std::move(terms));
      }
    }
  }

  Expr product() {
    Expr result = signed_power();
    while (true) {
      if (accept("*") || accept("×") || accept("·")) {
        result = times(result, signed_power());
      } else if (accept("//")) {
        result = floor_of(over(result, signed_power()));
      } else if (accept("/") || accept("÷")) {
        result = over(result, signed_power());
      } else if (accept("%") || accept("mod")) {
        result = remainder(result, signed_power());
      } else {
        return result;
      }
    }
  }

  Expr signed_power() {
    if (++levels_ > most_calculator_levels)
      fail(ErrorCode::input, "the expression is nested more than {} deep", most_calculator_levels);
    Expr result;
    if (accept("+")) {
      result = signed_power();
    } else if (accept_minus()) {
      result = negated(signed_power());
    } else {
      result = with_suffix(operand());
      if (accept("**") || accept("^")) result = raised(result, signed_power());
    }
    --levels_;
    return result;
  }

  Expr with_suffix(Expr value) {
    if (consume(rest_, "!!")) return applied("double factorial", {std::move(value)});
    if (consume(rest_, "!")) return applied("factorial", {std::move(value)});
    if (!rest_.starts_with('%')) return value;
    // 20% * 5 and 50% - 1 have percentages, and 20%3 is a remainder.
    if (is_any_of(char_at(rest_, 1), "+-")) {
      fail(ErrorCode::input, "% may be a percentage or a remainder here. Write (5%) or mod(a, b)");
    }
    const std::string_view next = trimmed(rest_.substr(1));
    if (!next.empty() && (is_alphanumeric(next[0]) || is_any_of(next[0], "(."))) return value;
    rest_.remove_prefix(1);
    return make(Kind::percent, "", {std::move(value)});
  }

  Expr operand() {
    if (accept("(")) {
      Expr inner = sum();
      expect(")");
      return inner;
    }
    if (accept("π")) return make(Kind::constant, "pi");
    rest_ = trimmed(rest_);
    if (!rest_.empty() && (is_digit(rest_[0]) || rest_[0] == '.')) return number();
    consume(rest_, "math.");
    const std::string name = lowered(take(is_alphanumeric));
    if (name.empty()) give_up();
    if (name == "pi" || name == "e") return make(Kind::constant, name);
    if (!accept("(")) fail(ErrorCode::input, "\"{}\" is not a number", excerpt(name));
    const std::string_view start = rest_;
    std::vector<Expr> args = arguments();
    refuse_doubtful_commas(name, start.substr(0, start.size() - rest_.size()));
    return function_of(name, std::move(args));
  }

  std::vector<Expr> arguments() {
    ++lists_;
    std::vector<Expr> args{sum()};
    while (accept(",")) args.push_back(sum());
    expect(")");
    --lists_;
    return args;
  }

  std::string take(bool (*belongs)(char)) {
    const std::string_view taken = leading(rest_, belongs);
    rest_.remove_prefix(taken.size());
    return std::string(taken);
  }

  /// Among a function's arguments, a comma always parts two of them.
  bool at_thousands() const {
    const bool has_mark = rest_.starts_with('_') || (rest_.starts_with(',') && lists_ == 0);
    return has_mark && leading(rest_.substr(1), is_digit).size() == 3;
  }

  Expr number() {
    std::string digits = take(is_digit);
    const bool may_group = !digits.empty() && digits.size() <= 3 && digits[0] != '0';
    while (may_group && at_thousands()) {
      rest_.remove_prefix(1);
      digits += take(is_digit);
    }
    if (consume(rest_, ".")) digits += '.' + take(is_digit);
    if (digits == ".") give_up();
    Expr value = make(Kind::number, digits);
    if (!consume(rest_, "e") && !consume(rest_, "E")) return value;
    const bool is_small = !consume(rest_, "+") && consume(rest_, "-");
    const Expr exponent = make(Kind::number, take(is_digit));
    if (exponent->text.empty()) give_up();
    return times(value, raised(integer(10), is_small ? negated(exponent) : exponent));
  }

  std::string_view rest_;
  int levels_ = 0;
  int lists_ = 0;
};

}  // namespace

Expr read_expression(std::string_view text) { return ExpressionReader(text).whole(); }

}  // namespace rollmark::math
