#include "cli/local_server.hpp"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <netinet/in.h>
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

bool is_for_local_host(evhttp_request* request) {
  std::vector<std::string_view> hosts;
  for (const evkeyval* header = evhttp_request_get_input_headers(request)->tqh_first;
       header != nullptr; header = header->next.tqe_next) {
    if (base::to_lower(header->key) == "host") hosts.emplace_back(header->value);
  }
  return hosts.size() == 1 && is_local_host(hosts.front());
}

LocalServer::Parameters parameters_in(const char* query) {
  evkeyvalq fields = {};
  LocalServer::Parameters parameters;
  if (query == nullptr || evhttp_parse_query_str(query, &fields) != 0) return parameters;
  for (const evkeyval* field = fields.tqh_first; field != nullptr; field = field->next.tqe_next)
    parameters.emplace(field->key, field->value);
  evhttp_clear_headers(&fields);
  return parameters;
}

void respond(evhttp_request* request, int status, const char* type, std::string_view body) {
  for (const auto& [name, value] : {std::pair("Content-Type", type),
                                    {"Cache-Control", "no-store"},
                                    {"Referrer-Policy", "no-referrer"},
                                    {"X-Content-Type-Options", "nosniff"},
                                    {"X-Frame-Options", "DENY"}})
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, status, nullptr, nullptr);
}

void refuse_request(evhttp_request* request, int status, std::string_view why) {
  respond(request, status, "text/plain; charset=utf-8", fmt::format("{}\n", why));
}

}  // namespace

LocalServer::LocalServer(int port)
    : loop_(event_base_new(), event_base_free),
      server_(loop_ ? evhttp_new(loop_.get()) : nullptr, evhttp_free),
      token_(random_token()) {
  constexpr int kMostRequestBytes = 16 << 10;
  evhttp_bound_socket* socket =
      server_ ? evhttp_bind_socket_with_handle(server_.get(), kLoopback,
                                               static_cast<std::uint16_t>(port))
              : nullptr;
  sockaddr_in address = {};
  socklen_t size = sizeof address;
  if (socket == nullptr || ::getsockname(evhttp_bound_socket_get_fd(socket),
                                         reinterpret_cast<sockaddr*>(&address), &size) != 0)
    base::fail("cannot listen on {}:{}; choose another --port", kLoopback, port);
  port_ = ntohs(address.sin_port);
  evhttp_set_max_headers_size(server_.get(), kMostRequestBytes);
  evhttp_set_max_body_size(server_.get(), kMostRequestBytes);
  evhttp_set_gencb(
      server_.get(),
      [](evhttp_request* request, void* self) {
        try {
          static_cast<const LocalServer*>(self)->answer(request);
        } catch (const std::exception& error) {
          refuse_request(request, 400, error.what());
        }
      },
      this);
}

std::string LocalServer::url() const {
  return fmt::format("http://{}:{}/?token={}", kLoopback, port_, token_);
}

void LocalServer::offer(const std::string& path, std::string type,
                        std::function<Content(const Parameters&)> make) {
  documents_[path] = {std::move(type), std::move(make)};
}

void LocalServer::answer(evhttp_request* request) const {
  const evhttp_uri* uri = evhttp_request_get_evhttp_uri(request);
  const Parameters parameters = parameters_in(evhttp_uri_get_query(uri));
  const auto token = parameters.find("token");
  const char* path = evhttp_uri_get_path(uri);
  const auto document = documents_.find(path == nullptr ? "" : path);
  const evhttp_cmd_type method = evhttp_request_get_command(request);
  if (!is_for_local_host(request)) {
    refuse_request(request, 403, "Open this page as localhost or 127.0.0.1.");
  } else if (token == parameters.end() || !is_same_secret(token->second, token_)) {
    refuse_request(request, 403, "Open the whole address that assay serve printed.");
  } else if (method != EVHTTP_REQ_GET && method != EVHTTP_REQ_HEAD) {
    refuse_request(request, 405, "This server only answers GET.");
  } else if (document == documents_.end()) {
    refuse_request(request, 404, "This server has only the page of its run.");
  } else {
    respond(request, 200, document->second.type.c_str(), *document->second.make(parameters));
  }
}

void LocalServer::serve() {
  if (event_base_dispatch(loop_.get()) != 0)
    base::fail("cannot accept connections on port {}", port_);
}

}  // namespace assay::cli
