// Addresses are only parsed here. Nothing is sent to them.
#include "remote/chat_address.h"

#include "support/support.h"

namespace rollmark {
namespace {

TEST(ChatAddress, OnlyOpenAisOwnHostOverHttpsOwnsItsKey) {
  for (const char* url :
       {"https://api.openai.com", "https://API.openai.com:443/v1/", "https://eu.api.openai.com/v1"})
    EXPECT_TRUE(ChatAddress(url).owns_openai_key()) << url;
  for (const char* url : {"http://api.openai.com/v1", "http://eu.api.openai.com:443/v1",
                          "https://api.openai.com:8443/v1", "https://api.openai.com.example/v1",
                          "https://host.example/api.openai.com", "https://notapi.openai.com/v1"})
    EXPECT_FALSE(ChatAddress(url).owns_openai_key()) << url;
}

TEST(ChatAddress, OpenAiAndAzureCountCompletionTokens) {
  EXPECT_TRUE(ChatAddress("https://api.openai.com/v1").counts_completion_tokens());
  EXPECT_TRUE(ChatAddress("https://mine.openai.azure.com/openai/v1").counts_completion_tokens());
  EXPECT_FALSE(ChatAddress("https://host.example/v1").counts_completion_tokens());
}

}  // namespace
}  // namespace rollmark
