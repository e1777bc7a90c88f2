#include "rollmark/tokenizer.h"

#include <cstring>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "text/tokenizer_config.h"
#include "text/tokenizer_impl.h"

namespace rollmark {
namespace {

TokenizerHandle load(const std::filesystem::path& folder) {
  const auto path = folder / "tokenizer.json";
  const Json config = read_tokenizer_config(folder);
  const std::string added = dump_json(added_tokens(config));
  RmTokenizer* handle = nullptr;
  const BridgeReply reply = call_bridge(
      rm_tokenizer_new, borrowed(read_tokenizer_json(folder, config)), borrowed(added), &handle);
  if (reply.status != RM_OK) {
    fail(ErrorCode::model, "{}: not a valid tokenizer ({}). Download or save it again.",
         path.string(), reply.bytes);
  }
  return {handle, rm_tokenizer_free};
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder) : Tokenizer(folder, folder) {}

Tokenizer::Tokenizer(const std::filesystem::path& folder,
                     const std::filesystem::path& template_folder) {
  TokenizerHandle handle = load(folder);
  const Json about =
      parse_json(call_bridge(rm_tokenizer_describe, handle.get()).value(ErrorCode::model));
  impl_ =
      std::make_shared<const Impl>(Impl{.handle = std::move(handle),
                                        .piece_bytes = PieceBytes(about["decoder"]),
                                        .added = about["added"],
                                        .special_spellings = about["special"],
                                        .chat_files = read_chat_files(folder, template_folder)});
}

std::vector<Token> Tokenizer::encode(std::string_view text, bool add_special) const {
  const std::string bytes =
      call_bridge(rm_tokenizer_encode, impl_->handle.get(), borrowed(text), add_special)
          .value(ErrorCode::input);
  std::vector<Token> ids(bytes.size() / sizeof(Token));
  if (!ids.empty()) std::memcpy(ids.data(), bytes.data(), bytes.size());
  return ids;
}

std::string Tokenizer::decode(std::span<const Token> ids, bool skip_special) const {
  return call_bridge(rm_tokenizer_decode, impl_->handle.get(), ids.data(), ids.size(), skip_special)
      .value(ErrorCode::input);
}

std::string Tokenizer::bytes(Token id) const {
  std::string piece =
      call_bridge(rm_tokenizer_piece, impl_->handle.get(), id).value(ErrorCode::input);
  if (impl_->added.contains(id)) return piece;
  return impl_->piece_bytes(piece);
}

}  // namespace rollmark
