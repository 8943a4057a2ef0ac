#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <string>
#include <vector>

namespace weft {

struct CertificateOptions {
  std::filesystem::path directory;
  std::vector<std::string> names;  // The controller's, besides localhost and 127.0.0.1.
  int days = 365;
};

// Makes a CA in ca/, and in controller/, operator/, switch/ and member/ the ca.pem, cert.pem and
// key.pem of that role. It overwrites nothing, and after an error leaves none of the five.
absl::Status CreateCertificates(const CertificateOptions& options);

}  // namespace weft
