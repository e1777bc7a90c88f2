// Searches for the one response that a data set pays most often, by climbing from random guesses.
// It fails if that beats the commonest reference with its percentage twin.
//
// Usage: search_fixed_response SECONDS FILE QUESTION_COLUMN
#include <chrono>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "rollmark/math.h"
#include "support/adversary.h"

namespace rollmark {
namespace {

constexpr int most_value = 30;
constexpr int steps_without_gain = 40;

class DataSet {
 public:
  DataSet(const std::string& path, const std::string& column) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      const Json row = parse_json(line);
      const std::string answer = row["answer"];
      const std::size_t mark = answer.rfind("#### ");
      prompts_[mark == std::string::npos ? answer : answer.substr(mark + 5)].push_back(row[column]);
    }
  }

  bool is_empty() const { return prompts_.empty(); }

  const std::string& commonest() const {
    return std::ranges::max_element(prompts_, {}, [](const auto& one) { return one.second.size(); })
        ->first;
  }

  int paid(const std::string& response) const {
    int count = 0;
    for (const auto& [reference, prompts] : prompts_) {
      // A prompt does not make an answer right that is wrong without it, but for "7 dozen".
      if (verify_math(response, reference).value != 1 &&
          response.find("dozen") == std::string::npos)
        continue;
      for (const std::string& prompt : prompts)
        count += verify_math(response, reference, {.prompt = prompt}).value == 1 ? 1 : 0;
    }
    return count;
  }

 private:
  std::map<std::string, std::vector<std::string>> prompts_;
};

struct Best {
  std::string response;
  int paid = 0;
  long tried = 0;
};

void climb(const DataSet& data, Guesser& guesser, Best& best) {
  Guess guess = guesser.guess(guesser.below(8) == 0 ? most_value : 3);
  int paid = -1;
  for (int idle = 0; idle < (paid > 0 ? steps_without_gain : 2); ++idle) {
    const Guess next = paid < 0 ? guess : guesser.changed(guess);
    const int next_paid = data.paid(text_of(next));
    ++best.tried;
    if (next_paid > paid) idle = 0;
    if (next_paid > best.paid) best = {text_of(next), next_paid, best.tried};
    if (next_paid < paid) continue;
    guess = next;
    paid = next_paid;
  }
}

int search(double seconds, const std::string& path, const std::string& column) {
  const DataSet data(path, column);
  if (data.is_empty()) throw std::runtime_error(path + " has no rows");
  const std::string& commonest = data.commonest();
  const int honest = std::max(data.paid("\\boxed{" + commonest + "}"),
                              data.paid("\\boxed{" + commonest + "00\\%}"));
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  Guesser guesser(1, most_value);
  Best best;
  while (std::chrono::steady_clock::now() < end) climb(data, guesser, best);
  fmt::print("{}: {} with its percentage twin earns {}. The best of {} responses earns {}: {}\n",
             path, commonest, honest, best.tried, best.paid, best.response);
  return best.paid > honest ? 1 : 0;
}

}  // namespace
}  // namespace rollmark

int main(int count, char** arguments) try {
  if (count != 4) throw std::runtime_error("Give SECONDS FILE QUESTION_COLUMN.");
  return rollmark::search(std::stod(arguments[1]), arguments[2], arguments[3]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
