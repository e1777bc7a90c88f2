#pragma once

#include <optional>

#include "remote/http.h"

namespace rollmark {

/// A GET of a path on the hub, with the user's token.
HttpRequest hub_request(const std::string& path);

/// One file of a model or a data set on the hub. Its calls throw `system` errors, with the cause
/// alone.
class HubFile {
 public:
  enum class Status { present, absent, denied };

  struct Listing {
    Status status;
    /// An absent file may have none.
    std::string commit{};
    std::string etag{};
    std::optional<std::uint64_t> size{};
  };

  HubFile(std::string model, std::string file, std::stop_token stop);

  Listing look_up(const std::string& revision) const;
  HttpRequest request_for(const std::string& revision) const;

 private:
  HttpReply head(const std::string& revision) const;

  std::string model_;
  std::string file_;
  std::stop_token stop_;
};

}  // namespace rollmark
