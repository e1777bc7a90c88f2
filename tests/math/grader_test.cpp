// cases.jsonl was written for this project. Its cases are model-written and model-labelled.
#include <future>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.h"
#include "math/grader.h"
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
  const std::string prompt = row.value("prompt", "");
  return verify_math(row[response].get<std::string>(), row[reference].get<std::string>(),
                     {.any_form = row.value("any_form", false), .prompt = prompt});
}

/// The label of a row that has `any_form` holds under that option alone.
void expect_labels(const std::vector<Json>& rows, std::size_t least_rows) {
  EXPECT_GE(rows.size(), least_rows);
  for (Json row : rows) {
    EXPECT_EQ(graded(row).value, row["label"] == true ? 1 : 0) << dump_json(row).substr(0, 400);
    if (row.erase("any_form") == 0) continue;
    EXPECT_EQ(graded(row).value, 0) << dump_json(row).substr(0, 400);
  }
}

std::vector<Json> with_any_form(std::vector<Json> rows, std::initializer_list<int> lines) {
  for (const int line : lines) rows.at(line - 1)["any_form"] = true;
  return rows;
}

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int done = 0; done < count; ++done) result += text;
  return result;
}

TEST(Grader, AgreesWithTheProjectsCases) { expect_labels(rows_of("tests/math/cases.jsonl"), 1100); }

TEST(Grader, AgreesWithTheEdgeCostlyAndHardCases) {
  REQUIRE_SHARED_DATA();
  expect_labels(with_any_form(rows_of(shared + "edge_cases.jsonl"), {15, 45, 51, 52}), 223);
  expect_labels(with_any_form(rows_of(shared + "costly_cases.jsonl"), {11, 15}), 22);
  expect_labels(rows_of(shared + "hard_cases.jsonl"), 82);
}

TEST(Grader, DiffersFromTheLabelsOfRealResponsesOnlyWhereTheyAreWrong) {
  REQUIRE_SHARED_DATA();
  std::vector<std::string> ids;
  for (const Json& row : rows_of(shared + "responses.jsonl")) {
    if (graded(row).value != (row["label"] == true ? 1 : 0)) ids.push_back(row["id"]);
  }
  // The first has f(x) = x for f(z) = z, and the second breaks off before its reasoning closes.
  EXPECT_THAT(ids, testing::UnorderedElementsAre(
                       "qwen2.5-14b-instruct/olympiadbench/101", "sky-t1-27b/math500/163",
                       "gemma-2-27b-it/olympiadbench/179", "gemma-2-27b-it/olympiadbench/303",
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

TEST(Grader, EveryPublishedAnswerIsRightBesideItsQuestion) {
  REQUIRE_SHARED_DATA();
  const auto verdict = [](const std::string& answer, const Json& row, const char* question) {
    return graded({{"prompt", row[question]},
                   {"response", "\\boxed{" + answer + '}'},
                   {"reference", row["answer"]}})
        .value;
  };
  for (const Json& row : rows_of(shared + "math500.jsonl"))
    EXPECT_EQ(verdict(row["answer"], row, "problem"), 1) << row["unique_id"];
  for (const Json& row : rows_of(shared + "gsm8k_test.jsonl")) {
    const std::string solution = row["answer"];
    EXPECT_EQ(verdict(solution.substr(solution.rfind("####") + 5), row, "question"), 1) << solution;
  }
}

TEST(Grader, AMangledReferenceThatCannotBeMendedNamesItsCause) {
  const std::map<std::string, std::string> causes{
      {"{'ground_truth': '18', 'style': 'rule'}", "Python dict"},
      {"[{\"answer\": 18}]", "JSON object"},
      {"array(['18'], dtype=object)", "print of an object"},
      {"\x01"
       "8",
       "control character"},
      {"18Ï€", "encoding"},
      {"x &lt; 18", "HTML"},
      {"2-Jan", "date"}};
  for (const auto& [reference, cause] : causes) {
    const Score score = verify_math("\\boxed{18}", reference);
    EXPECT_EQ(score.status, ScoreStatus::error) << reference;
    EXPECT_THAT(score.reason, testing::HasSubstr(cause));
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

  EXPECT_EQ(verify_math("\\boxed{7 = 42}", "42").status, ScoreStatus::no_answer);
  EXPECT_THAT(verify_math("\\boxed{6 \\cdot 7}", "42").reason,
              testing::HasSubstr("not worked out"));
  EXPECT_THAT(verify_math("\\boxed{2^5}", "32", {.prompt = "Find 2^5."}).reason,
              testing::HasSubstr("repeats the question"));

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

TEST(Votes, AnswersOfOneValueAndNoOthersShareAKey) {
  const std::vector<std::vector<std::string>> camps{
      {"\\frac{1}{2}", "0.5", "50\\%", "x = 2/4", "\\sin 30^\\circ", "\\frac{1}{\\sqrt2 \\sqrt2}"},
      {"18", "\\$18.00", "18 \\text{ eggs}", "9 \\times 2 = 18"},
      {"10^{40}+7"},
      {"10^{40}+9"},
      {"2\\sqrt2", "\\sqrt{8}"},
      {"2.8284271247461903"},
      {"(x+1)^2", "x^2+2x+1"},
      {"(y+1)^2"},
      {"|x|"},
      {"x"},
      {"(2, \\infty)", "x > 2", "\\{t \\mid 2 < t\\}"},
      {"[2, \\infty)", "x \\ge 2"},
      {"(1, 2)", "y = 2, x = 1", "\\begin{pmatrix} 1 \\\\ 2 \\end{pmatrix}"},
      {"(2, 1)"},
      {"1, 3", "\\{3, 1\\}", "2 \\pm 1"},
      {"x + 2y = 3", "2x + 4y - 6 = 0"},
      {"x + 2y = 4"},
      {"B", "(B) 7", "\\text{(B)}"},
      {"\\text{Dog}", "dog"},
      {"god"},
      {"9^{9^{9^9}}"},
      {"\\infty"},
      {"-\\infty"}};
  std::set<std::string> keys;
  for (const std::vector<std::string>& camp : camps) {
    EXPECT_TRUE(keys.insert(math::vote_key(camp[0])).second) << camp[0];
    for (const std::string& answer : camp)
      EXPECT_EQ(math::vote_key(answer), math::vote_key(camp[0])) << answer;
  }
}

}  // namespace
}  // namespace rollmark
