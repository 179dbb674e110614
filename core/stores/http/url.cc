#include "core/stores/http/url.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <memory>

#include "core/base/error.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/stores/http/curl_library.h"

namespace symship::inline stores {
namespace {

std::string encode_all_but(std::string_view kept, std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (llvm::isAlnum(c) || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<uint8_t>(c));
    }
  }
  return encoded;
}

// Not a time, a version such as "1.2.3.4", or a package such as "com.acme.game.io".
bool is_plainly_a_server(llvm::StringRef text) {
  const auto [host, port] = text.split(':');
  if (!port.empty() && !parse_number<uint16_t>(port)) return false;
  if (host.empty() || llvm::isDigit(host.back())) {
    constexpr std::string_view kNetworks[] = {"10.", "127.", "172.", "192.168."};
    return host.count('.') == 3 &&
           std::ranges::any_of(kNetworks, [&](auto each) { return host.starts_with(each); });
  }
  const auto is_domain = [](llvm::StringRef word) {
    return word == "com" || word == "net" || word == "org" || word == "io";
  };
  return (!port.empty() && host.size() > 1) || host == "localhost" ||
         (host.count('.') >= 2 && is_domain(host.rsplit('.').second) &&
          !is_domain(host.split('.').first));
}

llvm::StringRef first_name_in(llvm::StringRef path) {
  return path.substr(0, path.find_first_of("/\\"));
}

}  // namespace

bool lacks_scheme(const std::string& location) {
  const llvm::StringRef start = first_name_in(location);
  std::error_code missing;
  if (is_url(location) || start.empty() || std::filesystem::exists(to_path(start.str()), missing)) {
    return false;
  }
  const size_t colon = start.find(':');
  if (const size_t at = start.rfind('@'); at != llvm::StringRef::npos) {
    return colon < at || is_plainly_a_server(start.substr(at + 1));
  }
  // A password may hold a slash, but what ends in a colon is a drive.
  const bool may_start_login = colon != llvm::StringRef::npos && !start.ends_with(":");
  return is_plainly_a_server(start) ||
         (may_start_login &&
          is_plainly_a_server(first_name_in(llvm::StringRef(location).rsplit('@').second)));
}

Url Url::parse(const std::string& text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> handle(curl().url(), curl().url_cleanup);
  const CURLUcode code = curl().url_set(handle.get(), CURLUPART_URL, text.c_str(), 0);
  if (code != CURLUE_OK) {
    fail("{}: not a valid URL: {}", printable_url(text), curl().url_strerror(code));
  }
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    curl().url_get(handle.get(), which, &value, CURLU_NO_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owner(value, curl().free);
    return std::string(value == nullptr ? "" : value);
  };
  Url url{.scheme = part(CURLUPART_SCHEME),
          .authority = llvm::StringRef(part(CURLUPART_HOST)).lower(),
          .path = part(CURLUPART_PATH),
          .query = part(CURLUPART_QUERY)};
  if (url.scheme != "http" && url.scheme != "https") {
    fail("{}: not an http or https URL", printable_url(text));
  }
  if (!part(CURLUPART_USER).empty() || !part(CURLUPART_PASSWORD).empty()) {
    fail("{}: the URL holds a login, which would show in logs; pass it in the environment instead",
         printable_url(text));
  }
  if (const std::string port = part(CURLUPART_PORT); !port.empty()) url.authority += ":" + port;
  return url;
}

std::string percent_encode(std::string_view text) {
  return encode_all_but("-._~", text);
}

std::string percent_encode_path(std::string_view path) {
  return encode_all_but("-._~/", path);
}

std::string percent_decode(std::string_view text) {
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> decoded(
      curl().easy_unescape(nullptr, std::string(text).c_str(), 0, &size), curl().free);
  return {decoded.get(), static_cast<size_t>(size)};
}

std::string printable_url(std::string_view url) {
  const size_t separator = url.find("://");
  const size_t start = separator == std::string_view::npos ? 0 : separator + 3;
  std::string_view rest = url.substr(start);
  // A password may hold a '/' that was not encoded; the colon before it gives it away.
  const std::string_view authority = rest.substr(0, rest.find('/'));
  const size_t colon = authority.rfind(':');
  const bool has_odd_port =
      colon != std::string_view::npos && !authority.ends_with(']') &&
      authority.find_first_not_of("0123456789", colon + 1) != std::string_view::npos;
  const size_t at = (has_odd_port ? rest : authority).rfind('@');
  if (at != std::string_view::npos) rest.remove_prefix(at + 1);
  return std::string(url.substr(0, start)).append(rest.substr(0, rest.find_first_of("?#")));
}

std::string host_of(std::string_view url) {
  const std::string printable = printable_url(url);
  const llvm::StringRef authority = llvm::StringRef(printable).split("://").second.split('/').first;
  return (authority.ends_with("]") ? authority : authority.rsplit(':').first).lower();
}

bool is_host_label(std::string_view text) {
  return text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool is_loopback_host(std::string_view host) {
  const bool is_number = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return host == "localhost" || host == "[::1]" || (is_number && host.starts_with("127."));
}

void refuse_metadata_host(std::string_view host) {
  // Those of most clouds, then Amazon's, Google's and Alibaba's own.
  constexpr std::string_view kHosts[] = {
      "169.254.169.254", "[::ffff:169.254.169.254]", "[::ffff:a9fe:a9fe]", "[fd00:ec2::254]",
      "[fd20:ce::254]",  "metadata.google.internal", "metadata.goog",      "100.100.100.200"};
  if (host.ends_with('.')) host.remove_suffix(1);
  if (std::ranges::count(kHosts, host) != 0) {
    fail("{} is an instance metadata address, which symship never contacts", host);
  }
}

}  // namespace symship::inline stores
