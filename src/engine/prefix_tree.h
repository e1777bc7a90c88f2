#pragma once

#include <array>
#include <compare>
#include <limits>
#include <list>
#include <map>
#include <vector>

#include "device/batch.h"

namespace rollmark {

/// Stands for a token that a running pass has yet to draw.
inline constexpr Token pending_token = std::numeric_limits<Token>::max();

/// One sequence's hold on the cache: the pages of its first `length` tokens.
struct Path {
  std::vector<PageId> pages;
  int length = 0;
  /// See `Span`. Long paths share no page with others, since all their keys differ.
  bool is_long = false;
};

/// A wish that a path's pages stay after it is released. They still go if no others can.
struct Lease {
  std::vector<PageId> pages;
  /// A page that was made later has only the id of a leased one.
  std::int64_t pages_made = 0;
};

/// Knows which tokens each page of the cache holds. It touches no keys or values.
///
/// A page's parent is the full page before it. Sequences share a page for as long as their tokens
/// agree, even one that is still filling; the first that differs takes a copy. So a fork needs no
/// call of its own: the new path follows the old one's tokens.
///
/// A page that no path holds stays in the tree until its room is needed.
class PrefixTree {
 public:
  enum class Growth {
    added,    ///< The token has a slot, which the next batch must fill.
    no_room,  ///< Every page is held by some path.
    wait,     ///< It needs slots that the next batch has yet to fill, or a pending token.
  };

  explicit PrefixTree(int capacity) : capacity_(capacity) {}

  /// Advances the path over a token that the tree has there already. False if it has not.
  bool follow(Path& path, Token token);

  /// Advances the path over a token that `follow` did not find. May add to `copies`.
  Growth extend(Path& path, Token token, std::vector<PageCopy>& copies);

  /// Whether the path may take `pending_token`: no token that replaces it can be in the tree there.
  bool can_await(const Path& path) const;
  /// Replaces the path's pending token. Until then, the path must stay as it is.
  void settle(const Path& path, Token token);

  /// Records that the slots added so far are filled before any later batch runs.
  void commit();

  /// Whether no other path holds the path's last page.
  bool is_alone(const Path& path) const;
  /// Takes back the tokens after `length`, if it has any. They stay in the tree.
  void shorten(Path& path, int length);

  /// Empties the path. Without `keep`, its pages are reused before any new one is taken.
  void release(Path& path, bool keep);

  /// Call it before the path is released.
  Lease lease(const Path& path);
  void end(const Lease& lease);

  int capacity() const { return capacity_; }
  /// The pages that exist. Ids are below this.
  int page_count() const { return static_cast<int>(pages_.size()); }
  /// The pages that can be taken: new ones, and those that no path holds.
  int available() const;

 private:
  static constexpr PageId no_page = -1;
  /// The parent of a long path's first page.
  static constexpr PageId long_root = -2;
  static constexpr Token no_token = -1;

  /// Unused slots hold `no_token`, so a prefix sorts just before the pages that start with it.
  struct Content {
    PageId parent = no_page;
    std::array<Token, page_tokens> tokens{};

    auto operator<=>(const Content&) const = default;
  };

  using Index = std::map<Content, PageId>;

  struct Page {
    /// Its entry in `by_content_`.
    Index::iterator entry;
    int used = 0;
    /// The slots that hold their keys and values before the next batch runs.
    int filled = 0;
    int holders = 0;
    /// Its number among all the pages that were ever made.
    std::int64_t serial = 0;
    int leases = 0;
    bool keep = false;
    /// Its place in `cost_` or `kept_`, while it has no holder.
    std::list<PageId>::iterator idle_place{};

    const Content& content() const { return entry->first; }
  };

  Content content_after(const Path& path, Token token) const;
  void write(Page& page, int slot, Token token);
  Growth add_page(Path& path, Token token, std::vector<PageCopy>& copies);
  void step_onto(Path& path, PageId page);
  PageId take_page();
  void hold(PageId id);
  void drop(PageId id);
  std::list<PageId>& idle_list(const Page& page);

  int capacity_;
  std::int64_t pages_made_ = 0;
  std::vector<Page> pages_;
  /// No page's tokens are a prefix of a sibling's.
  Index by_content_;
  std::vector<PageId> unfilled_;
  // Pages with no holder, oldest first. A page is dropped no sooner than its children, and is kept
  // if any of them is, so the first of `cost_`, or else of `kept_`, is always a leaf.
  std::list<PageId> cost_;
  std::list<PageId> kept_;
};

}  // namespace rollmark
