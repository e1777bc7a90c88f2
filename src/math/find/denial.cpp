#include "math/find/denial.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "math/find/changes.h"
#include "math/find/mention.h"
#include "math/letters.h"
#include "math/read/labels.h"

namespace rollmark::math {
namespace {

using Type = Piece::Type;

constexpr std::array retractions{
    "scratch that",     "just kidding",    "never mind",   "disregard",         "ignore that",
    "retract",          "take that back",  "oops",         "i forgot",          "my mistake",
    "i made a mistake", "i made an error", "i was wrong",  "t tell which",      "t sure which",
    "t know which",     "t decide",        "t solve",      "one of these must", "one of them must",
    "take your pick",   "i doubt it",      "i doubt that", "i doubt this"};

bool negates(const Piece& piece) { return piece.type == Type::word && is_negation(piece.text); }
bool disapproves(const Piece& piece) {
  return piece.type == Type::word && is_disapproval(piece.text);
}

/// The clause that leads up to a value, which may stand after a colon or on a line of its own.
Pieces clause_before(Pieces before) {
  while (!before.empty() && (before.back().is_mark(':') || before.back().type >= Type::line))
    before = before.first(before.size() - 1);
  const auto start = std::ranges::find_if(before.rbegin(), before.rend(), [](const Piece& piece) {
    return piece.type > Type::math || piece.is_word("so therefore thus hence then and");
  });
  return before.last(start - before.rbegin());
}

/// A word that may stand between "not" and the value that it denies.
bool is_link(const Piece& piece) {
  const bool is_name = piece.is_math() && piece.text.ends_with('=');
  return is_name || is_filler(piece) ||
         piece.is_word(
             "be been the a an possibly ever really even answer correct right final value "
             "result as have get give yield say choose select pick accept take for");
}

/// The last word before the value that is no mere link.
bool governs_value(Pieces clause) {
  const auto last = std::ranges::find_if_not(clause.rbegin(), clause.rend(), is_link);
  if (last == clause.rend()) return false;
  const Piece& earlier = last + 1 == clause.rend() ? *last : *(last + 1);
  if (last->is_word("but")) return earlier.is_word("anything everything all any number");
  if (last->is_word("such")) return true;
  if (last->is_word("pas nicht") || (last->is_word("es é è") && earlier.is_word("no não non")))
    return true;
  if (last->is_word("rule")) return has_word(clause.last(last - clause.rbegin()), "out");
  return negates(*last) ||
         last->is_word(
             "except excluding than instead unlike besides exclude excluded eliminate "
             "eliminated reject rejected discard discarded ruled ruling avoid from like eg");
}

/// "I do not think that", "it is false that", "a wrong answer is".
bool disbelieves(Pieces clause) {
  for (std::size_t at = 0; at < clause.size(); ++at) {
    const Pieces next = first_few(clause.subspan(at + 1), 2);
    if (negates(clause[at]) &&
        has_word(next, "think believe sure certain true case say claim conclude convinced mean"))
      return true;
    if (clause[at].is_word("mistake error misconception trap") && has_word(next, "is be"))
      return true;
    const bool doubts = disapproves(clause[at]) || clause[at].is_word("tempting naive");
    if (doubts && piece_at(next, 0).is_word(
                      "that answer guess approach method count reasoning calculation attempt"))
      return true;
    if (doubts && piece_at(next, 0).is_word("to") &&
        piece_at(next, 1).is_word("say answer think conclude claim write"))
      return true;
    if (clause[at].is_word("doubt") && !piece_at(clause, at - 1).is_word("no without a any"))
      return true;
    if (clause[at].is_word("might may could") && has_word(next, "think expect assume believe"))
      return true;
    if (clause[at].is_word("no") &&
        piece_at(next, 0).is_word("way chance reason longer one circumstances means"))
      return true;
  }
  return has_word(
      clause,
      "wrongly incorrectly mistakenly erroneously falsely naive naively tempted forgetting nobody");
}

/// In "the answer is close to", words that are not understood lead to the value.
bool is_loosely_linked(Pieces clause) {
  const auto verb = std::ranges::find_if(clause.rbegin(), clause.rend(), is_copula);
  if (verb == clause.rend() || !has_word({clause.begin(), verb.base()}, "answer")) return false;
  const auto word = std::find_if_not(verb.base(), clause.end(), is_filler);
  return word != clause.end() && word->type == Type::word && !clause.back().is_word("as") &&
         !word->is_word("the a an that as given found expressed written boxed in our my");
}

/// "For example, write" shows how an answer looks, and "so far" gives a part of one.
bool is_provisional(Pieces before) {
  const auto marks_it = [](const Piece& word, const Piece& next) {
    return (word.is_word("for") && next.is_word("example instance")) ||
           (word.is_word("so thus") && next.is_word("far")) || word.is_word("eg") ||
           (word.is_word("like") && next.is_word("this so"));
  };
  const auto example = std::ranges::adjacent_find(before, marks_it);
  return example != before.end() &&
         !has_word({example + 1, before.end()}, "so therefore thus hence");
}

/// Whether the rest of a value's sentence turns against it: ", but that ...", ", a contradiction".
bool is_objected_to(Pieces after) {
  const auto end = std::ranges::find_if(after, [](const Piece& piece) {
    return piece.is_math() || piece.ends_sentence() ||
           piece.is_word("because since as when if for and other others rest");
  });
  const Pieces words(after.begin(), end);
  const auto mark = std::ranges::find(words, Type::mark, &Piece::type);
  const Pieces remark(mark, words.end());
  const bool has_subject = has_word(remark, "that this it that's it's i i'm");
  const bool is_example = piece_at(after, words.size()).is_word("for") &&
                          piece_at(after, words.size() + 1).is_word("example instance") &&
                          piece_at(after, words.size() + 2).ends_sentence();
  return is_example || std::ranges::any_of(remark, disapproves) ||
         (has_subject && has_word(remark, "but yet though although however except"));
}

/// A verb and its verdict: "is clearly wrong", "does not work".
bool is_verdict(Pieces words) {
  const auto end = std::ranges::find_if(words, [](const Piece& piece) {
    return piece.type != Type::word || piece.is_word("because since as when if for and");
  });
  words = first_few({words.begin(), end}, 6);
  if (words.empty() || !(is_copula(words[0]) || negates(words[0]) || is_objection(words[0].text) ||
                         words[0].is_word("does did would must seems looks turns can")))
    return false;
  const auto negation = std::ranges::find_if(words, negates);
  // "It is a mistake to count twice" speaks of something else.
  if (negation == words.end())
    return (std::ranges::any_of(words, disapproves) || has_word(words, "error too")) &&
           !has_word(words, "to that");
  const Pieces denied = first_few({negation + 1, words.end()}, 4);
  return (denied.size() == 1 && denied[0].is_word("be")) ||
         has_word(
             denied,
             "right correct true answer it possible valid solution work satisfy hold fit result");
}

/// "That is wrong", after any "Wait," or "But".
bool disowns(Pieces pieces) {
  const auto subject = std::ranges::find_if(pieces, [](const Piece& piece) {
    return piece.type != Type::mark &&
           !piece.is_word("wait no hmm but actually oops however sorry although though");
  });
  if (subject == pieces.end()) return false;
  if (subject->is_word("that's it's")) return is_verdict({subject, pieces.end()});
  if (!subject->is_word("that this it which")) return false;
  const bool has_noun =
      subject + 1 != pieces.end() && (subject + 1)->is_word("answer result value");
  return is_verdict({subject + (has_noun ? 2 : 1), pieces.end()});
}

/// "But they are not."
bool contradicts(Pieces pieces) {
  const auto end = std::ranges::find_if(pieces, &Piece::ends_sentence);
  return end != pieces.begin() && pieces[0].is_word("but however") && negates(*(end - 1));
}

}  // namespace

bool is_denied_by(Pieces before) {
  if (is_provisional(before)) return true;
  const Pieces clause = clause_before(before);
  if (clause.empty()) return false;
  const bool supposes = clause[0].is_word("if suppose assume assuming unless") &&
                        !piece_at(clause, 1).is_word("only");
  const bool is_label = clause.size() == 1 && disapproves(clause[0]);
  return supposes || is_label || is_loosely_linked(clause) || governs_value(clause) ||
         operates_on_value(clause) || disbelieves(clause);
}

bool is_rejected_by(Pieces after) {
  if (after.empty()) return false;
  return after[0].text == "?" || (disapproves(after[0]) && piece_at(after, 1).ends_sentence()) ||
         is_verdict(after) || disowns(after) || is_objected_to(after);
}

bool is_spoken_of(Pieces after) {
  const Piece& verb = piece_at(after, 0);
  const bool is_verb = verb.is_word("is was seems looks appears does would might may could") ||
                       negates(verb) || piece_at(after, 1).is_word("been");
  if (!is_verb) return false;
  const Pieces predicate(after.begin(), std::ranges::find_if(after, &Piece::ends_sentence));
  const bool approves =
      piece_at(after, 1).is_word("the our my") ||
      has_word(predicate,
               "answer solution correct right indeed left needed required spent "
               "achievable attained attainable optimal minimal maximal simplest") ||
      (predicate.size() == 2 && predicate[1].is_word("larger smaller greater bigger"));
  return negates(verb) || !approves;
}

bool withdraws(std::string_view text) {
  const std::string lower = lowered(text);
  const auto has = [&lower](std::string_view phrase) { return find_text(lower, phrase) != npos; };
  if (std::ranges::any_of(retractions, has)) return true;
  if (!has("that") && !has("this") && !has("it") && !has("but")) return false;
  const std::vector<Piece> pieces = read_prose(text);
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    const bool starts_clause =
        at == 0 || pieces[at - 1].type > Type::math || pieces[at].is_word("this");
    const Pieces rest = Pieces(pieces).subspan(at);
    if (starts_clause && (disowns(rest) || contradicts(rest))) return true;
  }
  return false;
}

}  // namespace rollmark::math
