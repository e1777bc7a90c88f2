#include "rollmark/tokenizer.h"

#include <nlohmann/json.hpp>

#include "support/support.h"
#include "text/piece_bytes.h"

namespace rollmark {
namespace {

TEST(Tokenizer, CharactersThatSpanTokensSurvive) {
  const Tokenizer tokenizer(find_tokenizer(real_model));
  const std::string text = "naïve 数学 🦜\u00ad\u00a0\t\n x²<|im_end|>";
  const std::vector<Token> ids = tokenizer.encode(text);
  std::string bytes;
  for (const Token id : ids) bytes += tokenizer.bytes(id);
  EXPECT_EQ(bytes, text);
  EXPECT_EQ(tokenizer.decode(ids, /*skip_special=*/false), text);

  const std::vector<Token> parrot = tokenizer.encode("🦜");
  ASSERT_GT(parrot.size(), 1);
  EXPECT_EQ(tokenizer.decode(std::span(parrot).first(1)), "\ufffd");
}

TEST(Tokenizer, TakesAddedTokensThatOnlyTheConfigLists) {
  const TempFolder folder;
  std::filesystem::copy_file(find_tokenizer(real_model) / "tokenizer.json",
                             folder.path() / "tokenizer.json");
  folder.write("tokenizer_config.json",
               R"({"added_tokens_decoder": {"49152": {"content": "<é>", "special": false}}})");
  const Tokenizer tokenizer(folder.path());
  EXPECT_THAT(tokenizer.encode("<é>"), testing::ElementsAre(49152));
  EXPECT_EQ(tokenizer.bytes(49152), "<é>");
}

TEST(PieceBytes, ReadsSentencePieceSpellings) {
  const PieceBytes bytes(parse_json(R"({"type": "Sequence", "decoders": [
      {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
      {"type": "ByteFallback"}, {"type": "Fuse"}]})"));
  EXPECT_EQ(bytes("▁the"), " the");
  EXPECT_EQ(bytes("<0xE6>"), "\xE6");
}

}  // namespace
}  // namespace rollmark
