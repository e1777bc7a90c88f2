#include <nlohmann/json.hpp>

#include "reward/text_features.h"
#include "reward/user_text.h"
#include "support/shared_rows.h"

namespace rollmark {
namespace {

TEST(Whitebox, FeaturesAreThoseOfThePublishedCode) {
  REQUIRE_SHARED_DATA();
  for (const Json& row : shared_rows("rewards/whitebox_expected.jsonl", 65)) {
    SCOPED_TRACE(row["name"].get<std::string>());
    std::vector<std::string> roles = row["roles"];
    for (std::string& role : roles) role += row["role_colon"] == true ? ":" : "";
    const std::string response = row["response"];
    const std::string_view kept =
        row["do_strip"] == true ? cut_at_roles(response, roles) : response;
    const TextFeatures features = text_features(kept);
    EXPECT_EQ(kept, row["kept_text"].get<std::string>());
    EXPECT_EQ(features.token_count, row["token_count"].get<int>());
    EXPECT_NEAR(features.length_incentive, row["length_incentive"], 1e-12);
    EXPECT_NEAR(features.unique_trigram_ratio, row["unique_trigram_ratio"], 1e-12);
  }
}

TEST(Whitebox, TheUsersTextIsFoundInARenderedPrompt) {
  REQUIRE_SHARED_DATA();
  for (const Json& row : shared_rows("rewards/combine_expected.jsonl", 143)) {
    const bool uses_reference =
        row["flags"]["reward_branching"] == true && row["qtype"] == "CONSTRAINED";
    if (row["relevance_anchor"].is_null() || uses_reference) continue;
    const std::vector<Message> prompt{{"user", row["prompt"]}};
    EXPECT_EQ(user_text(prompt, {row["system"], row["roles"][0], row["roles"][1]}),
              row["relevance_anchor"].get<std::string>());
  }
}

}  // namespace
}  // namespace rollmark
