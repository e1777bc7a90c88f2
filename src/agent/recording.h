#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "agent/reply.h"
#include "rollmark/trajectory.h"

namespace rollmark::agent {

/// Where a prompt goes on from what was sampled before.
struct Placement {
  /// The turn that it follows, or -1.
  int parent = -1;
  std::shared_ptr<const Format> format{};
  Api api = Api::chat;
  /// What the client has added since then, and its ids. A completion's text is one message.
  std::vector<Message> added{};
  std::vector<Token> added_ids{};
  /// Counts the session's prompts in the order in which they came.
  int number = 0;
  /// The number of its request's first prompt.
  int request = 0;
  /// Differs for each prompt, and for each time that one is sent.
  std::uint64_t stream = 0;
};

struct SampledTurn {
  Generation generation;
  Reply reply;
};

/// The turns of one session, as a tree. An agent sends its history as text, and encoding that again
/// would change the ids. So only what follows the longest known history is encoded. Thread-safe.
class Recording {
 public:
  /// Gives the prompt's place, and all of its ids. Throws if the session is full.
  std::pair<Placement, std::vector<Token>> place(const Prompt& prompt,
                                                 std::shared_ptr<const Format> format);
  /// The choices for one prompt.
  void add(Placement placement, std::vector<SampledTurn> choices);

  /// The episode, in which each sampled token is trained in one part. A turn whose prompt was sent
  /// again is left out, unless the client went on from it. Nothing if there is no turn.
  std::optional<Trajectory> episode() const;
  bool is_empty() const;

 private:
  struct Node {
    std::shared_ptr<const Placement> placement;
    SampledTurn turn;
    std::vector<int> children{};
  };
  /// A node, and how much of a prompt it accounts for.
  struct Match {
    int node = -1;
    std::size_t size = 0;
  };
  /// Given what a node's parent accounts for, it gives what the node does, or nothing.
  using Matcher = std::function<std::optional<std::size_t>(const Node&, std::size_t start)>;

  Match longest_match(const Matcher& matcher) const;
  void place_messages(std::span<const Message> messages, Placement& placement) const;
  void place_completion(const Prompt& prompt, Placement& placement) const;
  std::vector<Token> ids_between(int parent, std::span<const Message> added,
                                 const Format& format) const;
  /// From its root.
  std::vector<const Node*> path_to(int node) const;
  std::vector<Token> ids_through(int node) const;
  bool is_superseded(const Node& node) const;
  Trajectory part_from(int node) const;

  mutable std::mutex mutex_;
  std::deque<Node> nodes_;
  std::vector<int> roots_;
  /// By the hash of their ids.
  std::map<std::uint64_t, int> times_asked_;
  int prompts_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace rollmark::agent
