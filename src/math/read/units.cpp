#include "math/read/units.h"

#include <array>
#include <unordered_map>
#include <utility>

#include "base/strings.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

struct Definition {
  std::string_view spellings;
  std::string_view size;
  std::string_view base;
  int power = 1;
  /// A unit to divide by, as the hour of mph.
  std::string_view per{};
};

// clang-format off
constexpr auto definitions = std::to_array<Definition>({
    {"m meter metre", "1", "m"}, {"km kilometer kilometre", "1000", "m"},
    {"cm centimeter centimetre", "0.01", "m"}, {"mm millimeter millimetre", "0.001", "m"},
    {"dm decimeter", "0.1", "m"}, {"nm nanometer", "0.000000001", "m"},
    {"in inch inches", "0.0254", "m"}, {"ft foot feet", "0.3048", "m"}, {"yd yard", "0.9144", "m"},
    {"mi mile", "1609.344", "m"}, {"mph", "1609.344", "m", 1, "h"},
    {"kph kmph", "1000", "m", 1, "h"}, {"ha hectare", "10000", "m", 2},
    {"acre", "4046.8564224", "m", 2}, {"L l liter litre", "0.001", "m", 3},
    {"ml cc milliliter millilitre", "0.000001", "m", 3}, {"gal gallon", "0.003785411784", "m", 3},
    {"qt quart", "0.000946352946", "m", 3}, {"pint", "0.000473176473", "m", 3},
    {"cup", "0.0002365882365", "m", 3},
    {"g gram", "1", "g"}, {"kg kilogram kilo", "1000", "g"}, {"mg milligram", "0.001", "g"},
    {"lb pound", "453.59237", "g"}, {"oz ounce", "28.349523125", "g"}, {"ton tonne", "1", "ton"},
    {"s sec second", "1", "s"}, {"ms millisecond", "0.001", "s"}, {"min minute", "60", "s"},
    {"h hr hour", "3600", "s"}, {"day", "86400", "s"}, {"week", "604800", "s"},
    {"month", "1", "month"}, {"yr year", "12", "month"},
    {"dollar usd euro rupee yuan", "1", "money"}, {"cent pence", "0.01", "money"},
    {"N newton", "1", "N"}, {"kn", "1000", "N"}, {"J joule", "1", "J"}, {"kj", "1000", "J"},
    {"erg", "0.0000001", "J"}, {"W watt", "1", "W"}, {"kw kilowatt", "1000", "W"},
    {"kwh", "3600000", "J"}, {"ev", "1", "eV"}, {"V volt", "1", "V"}, {"A amp ampere", "1", "A"},
    {"ohm omega", "1", "ohm"}, {"hz hertz", "1", "Hz"}, {"khz", "1000", "Hz"}, {"pa pascal", "1", "Pa"},
    {"kpa", "1000", "Pa"}, {"atm", "101325", "Pa"}, {"mol mole", "1", "mol"},
    {"K kelvin", "1", "K"}, {"C celsius", "1", "C"}, {"F fahrenheit", "1", "F"},
    {"rad radian", "1", "rad"}, {"am", "1", "am"}, {"pm", "1", "pm"}});
// clang-format on

const Definition* find_definition(std::string_view word) {
  static const auto by_spelling = [] {
    std::unordered_map<std::string_view, const Definition*> index;
    for (const Definition& definition : definitions) {
      for (const auto spelling : split(definition.spellings, ' ')) index[spelling] = &definition;
    }
    return index;
  }();
  std::string key = word.size() == 1 ? std::string(word) : lowered(word);
  if (key.size() > 2 && key.ends_with('s') && !by_spelling.contains(key)) key.pop_back();
  const auto found = by_spelling.find(key);
  return found == by_spelling.end() ? nullptr : found->second;
}

void multiply(Unit& unit, const Definition& factor, int power) {
  unit.dimension[std::string(factor.base)] += factor.power * power;
  const Expr size = make(Kind::number, std::string(factor.size));
  unit.size = times(unit.size, raised(size, integer(power)));
  if (!factor.per.empty()) multiply(unit, *find_definition(factor.per), -power);
}

/// The k of kΩ and the μ of μm, which are lexemes of their own.
std::optional<std::string_view> prefix_size(const std::vector<std::string_view>& parts,
                                            std::size_t at) {
  if (at + 1 == parts.size()) return std::nullopt;
  if (parts[at] == "mu") return "0.000001";
  if (parts[at + 1] != "Omega" || !is_listed(parts[at], "k M m")) return std::nullopt;
  if (parts[at] == "m") return "0.001";
  return parts[at] == "k" ? "1000" : "1000000";
}

int power_named(std::string_view word) {
  if (is_listed(word, "square sq squared")) return 2;
  if (is_listed(word, "cubic cu cubed")) return 3;
  if (!word.starts_with('^') || word.size() > 3) return 1;
  return parse_number<int>(word.substr(1)).value_or(1);
}

}  // namespace

bool is_unit_word(std::string_view word) { return find_definition(word) != nullptr; }

std::optional<std::string_view> scale_of(std::string_view word) {
  static const std::unordered_map<std::string_view, std::string_view> factors{
      {"dozen", "12"},        {"hundred", "100"},        {"thousand", "1000"},
      {"million", "1000000"}, {"billion", "1000000000"}, {"trillion", "1000000000000"},
      {"万", "10000"},        {"亿", "100000000"}};
  const auto found = factors.find(lowered(word));
  if (found == factors.end()) return std::nullopt;
  return found->second;
}

std::optional<Unit> read_unit(std::string_view words) {
  const std::vector<std::string_view> parts = split(words, ' ');
  if (parts[0] == "mod") return Unit{.dimension = {{std::string(words), 1}}, .size = integer(1)};
  Unit unit{.dimension = {}, .size = integer(1)};
  int sign = 1;
  int power = 1;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (const auto prefix = prefix_size(parts, at)) {
      unit.size = times(unit.size, raised(make(Kind::number, std::string(*prefix)), integer(sign)));
    } else if (const Definition* factor = find_definition(parts[at])) {
      if (at + 1 < parts.size() && power_named(parts[at + 1]) != 1)
        power = power_named(parts[++at]);
      multiply(unit, *factor, sign * std::exchange(power, 1));
      // A price is the same price with or without its "per day".
      if (factor->base == "money") break;
    } else if (parts[at] == "/" || parts[at] == "per") {
      sign = -1;
    } else if (power = power_named(parts[at]); power == 1) {
      break;
    }
  }
  if (unit.dimension.empty()) return std::nullopt;
  return unit;
}

}  // namespace rollmark::math
