// Serves a few documents over HTTP, on the loopback address, to whoever has a secret token.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>

struct mg_connection;
struct mg_context;

namespace assay::cli {

class LocalServer {
 public:
  using Parameters = std::multimap<std::string, std::string>;
  using Content = std::shared_ptr<const std::string>;

  // Takes the port at once, or any free one for 0.
  explicit LocalServer(int port);
  LocalServer(const LocalServer&) = delete;
  LocalServer& operator=(const LocalServer&) = delete;
  ~LocalServer();

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] std::string url() const;

  // `make` runs on several threads at once. An Error from it becomes the status 400.
  void offer(const std::string& path, std::string type,
             std::function<Content(const Parameters&)> make);

  // Answers requests until a signal ends the program.
  [[noreturn]] void serve();

 private:
  struct Document {
    std::string type;
    std::function<Content(const Parameters&)> make;
  };

  void answer(mg_connection* connection) const;

  std::map<std::string, Document, std::less<>> documents_;
  std::promise<bool> begins_;  // An early request waits to hear whether the documents will come.
  std::shared_future<bool> has_begun_ = begins_.get_future();
  mg_context* server_ = nullptr;
  std::string token_;
  int port_ = 0;
};

}  // namespace assay::cli
