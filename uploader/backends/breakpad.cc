// breakpad+https://HOST/PATH. The server gets a .sym file for each binary, by either protocol of
// Breakpad's sym_upload.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "exporter/breakpad/symbol_file.h"
#include "uploader/backends/backend_files.h"
#include "uploader/http/http_client.h"
#include "uploader/http/url.h"

namespace symship {
namespace {

constexpr std::string_view kBreakpadPrefix = "breakpad+";
constexpr std::string_view kKeyMark = "{key}";

class BreakpadDestination : public Destination {
 public:
  explicit BreakpadDestination(const std::string& location)
      : location_(printable_location(location)),
        key_(percent_encode(trim(environment("BREAKPAD_API_KEY").value_or("")))) {
    std::string text = location.substr(kBreakpadPrefix.size());
    const size_t mark = text.find(kKeyMark);
    if (mark != std::string::npos) {
      if (key_.empty()) fail("has {}, but BREAKPAD_API_KEY is not set", kKeyMark);
      text.replace(mark, kKeyMark.size(), key_);
    }
    const Url url = Url::parse(text);
    base_ = url.origin() + url.path;
    for (llvm::StringRef setting : llvm::split(url.query, '&')) {
      if (!setting.consume_front("protocol=")) {
        if (!setting.empty()) add_to_query(setting.str());
      } else if (setting == "v1" || setting == "v2") {
        is_v2_ = setting == "v2";
      } else {
        fail("protocol must be v1 or v2");
      }
    }
    if (key_.empty()) return;
    if (is_v2_ && mark == std::string::npos) add_to_query("key=" + key_);
    http_.hide(key_);
    http_.hide(percent_decode(key_));
  }

  std::string location() const override { return location_; }

  Receipt deliver(const Parcel& parcel) override {
    try {
      return deliver_file(parcel);
    } catch (const Error& error) {
      throw Error(http_.without_secrets(error.what()));  // The key may be in the URL's path.
    }
  }

 private:
  Receipt deliver_file(const Parcel& parcel) {
    const Manifest& manifest = parcel.manifest;
    if (manifest.mapping) return Receipt::not_taken("Breakpad has no use for a mapping");
    if (manifest.binary.is_dwz_file()) return Receipt::not_taken("it is a dwz file");
    const std::vector<std::string> tables = breakpad_sources(manifest);
    if (tables.empty()) return Receipt::not_taken("it has neither symbols nor unwind rules");
    // A fallback id stays the same when line numbers change.
    if (is_v2_ && !parcel.options.deep && !manifest.binary.id_is_fallback &&
        server_has(manifest.binary)) {
      return Receipt::already_there();
    }
    if (parcel.options.dry_run) return Receipt::sent(tables);
    const Blob file = breakpad_file(parcel);
    parcel.progress.expect(file.size());
    if (!is_v2_) {
      post_form(file, parcel);
    } else if (!put_and_complete(file, parcel)) {
      return Receipt::already_there();
    }
    return Receipt::sent(tables);
  }

  void add_to_query(const std::string& setting) {
    query_ += (query_.empty() ? "?" : "&") + setting;
  }

  std::string v2_url(const std::string& path) const {
    return fmt::format("{}/v1/{}{}", llvm::StringRef(base_).rtrim('/').str(), path, query_);
  }

  HttpResponse send(const HttpRequest& request) {
    HttpResponse response = http_.send(request);
    if (!response.ok()) fail("{}", http_.describe(response));
    return response;
  }

  // Servers spell keys in either way.
  std::string text_in(const HttpResponse& response, llvm::StringRef key) const {
    llvm::Expected<llvm::json::Value> answer = llvm::json::parse(response.body);
    if (!answer) llvm::consumeError(answer.takeError());
    const llvm::json::Object* object = answer ? answer->getAsObject() : nullptr;
    if (object == nullptr) fail("{}, which is no JSON object", http_.describe(response));
    const llvm::StringRef other =
        object->getString(llvm::convertToSnakeFromCamelCase(key)).value_or("");
    return object->getString(key).value_or(other).str();
  }

  void post_form(const Blob& file, const Parcel& parcel) {
    const BinaryIdentity& binary = parcel.manifest.binary;
    const std::string& name = breakpad_name(binary);
    MultipartForm form;
    form.add_field("os", "Linux");
    form.add_field("cpu", kArchNames[binary.arch]);
    form.add_field("debug_file", name);
    form.add_field("code_file", name);
    form.add_field("debug_identifier", binary.id.breakpad_id());
    form.add_file("symbol_file", name + ".sym", file);
    send({.method = "POST",
          .url = base_ + query_,
          .body = form.body(),
          .on_sent = parcel.progress.counter()});
  }

  bool server_has(const BinaryIdentity& binary) {
    const std::string path =
        fmt::format("symbols/{}/{}:checkStatus", percent_encode(breakpad_name(binary)),
                    binary.id.breakpad_id());
    return text_in(send({.url = v2_url(path)}), "status") == "FOUND";
  }

  // False if the server had these very bytes.
  bool put_and_complete(const Blob& file, const Parcel& parcel) {
    const HttpResponse created = send({.method = "POST", .url = v2_url("uploads:create")});
    const std::string url = text_in(created, "uploadUrl");
    const std::string upload_key = text_in(created, "uploadKey");
    if (url.empty() || upload_key.empty()) fail("the server named no URL and key for the upload");
    if (base_.starts_with("https:") && Url::parse(url).scheme != "https") {
      fail("the server wants the file sent to {}, without TLS", printable_url(url));
    }
    send({.method = "PUT",
          .url = url,
          .body = HttpBody(file),
          .on_sent = parcel.progress.counter()});

    const BinaryIdentity& binary = parcel.manifest.binary;
    const llvm::json::Value details = llvm::json::Object{
        {"symbol_id", llvm::json::Object{{"debug_file", llvm::json::fixUTF8(breakpad_name(binary))},
                                         {"debug_id", binary.id.breakpad_id()}}},
        {"symbol_upload_type", "BREAKPAD"}};
    std::string request;
    llvm::raw_string_ostream(request) << details;
    const HttpResponse completed =
        send({.method = "POST",
              .url = v2_url(fmt::format("uploads/{}:complete", percent_encode(upload_key))),
              .body = HttpBody(request, "application/json")});
    const std::string result = text_in(completed, "result");
    if (result != "OK" && result != "DUPLICATE_DATA") fail("{}", http_.describe(completed));
    return result == "OK";
  }

  std::string location_;
  std::string key_;  // percent-encoded
  std::string base_;
  std::string query_;  // with its '?'
  bool is_v2_ = false;
  HttpClient http_;
};

std::unique_ptr<Destination> open_breakpad(const std::string& location, Diagnostics&) {
  return std::make_unique<BreakpadDestination>(location);
}

const DestinationKind kBreakpad("breakpad+https://", "breakpad+https://HOST/PATH", open_breakpad);
const DestinationKind kPlainBreakpad("breakpad+http://", "", open_breakpad);

}  // namespace
}  // namespace symship
