// Each expected choice was worked out by hand from the scripts' steps and scores.
#include "strategy/search.h"

#include <nlohmann/json.hpp>

#include "base/seeds.h"
#include "base/strings.h"
#include "strategy/kinds.h"
#include "strategy/label.h"
#include "strategy/step_rewards.h"
#include "support/one_task.h"
#include "support/support.h"

namespace rollmark {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

const Problem problem{.id = "p", .messages = {{.role = "user", .content = "Hi"}}, .reference = "7"};
const std::uint64_t root_seed = problem_seed(0, "p");

/// Writes the text that is listed for a request's stream, letter by letter. `$` is the end token.
class Writer final : public Engine {
 public:
  Writer()
      : info_{.vocabulary_size = 49152,
              .max_context = 4096,
              .end_tokens = tokenizer.encode("<|im_end|>")} {}

  const EngineInfo& info() const override { return info_; }

  /// Each digit of the path is a child's number.
  void at(std::string_view path, const std::string& text) {
    std::uint64_t seed = root_seed;
    for (const char branch : path) seed = child_seed(seed, branch - '0');
    scripts_[seed] = text;
  }

  std::vector<std::future<Generation>> generate(std::vector<GenerateRequest> requests) override {
    std::vector<std::future<Generation>> futures;
    futures.reserve(requests.size());
    for (const GenerateRequest& request : requests)
      futures.push_back(deferred([this, request] { return write(request); }));
    return futures;
  }

  std::filesystem::path folder = find_tokenizer(real_model);
  Tokenizer tokenizer{folder};
  /// For a stream with no script: what follows this text.
  std::function<std::string(const std::string&)> otherwise;

 private:
  Generation write(const GenerateRequest& request) {
    if (!scripts_.contains(request.seed))
      scripts_[request.seed] = otherwise(tokenizer.decode(request.prompt));
    std::string& rest = scripts_[request.seed];
    Generation result{.segment = {.origin = Origin::sampled, .ids = {}}};
    std::string text;
    const auto has_ended = [&text](const std::string& stop) { return text.ends_with(stop); };
    while (!text.ends_with('$') && std::ranges::none_of(request.sampling.stop, has_ended) &&
           std::ssize(text) < request.sampling.max_tokens) {
      text += rest.at(text.size());
      result.segment.ids.push_back(text.back() == '$'
                                       ? info_.end_tokens[0]
                                       : tokenizer.encode(text.substr(text.size() - 1))[0]);
    }
    rest.erase(0, text.size());
    result.segment.logprobs.assign(text.size(), -1);
    return result;
  }

  EngineInfo info_;
  std::map<std::uint64_t, std::string> scripts_;
};

class SearchTest : public testing::Test {
 protected:
  /// A step's score is its digit, in tenths. Without one, the guide fails.
  void score(Group& group) {
    EXPECT_FALSE(group.problem.reference);
    EXPECT_TRUE(group.columns->empty());
    Trajectory& trajectory = group.trajectories[0];
    Score& score = trajectory.scores.emplace_back(Score{.value = 0});
    for (const Step& step : std::span(trajectory.steps).subspan(group.scored_steps)) {
      asked.push_back(step.text);
      const std::size_t digit = step.text.find_first_of("0123456789");
      if (digit == std::string::npos) {
        score = {.status = ScoreStatus::error, .reason = "no digit"};
        return;
      }
      score.steps.push_back((step.text[digit] - '0') / 10.0);
    }
  }

  RolloutGroup run(SearchOptions options, int n, Aggregate aggregate = Aggregate::last) {
    options.guide = "digits";
    OneTask one({.n = n, .search = options}, setup, problem);
    const auto score_all = [this](std::span<Group> groups) {
      for (Group& group : groups) score(group);
    };
    one.task.step_separator = ";";
    one.task.guide.emplace(Guide{score_all, {.gives_steps = true}, aggregate, problem});
    return strategy_of(one.config).roll_out(one.task);
  }

  void script(const std::map<std::string, std::string>& texts) {
    for (const auto& [path, text] : texts) engine.at(path, text);
  }

  static std::vector<std::string> responses(const RolloutGroup& group) {
    std::vector<std::string> texts(group.trajectories.size());
    std::ranges::transform(group.trajectories, texts.begin(), &Trajectory::response);
    return texts;
  }

