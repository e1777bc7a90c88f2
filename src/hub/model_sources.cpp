#include "hub/model_sources.h"

namespace rollmark {

ModelSource& ModelSources::open(const std::string& name, const ModelSource::Anchors& anchors) {
  const std::string commit = pinned_.contains(name) ? pinned_.at(name) : "";
  ModelSource& source =
      sources_.try_emplace(name, name, anchors, stop_, note_, commit).first->second;
  // It may have been opened by another of its files.
  source.find(anchors.front());
  return source;
}

HubCommits ModelSources::commits() const {
  HubCommits commits;
  for (const auto& [name, source] : sources_) {
    if (source.is_on_hub()) commits[name] = source.commit();
  }
  return commits;
}

}  // namespace rollmark
