#pragma once

#include <unordered_set>

#include "base/bridge.h"
#include "rollmark/tokenizer.h"
#include "text/piece_bytes.h"
#include "text/tokenizer_config.h"

namespace rollmark {

using TokenizerHandle = std::unique_ptr<RmTokenizer, decltype(&rm_tokenizer_free)>;

struct Tokenizer::Impl {
  TokenizerHandle handle;
  PieceBytes piece_bytes;
  /// Added tokens are spelled as they read, whatever the vocabulary's alphabet.
  std::unordered_set<Token> added;
  std::vector<std::string> special_spellings;
  ChatFiles chat_files;
};

}  // namespace rollmark
