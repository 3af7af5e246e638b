// Serves a few documents over HTTP, on the loopback address, to whoever has a secret token.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

struct event_base;
struct evhttp;
struct evhttp_request;

namespace assay::cli {

class LocalServer {
 public:
  using Parameters = std::multimap<std::string, std::string>;
  using Content = std::shared_ptr<const std::string>;

  // Takes the port at once, or any free one for 0.
  explicit LocalServer(int port);
  LocalServer(const LocalServer&) = delete;
  LocalServer& operator=(const LocalServer&) = delete;
  ~LocalServer() = default;

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] std::string url() const;

  // An Error from `make` becomes the status 400.
  void offer(const std::string& path, std::string type,
             std::function<Content(const Parameters&)> make);

  // Answers requests until a signal ends the program.
  void serve();

 private:
  struct Document {
    std::string type;
    std::function<Content(const Parameters&)> make;
  };

  void answer(evhttp_request* request) const;

  std::unique_ptr<event_base, void (*)(event_base*)> loop_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> server_;
  std::map<std::string, Document, std::less<>> documents_;
  std::string token_;
  int port_ = 0;
};

}  // namespace assay::cli
