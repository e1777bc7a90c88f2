#include "math/read/vocabulary.h"

#include <unordered_map>
#include <unordered_set>

#include "base/strings.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

using Type = Lexeme::Type;
using Spellings = std::unordered_map<std::string_view, std::string_view>;

// clang-format off
const Spellings command_symbols{
    {"times", "*"}, {"cdot", "*"}, {"ast", "*"}, {"div", "div"}, {"pm", "+-"}, {"mp", "-+"},
    {"le", "<="}, {"leq", "<="}, {"leqslant", "<="}, {"leqq", "<="}, {"ge", ">="}, {"geq", ">="},
    {"geqslant", ">="}, {"geqq", ">="}, {"lt", "<"}, {"gt", ">"}, {"ne", "!="}, {"neq", "!="},
    {"approx", "~"}, {"sim", "~"}, {"simeq", "~"}, {"cong", "="}, {"equiv", "="}, {"in", "in"},
    {"cup", "cup"}, {"bigcup", "cup"}, {"cap", "cap"}, {"setminus", "without"},
    {"backslash", "without"}, {"emptyset", "empty"}, {"varnothing", "empty"}, {"infty", "inf"},
    {"lor", "or"}, {"vee", "or"}, {"land", "and"}, {"wedge", "and"}, {"mid", "|"}, {"vert", "|"},
    {"lvert", "|"}, {"rvert", "|"}, {"|", "|"}, {"lVert", "|"}, {"rVert", "|"},
    {"colon", ":"}, {"{", "\\{"}, {"}", "\\}"},
    {"lbrace", "\\{"}, {"rbrace", "\\}"}, {"lbrack", "["}, {"rbrack", "]"}, {"langle", "langle"},
    {"rangle", "rangle"}, {"lfloor", "lfloor"}, {"rfloor", "rfloor"}, {"lceil", "lceil"},
    {"rceil", "rceil"}, {"frac", "frac"}, {"dfrac", "frac"}, {"tfrac", "frac"}, {"cfrac", "frac"},
    {"nicefrac", "frac"}, {"sfrac", "frac"}, {"over", "over"}, {"binom", "binom"},
    {"dbinom", "binom"}, {"tbinom", "binom"}, {"choose", "choose"}, {"sqrt", "sqrt"},
    {"sum", "sum"}, {"prod", "prod"}, {"circ", "circ"}, {"degree", "circ"},
    {"textdegree", "circ"}, {"%", "%"}, {"$", "$"}, {"textdollar", "$"}, {"pounds", "$"},
    {"euro", "$"}, {"&", "and"}, {"\\", "row"}, {"cr", "row"}, {"prime", "'"}, {"pmod", "mod"},
    {"bmod", "mod"}, {"mod", "mod"}, {"ldots", "..."}, {"dots", "..."}, {"cdots", "..."},
    {"dotsc", "..."}, {"int", "int"}, {"lim", "lim"}, {"to", "unknown"}, {"implies", "implies"},
    {"rightarrow", "unknown"}, {"Rightarrow", "implies"}, {"notin", "notin"},
    {"not", "unknown"}, {"subset", "unknown"}, {"subseteq", "unknown"}};

const Spellings word_symbols{
    {"and", "and"}, {"mod", "mod"}, {"modulo", "mod"}, {"sqrt", "sqrt"},
    {"inf", "inf"}, {"infinity", "inf"}, {"oo", "inf"}, {"percent", "%"}, {"negative", "-"},
    {"minus", "-"}, {"plus", "+"}, {"choose", "choose"}, {"union", "cup"}};

const Spellings function_aliases{
    {"asin", "arcsin"}, {"acos", "arccos"}, {"atan", "arctan"}, {"arctg", "arctan"},
    {"tg", "tan"}, {"ctg", "cot"}, {"cosec", "csc"}, {"Abs", "abs"}, {"comb", "binomial"},
    {"ceiling", "ceil"}, {"Rational", "rational"}, {"Fraction", "rational"},
    {"Matrix", "matrix"}, {"Sin", "sin"}, {"Cos", "cos"}, {"Tan", "tan"}, {"Exp", "exp"},
    {"Log", "ln"}, {"ArcTan", "arctan"}, {"ArcSin", "arcsin"}, {"Binomial", "binomial"}};

