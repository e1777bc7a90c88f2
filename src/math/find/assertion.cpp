#include "math/find/assertion.h"

#include <algorithm>

#include "math/find/denial.h"
#include "math/find/mention.h"
#include "math/find/rivals.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

using Type = Piece::Type;

constexpr WordList subordinators = "since because when if after although while given as";
constexpr WordList measuring_verbs =
    "measures weighs costs cost takes take lasts pays pay paid earns earn earned makes make made "
    "needs need spends spend spent saves save saved receives receive gets";

/// What follows the last ", so" or colon that still has math after it.
Pieces after_reasons(Pieces sentence) {
  for (std::size_t at = sentence.size(); at-- > 1;) {
    const Piece& before = sentence[at - 1];
    const bool starts_result = sentence[at].is_word("so therefore thus hence") &&
                               (before.type != Type::word || before.is_word("and"));
    const bool starts_clause = before.is_mark(':') && sentence[at].type == Type::word;
    if ((starts_result || starts_clause) && has_math(sentence.subspan(at)))
      return sentence.subspan(at);
  }
  return sentence;
}

/// Without a leading "Since ...,", "With ...," or "Adding ...,".
Pieces after_opening(Pieces sentence) {
  const auto start = std::ranges::find_if(sentence, [](const Piece& piece) {
    return piece.type <= Type::math && !piece.is_word("so therefore thus hence and but then");
  });
  if (start == sentence.end()) return sentence;
  const auto comma =
      std::find_if(start, sentence.end(), [](const Piece& piece) { return piece.is_mark(','); });
  if (comma == sentence.end() && start->is_word("as after")) return sentence;
  const Pieces rest(comma == sentence.end() ? comma : comma + 1, sentence.end());
  const bool is_phrase = start->is_word("with by at for in from of out") ||
                         (start->type == Type::word && start->text.ends_with("ing"));
  const bool is_list =
      !rest.empty() && rest[0].is_math() && (comma - 1)->is_math() && rest.size() < 3;
  return start->is_word(subordinators) || (is_phrase && has_math(rest) && !is_list) ? rest
                                                                                    : sentence;
}

/// Without a "because ..." or a "when ..." that follows a value.
Pieces before_afterthought(Pieces sentence) {
  bool has_value = false;
  for (std::size_t at = 2; at < sentence.size(); ++at) {
    has_value |= sentence[at - 1].is_math() && sentence[at - 2].type != Type::mark &&
                 !sentence[at - 2].is_word("of for at the");
    if (has_value && sentence[at].is_word("since because when if which where while but whereas "
                                          "attained achieved occurring not")) {
      return sentence.first(at);
    }
  }
  return sentence;
}

/// How firmly a sentence puts a mention forward, from least to most.
enum class Weight { none, in_passing, object, measure, equation, predicate, bold, named };

bool is_number_token(std::string_view text) {
  const std::string_view digits = leading(text, is_digit);
  const bool is_ordinal = !digits.empty() && is_listed(text.substr(digits.size()), "st nd rd th");
  return !is_ordinal && (std::ranges::any_of(text, is_digit) || text.size() > 3);
}

/// As "44 is the correct answer".
bool is_named_after(Pieces clause, std::size_t at) {
  while (at < clause.size() && clause[at].type == Type::word && !is_copula(clause[at])) ++at;
  if (!piece_at(clause, at).is_word("is are be")) return false;
  const Pieces rest = clause.subspan(at + 1, std::min<std::size_t>(3, clause.size() - at - 1));
  return has_word(rest, "correct answer right solution result") && !has_word(rest, "not");
}

/// Whether the words before a value, other than a copula, lead up to it: "a total of", "ends at".
bool leads_to_value(const Piece& first, const Piece& second) {
  if (second.is_word("of"))
    return first.is_word("total sum profit average value probability result area minimum maximum");
  if (second.is_word("to")) return first.is_word("sum up tends converges");
  if (second.is_word("at"))
    return first.is_word("ends end finishes arrives arrive meet intersect travels moves");
  if (second.is_word("with")) return first.is_word("up left go");
  if (second.is_word("choose pick select")) return !first.is_word("to");
  return second.is_word("option choice point");
}

