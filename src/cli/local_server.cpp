#include "cli/local_server.hpp"

#include <civetweb.h>
#include <unistd.h>

#include <fmt/ranges.h>

#include <span>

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

bool is_for_local_host(const mg_request_info& request) {
  std::vector<std::string_view> hosts;
  for (const mg_header& header : std::span(request.http_headers).first(request.num_headers)) {
    if (base::to_lower(header.name) == "host") hosts.emplace_back(header.value);
  }
  return hosts.size() == 1 && is_local_host(hosts.front());
}

LocalServer::Parameters parameters_of(const mg_request_info& request) {
  std::string query = request.query_string == nullptr ? "" : request.query_string;
  std::array<mg_header, 16> fields = {};
  const int count = mg_split_form_urlencoded(query.data(), fields.data(), fields.size());
  LocalServer::Parameters parameters;
  for (const mg_header& field : std::span(fields).first(std::max(count, 0)))
    parameters.emplace(field.name, field.value == nullptr ? "" : field.value);
  return parameters;
}

void respond(mg_connection* connection, int status, std::string_view type, std::string_view body) {
  const std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n"
      "Cache-Control: no-store\r\nReferrer-Policy: no-referrer\r\n"
      "X-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n\r\n",
      status, mg_get_response_code_text(connection, status), type, body.size());
  mg_write(connection, head.data(), head.size());
  if (std::string_view(mg_get_request_info(connection)->request_method) != "HEAD")
    mg_write(connection, body.data(), body.size());
}

void refuse_request(mg_connection* connection, int status, std::string_view why) {
  respond(connection, status, "text/plain; charset=utf-8", fmt::format("{}\n", why));
}

}  // namespace

// The library is given no folder, and every request ends in answer(), so it serves no file.
LocalServer::LocalServer(int port) : token_(random_token()) {
  mg_callbacks callbacks = {};
  callbacks.begin_request = [](mg_connection* connection) {
    const auto* self = static_cast<const LocalServer*>(mg_get_request_info(connection)->user_data);
    try {
      if (self->has_begun_.get()) self->answer(connection);
    } catch (const std::exception& error) {
      refuse_request(connection, 400, error.what());
    }
    return 1;
  };
  const std::string address = fmt::format("{}:{}", kLoopback, port);
  std::array<const char*, 7> options = {
      "listening_ports", address.c_str(), "num_threads", "16", "tcp_nodelay", "1"};
  mg_init_library(0);
  server_ = mg_start(&callbacks, this, options.data());
  if (server_ == nullptr) base::fail("cannot listen on {}; choose another --port", address);
  mg_server_port taken = {};
  mg_get_server_ports(server_, 1, &taken);
  port_ = taken.port;
}

// serve() never returns, so this runs only if making the documents has failed.
LocalServer::~LocalServer() {
  begins_.set_value(false);
  mg_stop(server_);
}

std::string LocalServer::url() const {
  return fmt::format("http://{}:{}/?token={}", kLoopback, port_, token_);
}

void LocalServer::offer(const std::string& path, std::string type,
                        std::function<Content(const Parameters&)> make) {
  documents_[path] = {std::move(type), std::move(make)};
}

void LocalServer::answer(mg_connection* connection) const {
  const mg_request_info& request = *mg_get_request_info(connection);
  const Parameters parameters = parameters_of(request);
  const auto token = parameters.find("token");
  const auto document = documents_.find(request.local_uri == nullptr ? "" : request.local_uri);
  if (!is_for_local_host(request)) {
    refuse_request(connection, 403, "Open this page as localhost or 127.0.0.1.");
  } else if (token == parameters.end() || !is_same_secret(token->second, token_)) {
    refuse_request(connection, 403, "Open the whole address that assay serve printed.");
  } else if (!base::has_item("GET HEAD", request.request_method)) {
    refuse_request(connection, 405, "This server only answers GET.");
  } else if (document == documents_.end()) {
    refuse_request(connection, 404, "This server has only the page of its run.");
  } else {
    respond(connection, 200, document->second.type, *document->second.make(parameters));
  }
}

void LocalServer::serve() {
  begins_.set_value(true);
  while (true) ::pause();
}

}  // namespace assay::cli
