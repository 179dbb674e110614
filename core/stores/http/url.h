#pragma once

#include <string>
#include <string_view>

namespace symship::inline stores {

// A location of any other form is a folder.
inline bool is_url(std::string_view location) {
  return location.find("://") != std::string_view::npos;
}

// Whether it is no folder that exists, and rather a server's address without "https://": it starts
// with a login, a host and a port, or a name like "symbols.example.com".
bool lacks_scheme(const std::string& location);

// An http or https URL, taken apart. The parts stay percent-encoded.
struct Url {
  std::string scheme;
  std::string authority;  // the host, and the port unless it is the scheme's own
  std::string path;       // starts with '/'
  std::string query;      // without '?'

  // Throws if `text` is not such a URL, or holds a user name or password.
  static Url parse(const std::string& text);

  std::string origin() const { return scheme + "://" + authority; }
  // Without the query or a final '/', so that a path can be added.
  std::string base() const { return origin() + path.substr(0, path.find_last_not_of('/') + 1); }
};

// Makes any text safe as one segment of a path, or as a key or value of a query.
std::string percent_encode(std::string_view text);
// The same, but keeps '/'.
std::string percent_encode_path(std::string_view path);
std::string percent_decode(std::string_view text);

// A URL as messages show it: without the user, password and query, which may be secret.
std::string printable_url(std::string_view url);
// In lower case, without the port. It takes a URL of any scheme, valid or not.
std::string host_of(std::string_view url);

// Whether `text` could be one part of a host's name, in lower case.
bool is_host_label(std::string_view text);
// These take what host_of() gives.
bool is_loopback_host(std::string_view host);
// Throws for a cloud's instance metadata service, which hands the machine's own credentials to
// whoever asks. No setting or redirect may lead there.
void refuse_metadata_host(std::string_view host);

}  // namespace symship::inline stores
