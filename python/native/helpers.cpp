#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>

#include "base/machine.h"
#include "base/ordered_work.h"
#include "export/token_batch.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "io/rollout_row.h"
#include "metrics/calibration_error.h"
#include "native/bindings.h"
#include "native/job.h"
#include "native/lifetime.h"
#include "reward/text_features.h"
#include "rollmark/math.h"
#include "rollout/messages.h"
#include "rollout/reasoning.h"
#include "text/chat_template.h"
#include "text/trainer_text.h"

namespace rollmark::python {
namespace {

/// Takes a response, its reference and its prompt, and gives a score's fields.
Json grade(const Json& row, MathOptions options) {
  const std::string reference = row[1].is_null() ? "" : reference_text(row[1]);
  std::string prompt;
  if (!row[2].is_null()) {
    for (const Message& message : messages_before_reply(row[2]))
      prompt += "\n\n" + message_text(message);
  }
  options.prompt = prompt;
  const Score score = verify_math(row[0].get_ref<const std::string&>(), reference, options);
  return std::move(scores_to_json({&score, 1}).front());
}

nb::bytes grade_one(const nb::bytes& row, bool strict, bool any_form) {
  std::string text = text_in(row);
  without_gil([&] { text = dump_json(grade(parse_json(text), {strict, any_form})); });
  return bytes_of(text);
}

/// Emits lists of scores, in order.
std::unique_ptr<Job> grade_all(const nb::bytes& list, bool strict, bool any_form) {
  const MathOptions options{strict, any_form};
  return std::make_unique<Job>([text = text_in(list), options](const auto& emit, const auto& stop) {
    constexpr std::size_t block = 64;
    const Json rows = parse_json(text);
    std::size_t next = 0;
    const auto next_block = [&]() -> Work {
      if (next >= rows.size()) return nullptr;
      return [&, first = std::exchange(next, next + block)](const auto& abandon) -> Delivery {
        Json scores;
        for (std::size_t i = first; i < std::min(first + block, rows.size()); ++i) {
          throw_if_stopped(abandon);
          scores.push_back(grade(rows[i], options));
        }
        return [&emit, part = dump_json(scores)] { emit(part); };
      };
    };
    work_in_order(rows.size() > block ? cores_allowed() : 1, next_block, stop);
    return "null";
  });
}

nb::tuple features_of(const nb::bytes& bytes, const std::vector<std::string>& roles, bool cuts) {
  const std::string text = text_in(bytes);
  TextFeatures found;
  without_gil([&] { found = text_features(cuts ? cut_at_roles(text, roles) : text); });
  return nb::make_tuple(found.token_count, found.length_incentive, found.unique_trigram_ratio);
}

nb::tuple calibration_of(const std::vector<bool>& labels, const std::vector<double>& probabilities,
                         int count, bool by_quantile) {
  const std::vector<double> edges =
      bin_edges(probabilities, count, by_quantile ? Binning::quantile : Binning::uniform);
  std::vector<Bin> bins(count);
  for (std::size_t i = 0; i < probabilities.size(); ++i)
    bins[bin_of(probabilities[i], edges)].add(probabilities[i], labels.at(i));
  const CalibrationError error = calibration_error(bins).value();
  return nb::make_tuple(error.expected, error.average, error.max);
}

nb::bytes render(const ChatTemplate& chat, const nb::bytes& variables, const std::string& now) {
  std::string text = text_in(variables);
  without_gil([&] { text = chat.render(parse_json(text), now); });
  return bytes_of(text);
}

struct Matrix {
  const char* type = "";
  std::string bytes;
};

void append(const std::vector<std::int64_t>& row, Matrix& matrix) {
  matrix.type = "int64";
  matrix.bytes.append(reinterpret_cast<const char*>(row.data()), std::span(row).size_bytes());
}

void append(const std::vector<float>& row, Matrix& matrix) {
  matrix.type = "float32";
  matrix.bytes.append(reinterpret_cast<const char*>(row.data()), std::span(row).size_bytes());
}

/// By each field's name: its type for NumPy, and its rows one after another.
nb::dict pad(const nb::bytes& list, Token pad_id) {
  const std::string text = text_in(list);
  std::map<std::string, Matrix> matrices;
  without_gil([&] {
    const Json rows = parse_json(text);
    TokenBatch batch;
    for (std::size_t i = 0; i < rows.size(); ++i)
      at_place(fmt::format("trajectories[{}]", i), [&] { batch.measure(rows[i]); });
    for (const Json& row : rows) {
      for (const TokenField& field : batch.padded(row, pad_id))
        std::visit([&](const auto& values) { append(values, matrices[field.name]); }, field.values);
    }
  });
  nb::dict fields;
  for (const auto& [name, matrix] : matrices) {
    fields[name.c_str()] =
        nb::make_tuple(matrix.type, nb::bytearray(matrix.bytes.data(), matrix.bytes.size()));
  }
  return fields;
}

nb::object find_response(const nb::bytes& prompt, const nb::bytes& query) {
  const std::string text = text_in(query);
  const auto response = response_after(text_in(prompt), text);
  return response ? nb::object(bytes_of(*response)) : nb::none();
}

}  // namespace

void bind_helpers(nb::module_& module) {
  module.def("grade_one", grade_one);
  module.def("grade_all", grade_all);
  module.def("text_features", features_of);
  module.def("calibration_error", calibration_of);
  module.def("pad", pad);
  module.def("after_reasoning", [](const nb::bytes& prompt, const nb::bytes& response) {
    return bytes_of(after_reasoning(text_in(response), opens_reasoning(text_in(prompt))));
  });
  module.def("opens_reasoning",
             [](const nb::bytes& prompt) { return opens_reasoning(text_in(prompt)); });
  module.def("response_after", find_response);
  module.def("without_end_marks", [](const nb::bytes& response, const std::string& own_mark) {
    return bytes_of(without_end_marks(text_in(response), own_mark));
  });
  module.def("breaks_off",
             [](const nb::bytes& prompt, const nb::bytes& response, const std::string& own_mark) {
               return breaks_off(std::string(text_in(prompt)), text_in(response), own_mark);
             });
  nb::class_<ChatTemplate>(module, "ChatTemplate")
      .def("__init__", [](ChatTemplate* self,
                          const nb::bytes& source) { new (self) ChatTemplate(text_in(source)); })
      .def("render", render);
}

}  // namespace rollmark::python
