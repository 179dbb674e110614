#include "uploader/destinations.h"

#include "core/base/error.h"
#include "core/stores/http/url.h"

namespace symship::uploader {

// Each is defined in a file of stores/ or services/.
OpenDestination open_folder, open_remote, open_breakpad, open_bugsnag, open_sentry;
OpenDestination open_crashlytics, open_datadog;

namespace {

enum class Verifiable : uint8_t { no, yes };

struct DestinationKind {
  std::string_view prefix;
  std::string_view example;  // empty to leave it out of help texts
  Verifiable verifiable;
  OpenDestination* open;
};

constexpr DestinationKind kDestinationKinds[] = {
    {"azure://", "azure://ACCOUNT/CONTAINER/PREFIX", Verifiable::yes, open_remote},
    {"breakpad+https://", "breakpad+https://HOST/PATH", Verifiable::no, open_breakpad},
    {"breakpad+http://", "", Verifiable::no, open_breakpad},
    {"bugsnag://", "bugsnag://", Verifiable::no, open_bugsnag},
    {"gs://", "", Verifiable::yes, open_remote},  // to be told how to reach it as S3
    {"https://", "https://HOST/PATH", Verifiable::yes, open_remote},
    {"http://", "", Verifiable::yes, open_remote},
    {"s3://", "s3://BUCKET/PREFIX", Verifiable::yes, open_remote},
    {"crashlytics://", "crashlytics://APP_ID", Verifiable::no, open_crashlytics},
    {"datadog://", "datadog://", Verifiable::no, open_datadog},
    {"sentry://", "sentry://ORG/PROJECT", Verifiable::yes, open_sentry},
};

const DestinationKind* kind_of(std::string_view location) {
  for (const DestinationKind& kind : kDestinationKinds) {
    if (location.starts_with(kind.prefix)) return &kind;
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<Destination> open_destination(const std::string& location,
                                              std::span<const std::string> locations,
                                              Settings& settings) {
  if (location.empty()) fail("the destination is empty");
  if (const DestinationKind* kind = kind_of(location))
    return kind->open(location, locations, settings);
  if (is_url(location)) fail("unknown kind of destination; use one of {}", destination_examples());
  // "sentry", or "s3:/bucket" as tools that tidy paths leave it. Taken for a folder, it would give
  // a green build whose symbols vanish with the build machine.
  const std::string scheme = location.substr(0, location.find(':'));
  if (kind_of(scheme + "://") != nullptr) {
    fail("write {}://... or, for a folder of this name, ./{}", scheme, location);
  }
  if (lacks_scheme(location)) fail("start a server's address with https://, or a folder's with ./");
  return open_folder(location, locations, settings);
}

bool can_be_verified(std::string_view location) {
  const DestinationKind* kind = kind_of(location);
  return kind == nullptr || kind->verifiable == Verifiable::yes;
}

std::string destination_examples() {
  std::string text = "DIR";
  for (const DestinationKind& kind : kDestinationKinds) {
    if (!kind.example.empty()) text.append(", ").append(kind.example);
  }
  return text;
}

std::string printable_location(const std::string& location) {
  const DestinationKind* kind = kind_of(location);
  // Where a kind takes no address, what stands in its place is most likely a key.
  if (kind != nullptr && kind->example == kind->prefix) return std::string(kind->prefix);
  return is_url(location) || lacks_scheme(location) ? printable_url(location) : location;
}

}  // namespace symship::uploader