const Spellings name_aliases{
    {"varphi", "phi"}, {"varepsilon", "epsilon"}, {"vartheta", "theta"}, {"ell", "l"},
    {"imath", "i"}, {"jmath", "j"}, {"ohm", "Omega"}};
// clang-format on

constexpr std::string_view functions =
    "sin cos tan cot sec csc arcsin arccos arctan arccot sinh cosh tanh coth exp ln log lg abs "
    "floor ceil gcd lcm cbrt factorial binomial cis";
constexpr std::string_view spelled_letters = "pi theta alpha beta lambda omega";
constexpr std::string_view or_words = "or oder ou oppure или eller lub veya atau 또는 または 或者";

std::string_view spelled(const Spellings& spellings, std::string_view name) {
  const auto found = spellings.find(name);
  return found == spellings.end() ? name : found->second;
}

std::optional<Lexeme> function_named(std::string_view name) {
  if (!function_aliases.contains(name) && !is_listed(name, functions)) return std::nullopt;
  return Lexeme{Type::function, std::string(spelled(function_aliases, name))};
}

}  // namespace

bool is_text_command(std::string_view name) {
  return is_listed(name,
                   "text textrm textbf textit textsf texttt textup textnormal emph mbox hbox "
                   "mathrm operatorname");
}

bool is_style_command(std::string_view name) {
  return is_listed(name,
                   "mathbf mathit mathsf mathtt mathcal boldsymbol bm pmb bold boxed fbox framebox "
                   "underline vec overrightarrow ensuremath num");
}

bool is_hiding_command(std::string_view name) {
  return is_listed(name, "hspace vspace phantom hphantom vphantom color textcolor label tag rule");
}

bool is_layout_command(std::string_view name) {
  return is_listed(name,
                   ", ; : ! ( ) [ ] left right middle big Big bigg Bigg bigl bigr Bigl Bigr biggl "
                   "biggr displaystyle textstyle quad qquad enspace thinspace limits nonumber rm "
                   "bf it large Large LARGE huge Huge small hline therefore blacksquare square "
                   "checkmark qed strut mathstrut");
}

bool is_greek_letter(std::string_view name) {
  return is_listed(spelled(name_aliases, name),
                   "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho "
                   "sigma tau phi chi psi omega Gamma Delta Theta Lambda Sigma Phi Psi Omega");
}

bool is_known_command(std::string_view name) {
  return meaning_of_command(name).type != Type::name || is_greek_letter(name) ||
         is_text_command(name) || is_style_command(name) || is_layout_command(name) ||
         is_listed(name, "begin end angle triangle mathbb nabla");
}

bool is_or_word(std::string_view lower) { return is_listed(lower, or_words); }

Lexeme meaning_of_command(std::string_view name) {
  if (const auto found = command_symbols.find(name); found != command_symbols.end()) {
    return {Type::symbol, std::string(found->second)};
  }
  if (name == "forall") return {Type::word, "for"};
  if (auto function = function_named(name)) return std::move(*function);
  if (is_listed(name, "min max overline bar hat tilde dot ddot")) {
    return {Type::function, std::string(name == "bar" ? "overline" : name)};
  }
  return {Type::name, std::string(spelled(name_aliases, name))};
}

std::optional<Lexeme> meaning_of_word(std::string_view word) {
  // Prose asks for each of its words, so one look-up must settle most of them.
  static const auto known = [] {
    std::unordered_set<std::string> all;
    for (const auto& spellings : {word_symbols, function_aliases}) {
      for (const auto& [spelling, meaning] : spellings) all.insert(lowered(spelling));
    }
    for (const std::string_view list : {functions, or_words, spelled_letters}) {
      for (const std::string_view name : split(list, ' ')) all.emplace(name);
    }
    return all;
  }();
  const std::string lower = lowered(word);
  if (!known.contains(lower)) return std::nullopt;
  if (is_or_word(lower)) return Lexeme{Type::symbol, "or"};
  if (const auto found = word_symbols.find(lower); found != word_symbols.end()) {
    return Lexeme{Type::symbol, std::string(found->second)};
  }
  if (is_listed(lower, spelled_letters)) return Lexeme{Type::name, lower};
  return function_named(word);
}

}  // namespace rollmark::math
