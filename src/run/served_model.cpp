#include "run/served_model.h"

#include "core/fail.h"
#include "remote/capabilities.h"
#include "remote/remote_head.h"
#include "run/stored_model.h"

namespace rollmark {
namespace {

class ServedModel final : public Model {
 public:
  ServedModel(ModelInfo info, std::unique_ptr<Evaluator> head)
      : info_(std::move(info)), head_(std::move(head)) {}

  const ModelInfo& info() const override { return info_; }
  Evaluator& evaluator() override { return *head_; }

  Shape shape_of(const std::string& /*tensor*/) const override { return {}; }
  std::vector<float> tensor(const std::string& /*name*/, const Shape& /*shape*/) const override {
    refuse();
  }
  std::vector<float> output_row(Token /*id*/) const override { refuse(); }
  Engine& engine() override { refuse(); }

 private:
  [[noreturn]] void refuse() const {
    fail(ErrorCode::usage, "this needs the weights of {}. Remove server=.", info_.name);
  }

  ModelInfo info_;
  std::unique_ptr<Evaluator> head_;
};

}  // namespace

std::unique_ptr<Model> make_served_model(const ModelSource& source, const ServerOptions& server,
                                         HeadScope scope, const ModelSource::Note& note) {
  ModelInfo info = read_identity(source.name(), source.folder());
  info.is_served = true;
  info.hidden_size = scope == HeadScope::sequence ? 1 : 2;
  info.max_context = read_outline(source.folder()).max_context.value_or(unknown_size);
  ServerPool::Options options = pool_options(server, {"key_env", "timeout"}, note);
  return std::make_unique<ServedModel>(
      std::move(info), make_remote_head(server.kind.value(), scope, std::move(options)));
}

}  // namespace rollmark
