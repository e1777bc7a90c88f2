#include "hub/hub_dataset.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "hub/download.h"
#include "hub/hub_cache.h"
#include "hub/hub_file.h"

namespace rollmark {
namespace {

constexpr std::size_t most_info_bytes = 256 << 20;
constexpr double info_seconds = 60;

}  // namespace

HubDataset::HubDataset(std::string spec, Note note, std::stop_token stop)
    : spec_(std::move(spec)), note_(std::move(note)), stop_(std::move(stop)) {
  const auto parts = split(std::string_view(spec_).substr(hub_data_prefix.size()), ':');
  const std::optional<HubRepo> repo = HubRepo::named(parts[0], /*is_dataset=*/true);
  if (!repo || parts.size() > 3)
    fail(ErrorCode::usage, "{}: write a data set as hf:OWNER/NAME[:CONFIG][:SPLIT].", spec_);
  repo_ = *repo;
  try {
    const Json info = at_place(spec_, [&] { return read_info(); });
    part_ = at_place(spec_,
                     [&] { return choose_dataset_part(info, {parts.begin() + 1, parts.end()}); });
    repo_ = HubRepo::named(repo_.name + '@' + info.at("sha").get<std::string>(), true).value();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    fail(ErrorCode::system, "{}: cannot use the hub's description of it ({}).", spec_,
         error.what());
  }
  if (parts.size() < 3)
    note_(printable(
        fmt::format("{}: using the split {} of the config {}.", spec_, part_.split, part_.config)));
}

std::filesystem::path HubDataset::fetch(std::size_t file) const {
  const std::string& name = part_.files.at(file);
  std::optional<std::filesystem::path> path = HubCache(repo_).find(repo_.revision, name);
  if (!path && !is_hub_offline())
    path = at_place(fmt::format("{}: {}", spec_, name),
                    [&] { return fetch_hub_file(repo_, name, note_, stop_); });
  if (path) return *path;
  fail(ErrorCode::input,
       "{}: {} is neither in the cache nor at hand on the hub. Check HF_HUB_OFFLINE.", spec_, name);
}

Json HubDataset::read_info() const {
  const std::filesystem::path kept = HubCache(repo_).listing(repo_.revision);
  if (is_hub_offline() && !exists(kept))
    fail(ErrorCode::input, "it is not in the cache. Unset HF_HUB_OFFLINE to download it.");
  if (is_hub_offline()) return read_json_object(kept);
  try {
    Json info = ask_for_info();
    create_directories(kept.parent_path());
    write_json_file(kept, info);
    return info;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::system) throw;
    if (!exists(kept))
      fail(ErrorCode::system, "{}. Check the network and HF_ENDPOINT.", error.what());
    note_(fmt::format("The hub does not answer; using the cached copy of {}.", repo_.name));
    return read_json_object(kept);
  }
}

Json HubDataset::ask_for_info() const {
  HttpRequest request = hub_request(
      fmt::format("api/datasets/{}/revision/{}", repo_.name, replaced(repo_.revision, "/", "%2F")));
  request.timeout_seconds = info_seconds;
  std::string body;
  request.on_bytes = [&body](long status, std::string_view bytes) {
    if (status == 200 && body.size() < most_info_bytes) body += bytes;
  };
  const HttpReply reply = HttpConnection().send(request, stop_);
  if (reply.status == 401 || reply.status == 403 || reply.status == 404) {
    fail(ErrorCode::input,
         "the hub has no such data set, or refuses access to it. Check the name. For a private or "
         "gated one, set HF_TOKEN to a token that may read it.");
  }
  if (reply.status != 200) refuse_reply(reply);
  return parse_json(body);
}

}  // namespace rollmark
