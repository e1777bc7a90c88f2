#include "math/decide/huge.h"

#include <flint/ulong_extras.h>

#include "math/decide/evaluator.h"

namespace rollmark::math {
namespace {

/// A rational times powers of primes, of factorials, and of anything else by its spelling.
struct Term {
  Rational coefficient{1};
  std::map<unsigned long, Rational> primes{};
  std::map<long, Rational> factorials{};
  std::map<std::string, Rational> others{};
};

using Sum = std::vector<Term>;

Rational required(exact::Result result) {
  if (!result) throw OutOfReach();
  return std::move(*result);
}

/// The same for sums and products in any order.
std::string spelling(const Expr& expr, Budget& budget) {
  std::vector<std::string> parts;
  for (const Expr& arg : expr->args) parts.push_back(spelling(arg, budget));
  if (expr->kind == Kind::sum || expr->kind == Kind::product) std::ranges::sort(parts);
  std::string text = std::to_string(static_cast<int>(expr->kind)) + ':' + expr->text + '(';
  for (const std::string& part : parts) text += part + ',';
  budget.spend(1 + std::ssize(text) / 64);
  return text + ')';
}

class Expander {
 public:
  explicit Expander(Budget& budget) : budget_(budget) {}

  Sum expand(const Expr& expr) {
    const std::vector<Expr>& args = expr->args;
    if (auto value = rational(expr)) return {{.coefficient = std::move(*value)}};
    if (expr->kind == Kind::negative)
      return product({{.coefficient = Rational(-1)}}, expand(args[0]));
    if (expr->kind == Kind::sum || expr->kind == Kind::product) return folded(*expr);
    if (expr->kind == Kind::reciprocal || expr->kind == Kind::power) {
      const auto exponent = args.size() == 1 ? Rational(-1) : rational(args[1]);
      const Sum base = expand(args[0]);
      if (exponent && exponent->is_integer() && base.size() == 1)
        return {power(base[0], *exponent)};
    }
    if (expr->kind == Kind::function && expr->text == "factorial") {
      const auto count = rational(args[0]).value_or(Rational()).small_integer();
      if (count && *count > 0) return {{.factorials = {{*count, Rational(1)}}}};
    }
    return {{.others = {{spelling(expr, budget_), Rational(1)}}}};
  }

  /// first / second, without their coefficients, if that is a rational that can be held.
  exact::Result ratio(const Term& first, Term second) {
    second.coefficient = Rational(1);
    const Term both = product({first}, {power(second, Rational(-1))})[0];
    const auto is_left = [](const auto& entry) { return entry.second.sign() != 0; };
    if (std::ranges::any_of(both.others, is_left)) return std::nullopt;
    exact::Result result = factorial_ratio(both.factorials);
    for (const auto& [prime, count] : both.primes) {
      const auto factor = exact::power(Rational(static_cast<long>(prime)), count, budget_);
      result = result && factor ? exact::multiply(*result, *factor, budget_) : std::nullopt;
    }
    return result;
  }

 private:
  exact::Result rational(const Expr& expr) {
    try {
      Value value = Evaluator({}, 64, budget_).value_of(expr);
      if (auto* found = std::get_if<Rational>(&value)) return std::move(*found);
    } catch (const OutOfReach&) {
      budget_.spend(50);
    } catch (const Undefined&) {
      if (variables_of(expr).empty()) throw;
      budget_.spend(50);
    }
    return std::nullopt;
  }

  Sum folded(const Node& node) {
    Sum result = expand(node.args[0]);
    for (const Expr& arg : std::span(node.args).subspan(1)) {
      const Sum next = expand(arg);
      if (node.kind == Kind::product) result = product(result, next);
      if (node.kind == Kind::sum) result.insert(result.end(), next.begin(), next.end());
    }
    return result;
  }

  void add_powers(auto& into, const auto& powers) {
    for (const auto& [base, count] : powers) {
      budget_.spend(10);
      into[base] = required(exact::add(into[base], count, budget_));
    }
  }

  Sum product(const Sum& left, const Sum& right) {
    Sum result;
    for (const Term& one : left) {
      for (const Term& other : right) {
        Term& term = result.emplace_back();
        term.coefficient = required(exact::multiply(one.coefficient, other.coefficient, budget_));
        for (const Term* factor : {&one, &other}) {
          budget_.spend(10);
          add_powers(term.primes, factor->primes);
          add_powers(term.factorials, factor->factorials);
          add_powers(term.others, factor->others);
        }
      }
    }
    return result;
  }

  void move_into_primes(const fmpz* number, long sign, Term& term) {
    if (fmpz_bits(number) > 32) throw OutOfReach();
    budget_.spend(500);
    n_factor_t factors;
    n_factor_init(&factors);
    n_factor(&factors, std::abs(fmpz_get_si(number)), 0);
    for (int at = 0; at < factors.num; ++at) {
      add_powers(term.primes, std::map{std::pair(factors.p[at], Rational(sign * factors.exp[at]))});
    }
  }

  Term power(Term term, const Rational& exponent) {
    exact::Result coefficient = exact::power(term.coefficient, exponent, budget_);
    if (!coefficient) {
      move_into_primes(term.coefficient.numerator(), 1, term);
      move_into_primes(term.coefficient.denominator(), -1, term);
      coefficient = exact::power(Rational(term.coefficient.sign()), exponent, budget_);
    }
    term.coefficient = required(coefficient);
    const auto scale = [&](auto& powers) {
      for (auto& [base, count] : powers)
        count = required(exact::multiply(count, exponent, budget_));
    };
    scale(term.primes);
    scale(term.factorials);
    scale(term.others);
    return term;
  }

  /// Factorials of numbers close together cancel, all but their last few factors.
  exact::Result factorial_ratio(const std::map<long, Rational>& factorials) {
    constexpr long widest_gap = 1000;
    Rational result(1);
    Rational open_count;
    for (auto entry = factorials.rbegin(); entry != factorials.rend(); ++entry) {
      open_count = required(exact::add(open_count, entry->second, budget_));
      if (open_count.sign() == 0) continue;
      const auto lower = std::next(entry);
      if (lower == factorials.rend() || entry->first - lower->first > widest_gap)
        return std::nullopt;
      for (long factor = lower->first + 1; factor <= entry->first; ++factor) {
        const Rational part = required(exact::power(Rational(factor), open_count, budget_));
        result = required(exact::multiply(result, part, budget_));
      }
    }
    return result;
  }

  Budget& budget_;
};

/// Adds up the terms that are rational multiples of each other, and drops those that cancel.
Sum collected(const Sum& terms, Expander& expander, Budget& budget) {
  Sum groups;
  for (const Term& term : terms) {
    bool is_placed = false;
    for (Term& group : groups) {
      const exact::Result scale = expander.ratio(term, group);
      if (!scale) continue;
      const Rational share = required(exact::multiply(term.coefficient, *scale, budget));
      group.coefficient = required(exact::add(group.coefficient, share, budget));
      is_placed = true;
      break;
    }
    if (!is_placed) groups.push_back(term);
  }
  std::erase_if(groups, [](const Term& group) { return group.coefficient.sign() == 0; });
  return groups;
}

}  // namespace

std::optional<bool> is_zero_by_form(const Expr& expr, Budget& budget) {
  try {
    Expander expander(budget);
    const Sum groups = collected(expander.expand(expr), expander, budget);
    if (groups.empty()) return true;
    if (groups.size() == 1 && groups[0].others.empty()) return false;
    return std::nullopt;
  } catch (const OutOfReach&) {
    return std::nullopt;
  } catch (const Undefined&) {
    return false;
  }
}

}  // namespace rollmark::math
