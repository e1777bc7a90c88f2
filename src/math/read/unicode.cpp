#include "math/read/unicode.h"

#include <bit>
#include <unordered_map>

#include "base/strings.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

using Spellings = std::unordered_map<std::string_view, std::string_view>;

// clang-format off
const Spellings symbols{
    {"−", "-"}, {"–", "-"}, {"‑", "-"}, {"‐", "-"}, {"—", " ; "}, {"×", "\\times "},
    {"·", "\\cdot "}, {"⋅", "\\cdot "}, {"∙", "\\cdot "}, {"∗", "*"}, {"÷", "\\div "}, {"⁄", "/"},
    {"∕", "/"}, {"∶", ":"}, {"±", "\\pm "}, {"∓", "\\mp "}, {"√", "\\sqrt "}, {"∛", "\\sqrt[3]"},
    {"∜", "\\sqrt[4]"}, {"∞", "\\infty "}, {"≤", "<="}, {"⩽", "<="}, {"≦", "<="}, {"≥", ">="},
    {"⩾", ">="}, {"≧", ">="}, {"≠", "\\ne "}, {"≈", "\\approx "}, {"≡", "\\equiv "},
    {"∈", "\\in "}, {"∪", "\\cup "}, {"∩", "\\cap "}, {"∖", "\\setminus "}, {"∅", "\\emptyset "},
    {"Ø", "\\emptyset "}, {"∨", " or "}, {"∧", " and "}, {"∣", "|"}, {"ℝ", "\\mathbb{R}"},
    {"ℤ", "\\mathbb{Z}"}, {"ℕ", "\\mathbb{N}"}, {"ℚ", "\\mathbb{Q}"}, {"°", "^\\circ "},
    {"º", "^\\circ "}, {"℃", "^\\circ C"}, {"℉", "^\\circ F"}, {"′", "'"}, {"’", "'"},
    {"‘", "'"}, {"«", "\""}, {"»", "\""}, {"「", "\""}, {"」", "\""}, {"„", "\""},
    {"∉", "\\notin "}, {"∀", "\\forall "}, {"\u2126", "\\Omega "}, {"‰", "/1000"}, {"⋯", "..."},
    {"“", "\""}, {"”", "\""}, {"∠", "\\angle "}, {"△", "\\triangle "}, {"⌊", "\\lfloor "},
    {"⌋", "\\rfloor "}, {"⌈", "\\lceil "}, {"⌉", "\\rceil "}, {"⟨", "\\langle "},
    {"⟩", "\\rangle "}, {"∑", "\\sum "}, {"∏", "\\prod "}, {"∫", "\\int "}, {"…", "..."},
    {"⇒", "\\implies "}, {"⟹", "\\implies "}, {"→", "\\to "}, {"∴", " therefore "}, {"•", "* "},
    {"€", "\\$"}, {"£", "\\$"}, {"¥", "\\$"}, {"₹", "\\$"}, {"¢", " cents"}, {"。", ". "},
    {"、", ", "}, {"，", ", "}, {"：", ": "}, {"【", " "}, {"】", " "}, {"或", " or "},
    {"和", " and "}, {"\u00a0", " "}, {"\u3000", " "}, {"\u200b", ""}, {"\ufeff", ""},
    {"\u0305", "\\repeats "}, {"\u0304", "\\repeats "},
    {"½", "\\frac{1}{2}"}, {"⅓", "\\frac{1}{3}"}, {"⅔", "\\frac{2}{3}"}, {"¼", "\\frac{1}{4}"},
    {"¾", "\\frac{3}{4}"}, {"⅕", "\\frac{1}{5}"}, {"⅖", "\\frac{2}{5}"}, {"⅗", "\\frac{3}{5}"},
    {"⅘", "\\frac{4}{5}"}, {"⅙", "\\frac{1}{6}"}, {"⅚", "\\frac{5}{6}"}, {"⅐", "\\frac{1}{7}"},
    {"⅛", "\\frac{1}{8}"}, {"⅜", "\\frac{3}{8}"}, {"⅝", "\\frac{5}{8}"}, {"⅞", "\\frac{7}{8}"},
    {"⅑", "\\frac{1}{9}"}, {"⅒", "\\frac{1}{10}"},
    {"α", "\\alpha "}, {"β", "\\beta "}, {"γ", "\\gamma "}, {"δ", "\\delta "}, {"ε", "\\epsilon "},
    {"η", "\\eta "}, {"θ", "\\theta "}, {"κ", "\\kappa "}, {"λ", "\\lambda "}, {"μ", "\\mu "},
    {"µ", "\\mu "}, {"ν", "\\nu "}, {"ξ", "\\xi "}, {"π", "\\pi "}, {"ρ", "\\rho "},
    {"σ", "\\sigma "}, {"τ", "\\tau "}, {"φ", "\\phi "}, {"ϕ", "\\phi "}, {"χ", "\\chi "},
    {"ψ", "\\psi "}, {"ω", "\\omega "}, {"Γ", "\\Gamma "}, {"Δ", "\\Delta "}, {"Ω", "\\Omega "},
    {"ℏ", "\\hbar "}};

