#include "engine/prefix_tree.h"

#include <algorithm>

namespace rollmark {

bool PrefixTree::follow(Path& path, Token token) {
  if (token == pending_token) return false;
  const int slot = path.length % page_tokens;
  if (slot > 0) {
    const Page& last = pages_[path.pages.back()];
    if (slot == last.used) return false;
    if (last.content().tokens[slot] == token) {
      ++path.length;
      return true;
    }
  }
  const Content wanted = content_after(path, token);
  const auto found = by_content_.lower_bound(wanted);
  if (found == by_content_.end() || found->first.parent != wanted.parent) return false;
  const auto* tokens = wanted.tokens.begin();
  if (!std::equal(tokens, tokens + slot + 1, found->first.tokens.begin())) return false;
  if (slot > 0) drop(path.pages.back());
  step_onto(path, found->second);
  return true;
}

PrefixTree::Growth PrefixTree::extend(Path& path, Token token, std::vector<PageCopy>& copies) {
  if (token == pending_token && !can_await(path)) return Growth::wait;
  const int slot = path.length % page_tokens;
  if (slot > 0 && pages_[path.pages.back()].used == slot) {
    write(pages_[path.pages.back()], slot, token);
  } else if (const Growth growth = add_page(path, token, copies); growth != Growth::added) {
    return growth;
  }
  ++path.length;
  pages_[path.pages.back()].used = slot + 1;
  unfilled_.push_back(path.pages.back());
  return Growth::added;
}

/// After a full page, or in place of one that goes on with another token.
PrefixTree::Growth PrefixTree::add_page(Path& path, Token token, std::vector<PageCopy>& copies) {
  const int slot = path.length % page_tokens;
  const Content content = content_after(path, token);
  const PageId last = slot > 0 ? path.pages.back() : no_page;
  if (last != no_page && pages_[last].filled < slot) return Growth::wait;
  if (by_content_.contains(content_after(path, pending_token))) return Growth::wait;
  // The page to be copied may itself be the one to reuse.
  const bool frees_a_page = last != no_page && pages_[last].holders == 1;
  if (available() == 0 && !frees_a_page) return Growth::no_room;

  if (last != no_page) drop(last);
  const PageId id = take_page();
  pages_[id] = {.entry = by_content_.emplace(content, id).first,
                .filled = slot,
                .holders = 1,
                .serial = pages_made_++};
  if (last != no_page) {
    copies.push_back({.from = last, .to = id});
    path.pages.pop_back();
  }
  path.pages.push_back(id);
  return Growth::added;
}

/// No sibling has the page's tokens before this slot, so the page keeps its place in the index.
void PrefixTree::write(Page& page, int slot, Token token) {
  const auto next = std::next(page.entry);
  auto node = by_content_.extract(page.entry);
  node.key().tokens[slot] = token;
  page.entry = by_content_.insert(next, std::move(node));
}

bool PrefixTree::can_await(const Path& path) const {
  if (path.pages.empty() || pages_[path.pages.back()].holders > 1) return false;
  const int slot = path.length % page_tokens;
  if (slot > 0) return pages_[path.pages.back()].used == slot;
  const auto child = by_content_.lower_bound(content_after(path, no_token));
  return child == by_content_.end() || child->first.parent != path.pages.back();
}

void PrefixTree::settle(const Path& path, Token token) {
  write(pages_[path.pages.back()], (path.length - 1) % page_tokens, token);
}

void PrefixTree::commit() {
  for (const PageId id : unfilled_) pages_[id].filled = pages_[id].used;
  unfilled_.clear();
}

bool PrefixTree::is_alone(const Path& path) const {
  return !path.pages.empty() && pages_[path.pages.back()].holders == 1;
}

void PrefixTree::shorten(Path& path, int length) {
  path.length = std::min(path.length, length);
  for (; std::ssize(path.pages) > divide_up(path.length, page_tokens); path.pages.pop_back())
    drop(path.pages.back());
}

void PrefixTree::release(Path& path, bool keep) {
  for (; !path.pages.empty(); path.pages.pop_back()) {
    pages_[path.pages.back()].keep |= keep;
    drop(path.pages.back());
  }
  path.length = 0;
}

Lease PrefixTree::lease(const Path& path) {
  for (const PageId id : path.pages) ++pages_[id].leases;
  return {.pages = path.pages, .pages_made = pages_made_};
}

void PrefixTree::end(const Lease& lease) {
  for (auto id = lease.pages.rbegin(); id != lease.pages.rend(); ++id) {
    if (pages_[*id].serial >= lease.pages_made) continue;
    hold(*id);
    --pages_[*id].leases;
    drop(*id);
  }
}

int PrefixTree::available() const {
  return capacity_ - page_count() + static_cast<int>(cost_.size() + kept_.size());
}

/// The path's last page as it would be with one more token.
PrefixTree::Content PrefixTree::content_after(const Path& path, Token token) const {
  const int slot = path.length % page_tokens;
  Content content;
  if (slot > 0) {
    content = pages_[path.pages.back()].content();
  } else if (!path.pages.empty()) {
    content.parent = path.pages.back();
  } else if (path.is_long) {
    content.parent = long_root;
  }
  std::fill(content.tokens.begin() + slot, content.tokens.end(), no_token);
  content.tokens[slot] = token;
  return content;
}

void PrefixTree::step_onto(Path& path, PageId page) {
  hold(page);
  path.pages.resize(path.length / page_tokens);
  path.pages.push_back(page);
  ++path.length;
}

PageId PrefixTree::take_page() {
  if (cost_.empty() && page_count() < capacity_) {
    pages_.emplace_back();
    return page_count() - 1;
  }
  std::list<PageId>& idle = cost_.empty() ? kept_ : cost_;
  const PageId id = idle.front();
  idle.pop_front();
  by_content_.erase(pages_[id].entry);
  return id;
}

void PrefixTree::hold(PageId id) {
  Page& page = pages_[id];
  if (page.holders++ == 0) idle_list(page).erase(page.idle_place);
}

void PrefixTree::drop(PageId id) {
  Page& page = pages_[id];
  if (--page.holders > 0) return;
  std::list<PageId>& idle = idle_list(page);
  page.idle_place = idle.insert(idle.end(), id);
}

std::list<PageId>& PrefixTree::idle_list(const Page& page) {
  return page.keep || page.leases > 0 ? kept_ : cost_;
}

}  // namespace rollmark
