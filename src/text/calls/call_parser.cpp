#include "text/calls/call_parser.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "rollout/reasoning.h"
#include "text/calls/harmony.h"
#include "text/calls/syntax.h"

namespace rollmark {
namespace {

using calls::Reader;
using calls::Syntax;

/// One pass over a turn. A call is read whole, so a tag inside its arguments is only text.
class Scan {
 public:
  Scan(const Syntax& syntax, const Json& tools, std::string_view text)
      : syntax_(syntax), text_(text), reader_{.rest = text, .tools = tools} {}

  void skip_reasoning_opened_in(std::string_view before) {
    for (const ReasoningTags& tags : reasoning_tags_around_calls) {
      if (!trimmed(before).ends_with(tags.open)) continue;
      has_reasoned_ = true;
      keep_through(tags.close);
    }
  }

  ParsedTurn run(bool reads_reasoning) && {
    while (!reader_.rest.empty()) {
      if (!reads_reasoning && passes_reasoning()) continue;
      if (reader_.calls.size() <= most_calls && at_call()) {
        read_call();
      } else if (!passes_wrapper()) {
        keep(1);
      }
    }
    return {.content = std::move(content_),
            .answer = std::move(answer_),
            .reasoning = "",
            .calls = std::move(reader_.calls)};
  }

 private:
  void keep(std::size_t size) {
    const std::string_view kept = reader_.rest.substr(0, size);
    content_ += kept;
    answer_ += kept;
    reader_.rest.remove_prefix(kept.size());
    if (!trimmed(kept, " \t").empty()) starts_line_ = kept.ends_with('\n') || kept.size() > 1;
  }

  void keep_through(std::string_view tag) {
    const std::size_t at = tag.empty() ? tag.npos : reader_.rest.find(tag);
    keep(at == tag.npos ? at : at + tag.size());
  }

  bool passes_reasoning() {
    for (const ReasoningTags& tags : reasoning_tags_around_calls) {
      const bool was_reasoning = !has_reasoned_ && reader_.rest.starts_with(tags.close);
      if (!was_reasoning && !reader_.rest.starts_with(tags.open)) continue;
      if (was_reasoning) {
        // Some models never write the opening tag.
        content_ = text_.substr(0, text_.size() - reader_.rest.size());
        answer_ = content_;
        reader_.calls.clear();
      }
      has_reasoned_ = true;
      keep_through(tags.close);
      return true;
    }
    return false;
  }

  bool passes_wrapper() {
    return std::ranges::any_of(syntax_.wrappers,
                               [this](std::string_view tag) { return consume(reader_.rest, tag); });
  }

  bool at_call() const {
    const auto is_next = [this](std::string_view tag) { return reader_.rest.starts_with(tag); };
    if (std::ranges::any_of(syntax_.openers, is_next)) return true;
    return syntax_.starts_bare != nullptr && syntax_.starts_bare(reader_, starts_line_);
  }

  void read_call() {
    const std::string_view start = reader_.rest;
    const std::size_t count = reader_.calls.size();
    try {
      syntax_.read(reader_);
    } catch (const Error& error) {
      reader_.rest = start;
      reader_.calls.resize(count);
      reader_.calls.push_back({.fault = error.what()});
      const std::size_t answered = answer_.size();
      keep_through(syntax_.closer);
      answer_.resize(answered);
    }
  }

  const Syntax& syntax_;
  std::string_view text_;
  Reader reader_;
  std::string content_;
  std::string answer_;
  /// Only spaces have come since a line break, or since the end of the reasoning.
  bool starts_line_ = true;
  bool has_reasoned_ = false;
};

const Syntax* find_syntax(std::string_view name) {
  const auto all = calls::syntaxes();
  const auto found = std::ranges::find(all, replaced(lowered(name), "_", "-"), &Syntax::name);
  if (found != all.end()) return &*found;
  fail(ErrorCode::usage, "--tool-parser must be one of {}, not \"{}\".",
       fmt::join(CallParser::names(), ", "), excerpt(name));
}

}  // namespace

CallParser::CallParser(std::string_view name, const Json& tools, bool reads_reasoning)
    : syntax_(find_syntax(name)),
      tools_(std::make_shared<const Json>(tools)),
      reads_reasoning_(reads_reasoning) {}

std::vector<std::string_view> CallParser::names() {
  std::vector<std::string_view> names;
  for (const Syntax& syntax : calls::syntaxes()) names.push_back(syntax.name);
  return names;
}

void CallParser::check_name(std::string_view name) { find_syntax(name); }

std::string_view CallParser::name() const { return syntax_->name; }

bool CallParser::is_mentioned_in(std::string_view text) const {
  return std::ranges::any_of(syntax_->openers,
                             [text](std::string_view tag) { return text.find(tag) != text.npos; });
}

ParsedTurn CallParser::parse(std::string_view text, std::string_view before) const {
  ParsedTurn turn;
  if (syntax_->read == nullptr) {
    turn = calls::parse_harmony(text, *tools_);
  } else {
    Scan scan(*syntax_, *tools_, text);
    if (!reads_reasoning_) scan.skip_reasoning_opened_in(before);
    turn = std::move(scan).run(reads_reasoning_);
  }
  if (turn.calls.size() > most_calls) {
    turn.calls.resize(most_calls);
    turn.calls.push_back(
        {.fault = fmt::format("a turn may have {} calls, and no more were run", most_calls)});
  }
  return turn;
}

}  // namespace rollmark
