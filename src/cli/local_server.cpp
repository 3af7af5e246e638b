#include "cli/local_server.hpp"

#include <httplib.h>
#include <unistd.h>

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace assay::cli {
namespace {

constexpr const char* kLoopback = "127.0.0.1";

std::string random_token() {
  std::array<unsigned char, 16> bytes = {};
  if (::getentropy(bytes.data(), bytes.size()) != 0) base::fail("cannot get random bytes");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

// This takes the same time wherever the first difference is.
bool is_same_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t at = 0; at < secret.size(); ++at)
    difference |= static_cast<unsigned char>(given[at] ^ secret[at]);
  return difference == 0;
}

// A web site can point its own name at the loopback address, but its requests still bear that name.
// Any port is accepted, because the near end of a tunnel may have another.
bool is_local_host(std::string_view host) {
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos &&
      std::ranges::all_of(host.substr(colon + 1), base::is_digit))
    host = host.substr(0, colon);
  return base::has_item("127.0.0.1 localhost [::1]", base::to_lower(host));
}

void refuse_request(httplib::Response& response, int status, std::string_view why) {
  response.status = status;
  response.set_content(fmt::format("{}\n", why), "text/plain; charset=utf-8");
}

}  // namespace

LocalServer::LocalServer(int port)
    : server_(std::make_unique<httplib::Server>()), token_(random_token()), port_(port) {
  using Handled = httplib::Server::HandlerResponse;
  server_->set_pre_routing_handler(
      [this](const httplib::Request& request, httplib::Response& response) {
        if (request.get_header_value_count("Host") != 1 ||
            !is_local_host(request.get_header_value("Host"))) {
          refuse_request(response, 403, "Open this page as localhost or 127.0.0.1.");
        } else if (!is_same_secret(request.get_param_value("token"), token_)) {
          refuse_request(response, 403, "Open the whole address that assay serve printed.");
        } else if (request.method != "GET" && request.method != "HEAD") {
          refuse_request(response, 405, "This server only answers GET.");
        } else {
          return Handled::Unhandled;
        }
        return Handled::Handled;
      });
  server_->set_default_headers({{"Cache-Control", "no-store"},
                                {"Referrer-Policy", "no-referrer"},
                                {"X-Content-Type-Options", "nosniff"},
                                {"X-Frame-Options", "DENY"}});
  server_->set_payload_max_length(0);
  server_->set_tcp_nodelay(true);
  // The library's default, SO_REUSEPORT, would let two servers share a port and its requests.
  server_->set_socket_options([](int socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  if (port == 0) port_ = server_->bind_to_any_port(kLoopback);
  if (port == 0 ? port_ < 0 : !server_->bind_to_port(kLoopback, port))
    base::fail("cannot listen on {}:{}; choose another --port", kLoopback, port);
}

LocalServer::~LocalServer() = default;

std::string LocalServer::url() const {
  return fmt::format("http://{}:{}/?token={}", kLoopback, port_, token_);
}

void LocalServer::offer(const std::string& path, std::string type,
                        std::function<Content(const Parameters&)> make) {
  server_->Get(path, [type = std::move(type), make = std::move(make)](
                         const httplib::Request& request, httplib::Response& response) {
    try {
      const Content content = make(request.params);
      // The library compresses other content with Brotli, which takes far longer than to send it.
      response.set_content_provider(
          content->size(), type,
          [content](std::size_t offset, std::size_t size, httplib::DataSink& sink) {
            return offset < content->size() &&
                   sink.write(content->data() + offset, std::min(size, content->size() - offset));
          });
    } catch (const Error& error) {
      refuse_request(response, 400, error.what());
    }
  });
}

void LocalServer::serve() {
  if (!server_->listen_after_bind()) base::fail("cannot accept connections on port {}", port_);
}

}  // namespace assay::cli
