// Serves a few documents over HTTP, on the loopback address, to whoever has a secret token.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace httplib {
class Server;
}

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
  void serve();

 private:
  std::unique_ptr<httplib::Server> server_;
  std::string token_;
  int port_ = 0;
};

}  // namespace assay::cli
