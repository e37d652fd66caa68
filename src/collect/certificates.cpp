#include "collect/certificates.hpp"

#include <unistd.h>

#include <vector>

namespace oomcast::collect {

std::optional<std::string> find_certificates(const SystemFiles& files, const Environment& environment) {
  std::vector<std::string> places;
  for (const char* const name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const auto named = environment.find(name); named != environment.end() && !named->second.empty())
      places.push_back(named->second);
  }
  places.insert(places.end(), {"/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Arch, Alpine
                               "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat and its relatives
                               "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",  // SUSE
                               "/etc/ssl/cert.pem"});
  for (const std::string& place : places) {
    if (::access(files.path(place).c_str(), R_OK) == 0) return place;
  }
  return std::nullopt;
}

}  // namespace oomcast::collect
