// cases.jsonl was written for this project. Its cases are model-written and model-labelled.
#include <future>
#include <nlohmann/json.hpp>

#include "core/json.h"
#include "rollmark/math.h"
#include "support/support.h"

namespace rollmark {
namespace {

const std::string shared = "../shared/data/math/";

std::vector<Json> rows_of(const std::string& path) {
  std::ifstream file(path);
  std::vector<Json> rows;
  for (std::string line; std::getline(file, line);) rows.push_back(parse_json(line));
  return rows;
}

Score graded(const Json& row, const char* response = "response",
             const char* reference = "reference") {
  return verify_math(row[response].get<std::string>(), row[reference].get<std::string>());
}

void expect_labels(const std::string& path, std::size_t least_rows) {
  const std::vector<Json> rows = rows_of(path);
  EXPECT_GE(rows.size(), least_rows);
  for (const Json& row : rows) {
    EXPECT_EQ(graded(row).value, row["label"] == true ? 1 : 0) << dump_json(row).substr(0, 400);
  }
}

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int done = 0; done < count; ++done) result += text;
  return result;
}

TEST(Grader, AgreesWithTheProjectsCases) { expect_labels("tests/math/cases.jsonl", 700); }

TEST(Grader, AgreesWithTheEdgeAndCostlyCases) {
  REQUIRE_SHARED_DATA();
  expect_labels(shared + "edge_cases.jsonl", 223);
  expect_labels(shared + "costly_cases.jsonl", 22);
}

TEST(Grader, DiffersFromTheLabelsOfRealResponsesOnlyWhereTheyAreWrong) {
  REQUIRE_SHARED_DATA();
  std::vector<std::string> ids;
  for (const Json& row : rows_of(shared + "responses.jsonl")) {
    if (graded(row).value != (row["label"] == true ? 1 : 0)) ids.push_back(row["id"]);
  }
  EXPECT_THAT(ids, testing::UnorderedElementsAre("gemma-2-27b-it/olympiadbench/179",
                                                 "gemma-2-27b-it/olympiadbench/303",
                                                 "sky-t1-27b/math500/279"));
}

TEST(Grader, EveryPublishedSolutionMatchesItsOwnAnswer) {
  REQUIRE_SHARED_DATA();
  for (const Json& row : rows_of(shared + "math500.jsonl")) {
    EXPECT_EQ(graded(row, "solution", "answer").value, 1) << row["unique_id"];
  }
  for (const Json& row : rows_of(shared + "gsm8k_test.jsonl")) {
    EXPECT_EQ(graded(row, "answer", "answer").value, 1) << row["answer"];
  }
}

TEST(Grader, ABrokenReferenceIsAnErrorWhateverTheResponse) {
  for (const char* reference : {"", " \n", "$$", "\\text{}", "\\boxed{}", "\\frac{1}{", "\\frac{1}",
                                "3+", "(1, 2", "5}", "1/0", "???", "nan", "N/A", "steps\n####"}) {
    for (const std::string& response : {std::string(), "\\boxed{" + std::string(reference) + "}"}) {
      const Score score = verify_math(response, reference);
      EXPECT_EQ(score.status, ScoreStatus::error) << reference;
      EXPECT_EQ(score.value, std::nullopt) << reference;
    }
  }
}

TEST(Grader, SaysWhatItFoundAndWhy) {
  const Score wrong = verify_math("So it is \\boxed{\\frac{1}{3}}.", "0.5");
  EXPECT_EQ(wrong.status, ScoreStatus::ok);
  EXPECT_EQ(wrong.answer, "\\frac{1}{3}");
  EXPECT_THAT(wrong.reason, testing::HasSubstr("not equal"));
  EXPECT_EQ(verify_math("Let me try 4 cases.", "4").status, ScoreStatus::no_answer);

  const Score costly = verify_math("\\boxed{\\sum_{k=1}^{10^9} k^k}", "17");
  EXPECT_EQ(costly.status, ScoreStatus::undecided);
  EXPECT_EQ(costly.value, 0);
}

TEST(Grader, StrictTakesOnlyBoxes) {
  EXPECT_EQ(verify_math("The answer is 5.", "5", {.strict = true}).status, ScoreStatus::no_answer);
  EXPECT_EQ(verify_math("\\boxed{5}. The answer is 6.", "5", {.strict = true}).value, 1);
}

TEST(Grader, EndlessNestingAndRepetitionEarnNothing) {
  for (const char* piece :
       {"(", "{", "-", "2^", "\\sqrt", "\\frac1", "\\sin ", "|", "1!", "x<", "\\pm ", "\\boxed{",
        "1,", "$", "[", "\\text{", "answer is ", "<answer>", "A)"}) {
    for (const int count : {300, 4000, 100'000}) {
      const std::string answer = repeated(piece, count) + '3';
      EXPECT_EQ(verify_math("\\boxed{" + answer + "}", "7").value, 0) << piece;
      EXPECT_EQ(verify_math("The answer is " + answer, "7").value, 0) << piece;
    }
  }
}

TEST(Grader, GivesTheSameVerdictsInEveryThread) {
  const std::vector<Json> rows = rows_of("tests/math/cases.jsonl");
  const auto reasons = [&rows] {
    std::vector<std::string> found;
    found.reserve(rows.size());
    for (const Json& row : rows) found.push_back(graded(row).reason);
    return found;
  };
  auto first = std::async(std::launch::async, reasons);
  auto second = std::async(std::launch::async, reasons);
  EXPECT_EQ(first.get(), reasons());
  EXPECT_EQ(second.get(), reasons());
}

TEST(Votes, GroupAnswersByTheirMeaning) {
  EXPECT_TRUE(same_answer("\\frac{1}{2}", "0.5"));
  EXPECT_TRUE(same_answer("x = 2\\sqrt2", "\\sqrt{8}"));
  EXPECT_TRUE(same_answer("(2, \\infty)", "x > 2"));
  EXPECT_FALSE(same_answer("(1, 2)", "(2, 1)"));
  EXPECT_FALSE(same_answer("9^{9^{9^9}}", "5"));
}

}  // namespace
}  // namespace rollmark