  static std::vector<std::string> with_fate(const RolloutGroup& group, Fate fate) {
    std::vector<std::string> texts;
    for (const TreeNode& node : group.tree) {
      if (node.fate == fate) texts.push_back(node.text);
    }
    return texts;
  }

  Writer engine;
  ChatFormat chat{engine.tokenizer, {}};
  TokenPolicy::Setup setup{.engine = engine, .chat = chat, .seed = root_seed};
  std::vector<std::string> asked;
};

TEST_F(SearchTest, MctsFindsThePlantedPathBehindAWorseFirstStep) {
  // The better first step leads to eight poor ends, and greedy search never leaves it.
  script(
      {{"0", "a7;"}, {"1", "b5;"}, {"10", "c3;"}, {"11", "d6;"}, {"110", "e9$"}, {"111", "f2$"}});
  for (const std::string path : {"00", "01", "000", "001", "010", "011"})
    engine.at(path, "g1" + path + ";");
  engine.otherwise = [count = 0](const std::string&) mutable {
    return "h1" + std::to_string(count++) + "$";
  };
  const RolloutGroup group = run({.strategy = Strategy::mcts, .width = 2}, 3);
  EXPECT_THAT(responses(group), ElementsAre(testing::StartsWith("a7;"), "b5;d6;e9", testing::_));
  EXPECT_THAT(group.marks[1].guide->steps, ElementsAre(0.5, 0.6, 0.9));
  EXPECT_TRUE(group.off_policy);
}

TEST_F(SearchTest, MctsEndsWhenTheTreeHasNoNewRollout) {
  script({{"0", "a2;"}, {"1", "a2;"}, {"00", "b3$"}, {"01", "c4$"}});
  EXPECT_THAT(responses(run({.strategy = Strategy::mcts, .width = 2}, 8)),
              ElementsAre("a2;c4", "a2;b3"));
}

TEST_F(SearchTest, MctsWithAVerifierGivesTheValuesOfPlainSampling) {
  // After "a", one of the three steps is right. "a" is two of the three first steps.
  script({{"0", "a;"}, {"1", "a;"}, {"2", "b;"}, {"00", "7$"}, {"01", "8$"}, {"02", "8$"}});
  engine.otherwise = [](const std::string&) { return "9$"; };
  OneTask one({.n = 8, .search = {.strategy = Strategy::mcts, .width = 3}}, setup, problem);
  one.task.step_separator = ";";
  one.task.score = [](std::vector<Trajectory> some) {
    for (Trajectory& rollout : some) {
      rollout.reward = rollout.response.ends_with('7') ? 1 : 0;
      rollout.scores = {{.value = rollout.reward, .is_verdict = true}};
    }
    return some;
  };
  const RolloutGroup group = strategy_of(one.config).roll_out(one.task);
  ASSERT_THAT(responses(group), ElementsAre("a;7", "a;8", "b;9"));
  EXPECT_THAT(group.marks[1].labels, ElementsAre(true, false));
  EXPECT_THAT(group.marks[2].labels, ElementsAre(false, false));
  EXPECT_THAT(group.marks[0].soft_labels, ElementsAre(1.0 / 3, 1.0));
  const std::vector<float> right{1.0F / 9, 1.0F / 9, 2.0F / 3, 2.0F / 3};
  const std::vector<float> hopeless{-2.0F / 9, -2.0F / 9, 0, 0};
  EXPECT_THAT(group.marks[0].advantages, Pointwise(FloatNear(1e-6F), right));
  EXPECT_THAT(group.marks[2].advantages, Pointwise(FloatNear(1e-6F), hopeless));
  EXPECT_THAT(group.marks[0].rewards, ElementsAre(0, 0, 0, 1));
}

TEST_F(SearchTest, BeamKeepsTheBestOfAllChildrenAndAtMostNRows) {
  script({{"0", "a2;"},
          {"1", "b9;"},
          {"2", "c3$"},
          {"3", "d5;"},
          {"10", "e8;"},
          {"11", "f7;"},
          {"30", "g6;"},
          {"31", "h4$"},
          {"100", "i1$"},
          {"101", "j9$"},
          {"110", "k2$"},
          {"111", "l5$"}});
  const RolloutGroup group = run({.strategy = Strategy::beam, .width = 2}, 4);
  EXPECT_THAT(responses(group), ElementsAre("c3", "d5;h4", "b9;e8;j9", "b9;f7;l5"));
  EXPECT_THAT(with_fate(group, Fate::pruned), ElementsAre("a2", "g6", "i1", "k2"));
  EXPECT_THAT(group.marks[2].guide->steps, ElementsAre(0.9, 0.8, 0.9));
  EXPECT_EQ(asked.size(), 12);
  EXPECT_EQ(group.policy.generated, 36);
  EXPECT_TRUE(group.off_policy);
}

TEST_F(SearchTest, TheAggregateDecidesTheRanking) {
  for (const auto& [aggregate, winner] :
       {std::pair(Aggregate::last, "b4;f9;i1"), {Aggregate::min, "a6;c5;g1"}}) {
    script(
        {{"0", "a6;"}, {"1", "b4;"}, {"00", "c5;"}, {"10", "f9;"}, {"000", "g1$"}, {"100", "i1$"}});
    const RolloutGroup group = run({.strategy = Strategy::beam, .width = 1}, 2, aggregate);
    const bool is_first = group.tree[2].value > group.tree[3].value;
    EXPECT_EQ(responses(group)[is_first ? 0 : 1], winner);
  }
}

TEST_F(SearchTest, DvtsTreesDoNotCompete) {
  script({{"00", "a9;"},
          {"01", "b8;"},
          {"10", "c1;"},
          {"11", "d2;"},
          {"000", "e5$"},
          {"001", "f4;"},
          {"110", "g1$"},
          {"111", "h3;"},
          {"1110", "i2$"},
          {"1111", "j6$"}});
  const RolloutGroup group = run({.strategy = Strategy::dvts, .width = 2}, 4);
  EXPECT_THAT(responses(group), ElementsAre("a9;e5", "d2;h3;i2", "d2;h3;j6"));
  EXPECT_THAT(with_fate(group, Fate::pruned), ElementsAre("b8", "c1", "f4", "g1"));
}

TEST_F(SearchTest, LookaheadChangesTheWinnerAndIsNotSampledTwice) {
  for (const auto& [strategy, tree] : {std::pair(Strategy::beam, ""), {Strategy::dvts, "0"}}) {
    const auto play = [&, strategy = strategy, tree = std::string(tree)](int lookahead) {
      script({{tree + "0", "a9;"},
              {tree + "1", "b5;"},
              {tree + "00", "c1$"},
              {tree + "01", "d2$"},
              {tree + "10", "e8$"},
              {tree + "11", "f3$"}});
      asked.clear();
      return run({.strategy = strategy, .width = 2, .lookahead = lookahead}, 2);
    };
    EXPECT_THAT(responses(play(0)), ElementsAre("a9;c1", "a9;d2"));
    const RolloutGroup group = play(1);
    EXPECT_THAT(responses(group), ElementsAre("b5;e8", "b5;f3"));
    EXPECT_THAT(with_fate(group, Fate::lookahead), ElementsAre("c1"));
    EXPECT_THAT(asked, ElementsAre("a9", "c1", "b5", "e8", "f3"));
    EXPECT_EQ(group.policy.generated, 15);
  }
}

TEST_F(SearchTest, NoCopyAndNoEmptyStepIsScored) {
  script({{"0", "a5;"}, {"1", "a5;"}, {"2", "a5;"}, {"00", " ;;b4$"}, {"01", "$"}, {"02", "$"}});
  const RolloutGroup group = run({.strategy = Strategy::beam, .width = 3}, 3);
  EXPECT_THAT(responses(group), ElementsAre("a5; ;;b4", "a5;"));
  EXPECT_THAT(asked, ElementsAre("a5", "b4"));
  EXPECT_THAT(group.marks[1].guide->steps, ElementsAre(0.5));
}

TEST_F(SearchTest, AStepWithNoSeparatorEndsAtItsLimitAndGoesOn) {
  script({{"0", "9aaaaaaa"}, {"1", "1;"}, {"00", "8bbbbbb"}, {"01", "2$"}});
  const RolloutGroup group =
      run({.strategy = Strategy::beam, .width = 2, .max_steps = 2, .step_tokens = 4}, 2);
  EXPECT_THAT(responses(group), ElementsAre("9aaa8bbb", "9aaa2"));
  EXPECT_EQ(group.trajectories[0].finish_reason, FinishReason::length);
  EXPECT_EQ(group.trajectories[1].finish_reason, FinishReason::stop);
}

TEST_F(SearchTest, AStopTextMaySpanSteps) {
  script({{"0", "a9;"}, {"00", "Q1:b;"}});
  setup.sampling.stop = {";Q1"};
  const RolloutGroup group = run({.strategy = Strategy::beam, .width = 1}, 1);
  EXPECT_THAT(responses(group), ElementsAre("a9;Q1"));
  EXPECT_EQ(group.trajectories[0].finish_reason, FinishReason::stop);
}

TEST_F(SearchTest, BestOfNKeepsEverySampleAndPlacesItsScoresOnTokens) {
  script({{"0", "a2;b8;$"}, {"1", "c2$"}, {"2", "c2$"}});
  RolloutGroup group = run({}, 3, Aggregate::mean);
  EXPECT_THAT(responses(group), ElementsAre("a2;b8;", "c2", "c2"));
  EXPECT_THAT(asked, ElementsAre("a2", "b8", "c2"));
  EXPECT_EQ(group.marks[0].guide->value, 0.5);
  EXPECT_FALSE(group.off_policy);

  // The four scores have the mean 0.35 and the deviation 0.3.
  place_step_rewards(group, AdvantageKind::grpo, 0);
  EXPECT_THAT(group.marks[0].rewards, ElementsAre(0, 0, 0.2F, 0, 0, 0, 0.8F));
  EXPECT_THAT(group.marks[0].advantages,
              Pointwise(FloatNear(1e-6), {1.0, 1.0, 1.0, 1.5, 1.5, 1.5, 1.5}));
  EXPECT_THAT(group.marks[1].advantages, Pointwise(FloatNear(1e-6), {-0.5, -0.5, -0.5}));
}

TEST_F(SearchTest, AGuidesFailureFailsTheProblem) {
  script({{"0", "a9$"}, {"1", "b;"}});
  const RolloutGroup group = run({.strategy = Strategy::beam, .width = 2}, 2);
  ASSERT_EQ(group.trajectories.size(), 2);
  for (const Trajectory& trajectory : group.trajectories)
    EXPECT_EQ(trajectory.error, "the guide failed: no digit");
  EXPECT_EQ(group.policy.generated, 5);
}

TEST_F(SearchTest, LabelsComeFromEndingsAndBisectionFindsTheSameError) {
  int endings = 0;
  // Before the step x, one ending in four is right. After it, none is.
  engine.otherwise = [&](const std::string& text) {
    const bool is_right = ++endings % 4 == 0 && text.find("x;") == std::string::npos;
    return is_right ? "7$" : "0$";
  };
  const auto grade = [](const std::vector<Trajectory>& texts) {
    std::vector<bool> right(texts.size());
    for (std::size_t i = 0; i < texts.size(); ++i) right[i] = texts[i].response.ends_with('7');
    return right;
  };
  const Quoting quoting(engine.tokenizer);
  const auto marks = [&](bool bisect, const std::vector<std::string>& steps) {
    endings = 0;
    ++setup.seed;
    Trajectory given;
    given.response = joined(steps, ";");
    for (const std::string& step : steps) given.steps.push_back({.text = step});
    OneTask one({.label = {4, bisect}}, setup, problem);
    one.task.step_separator = ";";
    one.task.grade = grade;
    one.task.solution = given;
    one.task.quoting = &quoting;
    return label(one.task).marks.at(0);
  };
  const std::vector<std::string> steps{"a", "b", "c", "d", "e", "x", "g", "0"};
  const StepMarks full = marks(false, steps);
  EXPECT_THAT(full.soft_labels, ElementsAre(0.25, 0.25, 0.25, 0.25, 0.25, 0, 0, 0));
  EXPECT_THAT(full.labels, ElementsAre(true, true, true, true, true, false, false, false));
  EXPECT_EQ(endings, 28);
  EXPECT_EQ(marks(true, steps).labels, full.labels);
  EXPECT_EQ(endings, 12);
  EXPECT_THAT(marks(true, {"a", "7"}).labels, ElementsAre(true, true));
  EXPECT_EQ(endings, 0);
}

}  // namespace
}  // namespace rollmark
