#include "text/chat_template.h"

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "support/support.h"

namespace rollmark {
namespace {

const std::filesystem::path folder = "../shared/data/chat_templates";

std::vector<Json> read_lines(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<Json> rows;
  for (std::string line; std::getline(file, line);) rows.push_back(parse_json(line));
  return rows;
}

Json variables_of(const Json& row, const Json& conversation) {
  Json variables = row["variables"];
  const Json& messages = conversation["messages"];
  variables["messages"] =
      Json::array_t(messages.begin(), messages.begin() + row["n_messages"].get<int>());
  variables["tools"] = conversation["tools"];
  variables["documents"] = nullptr;
  variables["add_generation_prompt"] = row["add_generation_prompt"];
  return variables;
}

TEST(ChatTemplate, RendersRealTemplatesAsTransformersDoes) {
  REQUIRE_SHARED_DATA();
  std::map<std::string, Json> conversations;
  for (const Json& row : read_lines(folder / "conversations.jsonl")) conversations[row["id"]] = row;
  int texts = 0;
  for (const Json& row : read_lines(folder / "expected.jsonl")) {
    SCOPED_TRACE(row["template"].dump() + row["conversation"].dump());
    const ChatTemplate chat(read_file(folder / row["template"].get<std::string>()));
    const Json variables = variables_of(row, conversations.at(row["conversation"]));
    const auto render = [&] { return chat.render(variables, "2026-01-15T12:00:00"); };
    if (row.contains("text")) {
      EXPECT_EQ(render(), row["text"].get<std::string>());
      ++texts;
    } else if (row["error"]["from_raise_exception"]) {
      EXPECT_THAT(render, fails_with(row["error"]["message"]));
    }
  }
  EXPECT_EQ(texts, 443);
}

TEST(ChatTemplate, AnEndlessTemplateIsStopped) {
  const ChatTemplate chat(
      "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}");
  EXPECT_THAT([&] { chat.render(Json::object(), ""); }, fails_with("too many steps"));
}

}  // namespace
}  // namespace rollmark