/// "She needs at least 12" and "at most 12 can fit" give the number that was asked for.
bool is_bound_asked_for(Pieces lead) {
  if (has_word(lead, "answer result")) return false;
  return lead.back().is_word("least")
             ? has_word(lead, "need needs needed require requires required must take takes")
             : has_word(lead, "can could");
}

/// In "the answer is close to 16", words that are not understood stand between the two.
bool follows_answer_loosely(Pieces lead) {
  const auto answer =
      std::ranges::find_if(lead, [](const Piece& piece) { return piece.is_word("answer result"); });
  return answer != lead.end() && answer + 1 != lead.end() &&
         (is_copula(answer[1]) || answer[1].is_word("has")) &&
         !has_word({answer, lead.end()}, "that");
}

/// "Option B is 6" and "the second option is 6" describe an option, and choose none.
bool describes_option(Pieces clause, const Mention& mention) {
  constexpr WordList options = "option choice candidate candidates possibility";
  const Pieces lead = clause.first(mention.start);
  if (!has_word(lead, options) ||
      has_word(clause, "correct right best only answer closest matches"))
    return false;
  return !lead.back().is_word(options) || piece_at(clause, mention.end).is_word("is gives equals");
}

Weight weight_of(Pieces clause, const Mention& mention, bool all_bold) {
  std::size_t at = mention.start;
  while (at > 0 && (is_filler(clause[at - 1]) || clause[at - 1].type >= Type::line)) --at;
  const Piece& verb = piece_at(clause, at - 1);
  const Piece& before = piece_at(clause, mention.start - 1);
  const Pieces lead = clause.first(mention.start);
  if (verb.is_word("step chapter part case problem question no theorem lemma figure section") ||
      is_denied_by(lead) || (before.is_word("least most") && !is_bound_asked_for(lead))) {
    return Weight::none;
  }
  if (is_named_after(clause, mention.end)) return Weight::named;
  if (describes_option(clause, mention)) return Weight::none;
  const bool is_predicate = is_copula(verb) || verb.is_mark(':') ||
                            leads_to_value(piece_at(clause, mention.start - 2), before);
  const bool is_aside = !is_predicate && before.is_word(
                                             "after in for at on over from of to the all these "
                                             "those every each per into during within "
                                             "using across among her his their its first last");
  if (!is_predicate && follows_answer_loosely(lead)) return Weight::none;
  if (clause[mention.start].is_bold && !all_bold)
    return is_aside ? Weight::predicate : Weight::bold;
  if (is_predicate) return Weight::predicate;
  if (!is_number_token(mention.text)) return Weight::none;
  if (mention.text.find('=') != npos && !before.is_word("at for")) return Weight::equation;
  if (before.is_word("of")) return Weight::none;
  if (is_aside || piece_at(clause, mention.end).is_word("is was has fails does doesn't"))
    return Weight::in_passing;
  return verb.is_word(measuring_verbs) ? Weight::measure : Weight::object;
}

/// The numbers in "Now add 5 to it" are only what the work starts from.
bool is_instruction(Pieces clause) {
  const auto verb = std::ranges::find_if(clause, [](const Piece& piece) {
    return piece.type <= Type::math && !piece.is_word("now then first finally so and we");
  });
  return verb != clause.end() && !has_word(clause, "get obtain giving getting yielding") &&
         verb->is_word(
             "compute calculate determine evaluate add subtract multiply divide substitute plug "
             "use apply solve simplify convert count");
}

/// As in "Or 6", "Second guess: 6" and "she pays 5 or she pays 6".
bool is_second_guess(Pieces clause, std::size_t at) {
  const bool follows_first = clause[0].is_word("or otherwise second third another");
  if (follows_first && is_offered(clause, at)) return true;
  const auto repeats = [subject = clause.first(at)](const Piece& word, const Piece& next) {
    return word.is_word("or") && next.is_word("he she they it we") &&
           has_math({subject.data(), &word});
  };
  return std::ranges::adjacent_find(clause.first(at), repeats) != clause.first(at).end();
}

