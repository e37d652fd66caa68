#include <curl/curl.h>

#include <array>

#include "cluster/http/http.hpp"

namespace oomcast::http {
namespace {

constexpr int cancel_period_ms = 100;

struct Sink {
  ClientResponse* response;
  std::size_t most;
};

std::size_t keep_response(char* data, std::size_t /*one*/, std::size_t size, void* sink) {
  const auto& [response, most] = *static_cast<Sink*>(sink);
  response->is_too_long = response->body.size() + size > most;
  if (response->is_too_long) return 0;
  response->body.append(data, size);
  return size;
}

/// Like `curl_easy_perform`, but it can be cancelled.
CURLcode perform(CURL* handle, const Cancel& cancel) {
  const std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi(curl_multi_init(), curl_multi_cleanup);
  if (curl_multi_add_handle(multi.get(), handle) != CURLM_OK) return CURLE_FAILED_INIT;
  for (int running = 0; curl_multi_perform(multi.get(), &running) == CURLM_OK && running > 0 && !cancel();)
    curl_multi_poll(multi.get(), nullptr, 0, cancel_period_ms, nullptr);
  int more = 0;
  const CURLMsg* const done = curl_multi_info_read(multi.get(), &more);
  const CURLcode code = done != nullptr ? done->data.result : CURLE_OPERATION_TIMEDOUT;
  curl_multi_remove_handle(multi.get(), handle);
  return code;
}

}  // namespace

ClientResponse post_with_curl(const ClientRequest& post, const Cancel& cancel) {
  curl_slist* lines = curl_slist_append(nullptr, "Expect:");
  for (const std::string& header : post.headers) lines = curl_slist_append(lines, header.c_str());
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(lines, curl_slist_free_all);
  ClientResponse response;
  Sink sink{&response, post.longest_response};
  std::array<char, CURL_ERROR_SIZE> error{};
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);

  CURLcode code = CURLE_OK;
  const auto set = [&](CURLoption option, auto value) {
    if (code == CURLE_OK) code = curl_easy_setopt(handle.get(), option, value);
  };
  set(CURLOPT_URL, post.url.c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, error.data());
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(post.timeout / 1ms));
  set(CURLOPT_USERAGENT, "oomcast/" OOMCAST_VERSION);
  set(CURLOPT_ACCEPT_ENCODING, "gzip");
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(post.body.size()));
  set(CURLOPT_POSTFIELDS, post.body.data());
  if (post.is_get) set(CURLOPT_HTTPGET, 1L);
  if (post.is_direct) set(CURLOPT_NOPROXY, "*");
  set(CURLOPT_WRITEFUNCTION, keep_response);
  set(CURLOPT_WRITEDATA, &sink);
  if (!post.ca_file.empty()) {
    set(CURLOPT_CAINFO, post.ca_file.c_str());
    set(CURLOPT_PROXY_CAINFO, post.ca_file.c_str());
  }
#if LIBCURL_VERSION_NUM >= 0x075700
  set(CURLOPT_QUICK_EXIT, 1L);  // Otherwise cancelling waits for a name lookup that hangs.
#endif
  if (code == CURLE_OK) code = perform(handle.get(), cancel);

  if (code == CURLE_OK) {
    curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &response.status);
  } else {
    response.problem = error.front() != '\0' ? error.data() : curl_easy_strerror(code);
  }
  return response;
}

}  // namespace oomcast::http
