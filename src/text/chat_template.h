#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"

struct RmTemplate;

namespace rollmark {

/// A Jinja chat template that renders as it does in transformers. Thread-safe.
class ChatTemplate {
 public:
  /// Throws on a syntax error.
  explicit ChatTemplate(std::string_view source);

  /// `variables` holds `messages`, `add_generation_prompt`, the special tokens and so on.
  /// `now` (2026-01-15T12:00:00) is what a template that reads the clock sees.
  /// Throws a JobFailure if the template goes over its limits on size, memory and work.
  std::string render(const Json& variables, std::string_view now) const;

 private:
  struct LargeRenderings;

  std::shared_ptr<RmTemplate> compiled_;
  std::shared_ptr<LargeRenderings> large_;
};

}  // namespace rollmark
