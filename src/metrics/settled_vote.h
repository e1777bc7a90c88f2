#pragma once

namespace rollmark {

/// The votes of the two commonest answers, and those that may still be cast.
struct VoteCount {
  int first = 0;
  int second = 0;
  int left = 0;
};

/// The chance that the first answer is the likelier of the two, under a uniform prior. This is the
/// Beta criterion of Aggarwal et al., "Let's Sample Step by Step" (2023).
double chance_of_lead(int first, int second);

/// The fewest further votes that could settle the vote. It is settled, and this is 0, once the lead
/// has that chance, or the votes that are left cannot change it.
int votes_to_settle(VoteCount count, double confidence);

}  // namespace rollmark
