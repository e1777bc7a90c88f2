// What rewards read from users and from judges.
#include "base/spec.h"
#include "reward/judge/judge.h"
#include "support/support.h"
#include "text/placeholders.h"
#include "text/steps.h"

namespace rollmark {
namespace {

using testing::ElementsAre;

TEST(Spec, QuotedValuesKeepCommasSpacesAndNewlines) {
  Spec spec(R"(PRM:"a,b", step="{step}, \"x\"\n" , good=" +",server=http://h:1/v1,)");
  EXPECT_EQ(spec.kind, "prm");
  EXPECT_EQ(spec.model, "a,b");
  EXPECT_EQ(spec.take("step"), "{step}, \"x\"\n");
  EXPECT_THAT([&] { spec.refuse_unknown(); }, fails_with("no setting \"good\""));
  EXPECT_EQ(spec.take("good"), " +");
  EXPECT_EQ(spec.take("server"), "http://h:1/v1");
  EXPECT_EQ(spec.without({"server"}), R"(prm:"a,b",good=" +",step="{step}, \"x\"\n")");
  EXPECT_THAT([] { Spec(R"(judge,system="open)"); }, fails_with("Close its quotes"));
}

TEST(Verdict, IsReadInTheFormsThatJudgesWrite) {
  const std::vector<std::string> labels{"1", "2", "3", "4", "10"};
  for (const char* reply :
       {"4", " **4**.\n", "[[4]]", R"({"verdict": "4"})", "{\n  \"verdict\": 4\n}",
        "```json\n{\"verdict\":\"4\"}\n```", "Score: 1 at first.\nVerdict: 4/10",
        "<think>Verdict: 1</think>4", "It is fine.\n\n**Rating:**\n4 out of 10",
        "Score: 4\nThe correct answer: 2", "Verdict: 4\nTheir score: 1"}) {
    EXPECT_EQ(read_verdict(reply, labels), 3) << reply;
  }
  EXPECT_EQ(read_verdict("Verdict: 10", labels), 4);
  EXPECT_EQ(read_verdict(R"json({"verdict": "Good (right)"})json",
                         std::vector<std::string>{"Bad (wrong)", "Good (right)"}),
            1);
}

TEST(Verdict, ANumberThatIsOnlyMentionedIsNone) {
  const std::vector<std::string> labels{"1", "2", "3", "4", "5"};
  for (const char* reply :
       {"", "I cannot rate this.", "It has 3 faults.", "Verdict: 3 or 4", "4.5", ".5", "-4", "7",
        "Verdict: 4/10", "<think>Verdict: 4", R"({"verdict": ")"}) {
    EXPECT_THAT([&] { read_verdict(reply, labels); }, fails_with("none of the labels")) << reply;
  }
}

TEST(Steps, BlankLinesPartThemHoweverTheyAreTyped) {
  EXPECT_THAT(split_steps("\na\nb\r\n\r\nc\n \n\n\nd\n", blank_line),
              ElementsAre("a\nb", "c", "d"));
  EXPECT_THAT(split_steps("a ки\nb ки", " ки\n"), ElementsAre("a", "b"));
  EXPECT_THAT(split_steps(" \n", blank_line), ElementsAre());
}

TEST(Placeholders, AFillingIsNeverFilledAgain) {
  EXPECT_EQ(filled("{a} {{b}} \\frac{1}{c}}", {{"a", "{b}"}, {"b", "x"}}), "{b} {x} \\frac{1}{c}}");
}

}  // namespace
}  // namespace rollmark