std::optional<std::string> bold_words(Pieces clause) {
  const auto start = std::ranges::find(clause, true, &Piece::is_bold);
  if (start == clause.end() || start == clause.begin()) return std::nullopt;
  return words_at({start, std::ranges::find(start, clause.end(), false, &Piece::is_bold)}, 0);
}

/// The words after the last copula, as in "so the function is even".
std::optional<std::string> predicate_words(Pieces clause) {
  for (std::size_t at = clause.size(); at-- > 0;) {
    if (!clause[at].is_word("is are was be")) continue;
    if (piece_at(clause, at - 1).is_word("there")) return words_at(clause, at - 1);
    while (is_filler(piece_at(clause, at + 1))) ++at;
    return words_at(clause, at + 1);
  }
  return std::nullopt;
}

}  // namespace

Pieces first_sentence(Pieces pieces) {
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    if (!pieces[at].ends_sentence()) continue;
    const Piece& before = piece_at(pieces, at - 1);
    const bool is_open = before.is_mark(':') || is_copula(before);
    const bool in_list = before.is_math() && piece_at(pieces, at - 2).type == Type::bullet &&
                         piece_at(pieces, at + 1).type == Type::bullet &&
                         piece_at(pieces, at + 2).is_math();
    if (pieces[at].type == Type::stop || (!is_open && !in_list)) return pieces.first(at + 1);
  }
  return pieces;
}

bool concludes(Pieces sentence) {
  return has_word(sentence,
                  "so therefore thus hence consequently finally altogether conclusion total "
                  "answer result means confident");
}

std::optional<std::string> asserted_value(Pieces pieces, bool is_announced) {
  if (pieces.empty()) return std::nullopt;
  const Pieces sentence = first_sentence(pieces);
  const Pieces clause = before_afterthought(after_opening(after_reasons(sentence)));
  const std::size_t offset = clause.data() - pieces.data();
  const bool all_bold = std::ranges::all_of(
      clause, [](const Piece& piece) { return piece.is_bold || piece.type != Type::word; });
  Weight best = Weight::none;
  std::string value;
  bool is_void = false;
  for (std::size_t at = 0; at < clause.size(); ++at) {
    if (!clause[at].is_math()) continue;
    // A second guess may stand outside the clause.
    Mention mention = mention_at(pieces, offset + at);
    mention.start = at;
    mention.end = std::min(mention.end - offset, clause.size());
    const Weight weight = weight_of(clause, mention, all_bold);
    // Of two objects the first is the verb's. Otherwise the later mention is the result.
    if (weight > best || (weight == best && weight > Weight::object)) {
      best = weight;
      value = mention.text;
      is_void = mention.is_void || is_second_guess(clause, at);
    }
    at = mention.end - 1;
  }
  if (is_void && best >= Weight::in_passing) return std::nullopt;
  if (auto words = best < Weight::equation ? bold_words(clause) : std::nullopt) return words;
  if (best >= (is_instruction(clause) ? Weight::equation : Weight::object)) return value;
  if (auto words = is_announced || concludes(sentence) || sentence[0].is_word("there") ||
                           has_word(sentence, "domain range")
                       ? predicate_words(clause)
                       : std::nullopt)
    return words;
  if (best == Weight::in_passing && is_announced) return value;
  return std::nullopt;
}

std::optional<std::string> stated_value(Pieces pieces) {
  const auto first = std::ranges::find_if(pieces, &Piece::is_math);
  const auto is_verb = [](const Piece& piece) {
    return is_copula(piece) || piece.is_word(measuring_verbs) || piece.is_word("has have had");
  };
  const Pieces sentence = first_sentence(pieces);
  const bool has_verb =
      std::any_of(pieces.begin(), first, is_verb) ||
      (first != pieces.end() && first + 1 != pieces.end() && (first + 1)->is_word("is"));
  if (!has_verb || has_math(pieces.subspan(sentence.size())) ||
      has_word(sentence, "if unless otherwise") || is_tentative(sentence))
    return std::nullopt;
  return asserted_value(pieces, true);
}

}  // namespace rollmark::math
