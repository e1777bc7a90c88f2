#include "text/chat_template.h"

#include "core/bridge.h"
#include "core/strings.h"

namespace rollmark {
namespace {

/// transformers' `generation` block only marks the assistant's text. A `with` block, which
/// changes nothing, takes its place and keeps its white-space controls.
std::string without_generation_tags(std::string_view source) {
  std::string result;
  while (true) {
    const std::size_t open = source.find("{%");
    const std::size_t close = source.find("%}", open);
    if (close == std::string_view::npos) return result.append(source);
    const std::string_view tag = source.substr(open, close + 2 - open);
    const std::size_t first = std::min(tag.find_first_not_of("{%}-+ \t\n"), tag.size());
    const std::string_view word = tag.substr(first, tag.find_last_not_of("%}-+ \t\n") + 1 - first);
    const bool is_mark = word == "generation" || word == "endgeneration";
    result.append(source.substr(0, open));
    result.append(is_mark ? replaced(tag, "generation", "with") : tag);
    source.remove_prefix(close + 2);
  }
}

}  // namespace

ChatTemplate::ChatTemplate(std::string_view source) {
  // Jinja2 reads every line ending in a template as a newline.
  const std::string text = without_generation_tags(replaced(source, "\r\n", "\n"));
  RmTemplate* compiled = nullptr;
  call_bridge(rm_template_new, borrowed(text), &compiled).value(ErrorCode::model);
  compiled_.reset(compiled, rm_template_free);
}

std::string ChatTemplate::render(const Json& variables, std::string_view now) const {
  return call_bridge(rm_template_render, compiled_.get(), borrowed(dump_json(variables)),
                     borrowed(now))
      .value(ErrorCode::input);
}

}  // namespace rollmark