const Spellings superscripts{
    {"⁰", "0"}, {"¹", "1"}, {"²", "2"}, {"³", "3"}, {"⁴", "4"}, {"⁵", "5"}, {"⁶", "6"}, {"⁷", "7"},
    {"⁸", "8"}, {"⁹", "9"}, {"⁺", "+"}, {"⁻", "-"}, {"⁽", "("}, {"⁾", ")"}, {"ⁿ", "n"}, {"ⁱ", "i"},
    {"ˣ", "x"}, {"ʸ", "y"}, {"ᵏ", "k"}, {"ᵐ", "m"}, {"ᵗ", "t"}, {"ᵃ", "a"}, {"ᵇ", "b"}};

const Spellings subscripts{
    {"₀", "0"}, {"₁", "1"}, {"₂", "2"}, {"₃", "3"}, {"₄", "4"}, {"₅", "5"}, {"₆", "6"}, {"₇", "7"},
    {"₈", "8"}, {"₉", "9"}, {"₊", "+"}, {"₋", "-"}, {"ₙ", "n"}, {"ₖ", "k"}, {"ᵢ", "i"}};
// clang-format on

/// Takes a run of raised or lowered characters.
bool take_script(std::string_view& text, const Spellings& script, char mark, std::string& out) {
  if (!script.contains(first_character(text))) return false;
  out += mark;
  out += '{';
  for (auto found = script.find(first_character(text)); found != script.end();
       found = script.find(first_character(text))) {
    out += found->second;
    text.remove_prefix(found->first.size());
  }
  out += '}';
  return true;
}

char32_t code_point(std::string_view character) {
  char32_t code = static_cast<unsigned char>(character[0]) & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3FU);
  return code;
}

void append_other(std::string_view character, std::string& out) {
  const char32_t code = code_point(character);
  const bool is_spacing = (code >= 0x2000 && code <= 0x200A) || code == 0x202F;
  const bool is_picture = (code >= 0x25A0 && code <= 0x27BF) || code >= 0x1F000 || code == 0xFE0F;
  if (is_listed(character, "❌ ✗ ✘ ❎ 🚫")) {
    out += " wrong ";
  } else if (code >= 0xFF01 && code <= 0xFF5E) {
    out += static_cast<char>(code - 0xFF01 + '!');
  } else {
    out += is_spacing || is_picture ? " " : character;
  }
}

}  // namespace

std::string_view first_character(std::string_view text) {
  const int length = std::countl_one(static_cast<unsigned char>(char_at(text, 0)));
  if (length < 2 || length > 4) return text.substr(0, 1);
  return text.substr(0, 1 + leading(text.substr(1, length - 1), continues_character).size());
}

std::string without_unicode_math(std::string_view text) {
  std::string out;
  while (true) {
    const std::string_view plain = leading(text, is_ascii);
    out += plain;
    text.remove_prefix(plain.size());
    if (text.empty()) return out;
    if (take_script(text, superscripts, '^', out) || take_script(text, subscripts, '_', out)) {
      continue;
    }
    const std::string_view character = first_character(text);
    text.remove_prefix(character.size());
    if (const auto found = symbols.find(character); found != symbols.end()) {
      out += found->second;
    } else {
      append_other(character, out);
    }
  }
}

}  // namespace rollmark::math
