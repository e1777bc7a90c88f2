#pragma once

#include <memory>

#include "hub/model_source.h"
#include "reward/models.h"

namespace rollmark {

/// A reward model of any family on servers. It has no tensors.
std::unique_ptr<Model> make_served_model(const ModelSource& source, const ServerOptions& server,
                                         HeadScope scope, const ModelSource::Note& note);

}  // namespace rollmark
