#pragma once

#include <string>
#include <vector>

#include "remote/http.h"

namespace rollmark {

/// Where a chat API is, and what that tells of it.
class ChatAddress {
 public:
  /// Throws as `url_path` does, but takes Azure's `?api-version=`.
  explicit ChatAddress(const std::string& url);

  /// The address of its chat completions.
  const std::string& route() const { return route_; }
  /// Whether it is OpenAI's own, or the one in OPENAI_BASE_URL.
  bool owns_openai_key() const;
  /// Whether it is known to take `max_completion_tokens`. Other APIs may ignore that field.
  bool counts_completion_tokens() const;

 private:
  bool is_openai() const;

  std::string route_;
  std::string origin_;
  std::string path_;
  std::string api_version_;
};

/// The key in the variable `named`, or else OPENAI_API_KEY if all the addresses own that.
ServerKey chat_key(const std::vector<std::string>& urls, const std::string& named,
                   std::string_view option);

}  // namespace rollmark
