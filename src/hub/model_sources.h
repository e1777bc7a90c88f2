#pragma once

#include <map>

#include "hub/model_source.h"

namespace rollmark {

/// The commits of models on the hub, by their names as they were given.
using HubCommits = std::map<std::string, std::string>;

/// The sources of one command's models. A name means one commit, however often it is used.
class ModelSources {
 public:
  /// The models in `pinned` come from those commits, wherever the hub's branches are now.
  ModelSources(std::stop_token stop, ModelSource::Note note, HubCommits pinned = {})
      : stop_(std::move(stop)), note_(std::move(note)), pinned_(std::move(pinned)) {}

  /// The result lives as long as this does.
  ModelSource& open(const std::string& name, const ModelSource::Anchors& anchors);

  /// Of the models that have been opened.
  HubCommits commits() const;

 private:
  std::stop_token stop_;
  ModelSource::Note note_;
  HubCommits pinned_;
  std::map<std::string, ModelSource> sources_;
};

}  // namespace rollmark
