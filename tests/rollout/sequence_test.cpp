#include <nlohmann/json.hpp>

#include "base/json.h"
#include "rollmark/sequence.h"
#include "support/support.h"

namespace rollmark {
namespace {

using testing::ElementsAre;

TEST(Sequence, OnlySampledTokensAreTrained) {
  Sequence sequence;
  sequence.append({.origin = Origin::prompt, .ids = {1, 2}});
  sequence.append({.origin = Origin::sampled, .ids = {3}, .logprobs = {-0.5F}});
  sequence.append({.origin = Origin::tool, .ids = {4, 5}});
  const Sequence fork = sequence;
  sequence.append({.origin = Origin::sampled, .ids = {6}, .logprobs = {-2}});

  EXPECT_THAT(sequence.prompt_ids(), ElementsAre(1, 2));
  EXPECT_THAT(sequence.response_ids(), ElementsAre(3, 4, 5, 6));
  EXPECT_THAT(sequence.loss_mask(), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(sequence.logprobs(), ElementsAre(-0.5F, 0, 0, -2));
  EXPECT_THAT(fork.ids(), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_EQ(fork.segments()[0], sequence.segments()[0]);
}

TEST(Sequence, RefusesSegmentsThatWouldMisalignIt) {
  Sequence sequence;
  EXPECT_THROW(sequence.append({.origin = Origin::sampled, .ids = {3}}), Error);
  sequence.append({.origin = Origin::tool, .ids = {3}});
  EXPECT_THROW(sequence.append({.origin = Origin::prompt, .ids = {1}}), Error);
}

TEST(Json, KeepsKeyOrderAndEveryDigit) {
  const std::string text =
      R"({"z":123456789012345678901234567890,"a":[0.1234567890123456789012,2.0,1e-07,-3],"é":{}})";
  EXPECT_EQ(dump_json(parse_json(text)), text);
}

TEST(Json, RefusesDeepNestingAndNamesTheByteOfAnError) {
  EXPECT_THAT([] { parse_json(std::string(1000000, '[')); }, fails_with("nested more than 100"));
  EXPECT_THAT([] { parse_json(R"({"a": 1,})"); }, fails_with("at byte 9"));
}

}  // namespace
}  // namespace rollmark
