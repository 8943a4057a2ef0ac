#include "tools/manage/certificates.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "control/fabric/user_input.h"
#include "dataplane/base/os.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(kFree), kFree>>;
using Extensions = std::vector<std::pair<int, std::string>>;

constexpr std::array kRoles = {"controller", "operator", "switch", "member"};
constexpr const char* kAuthority = "ca";
constexpr int kSecondsOfClockSkew = 3600;

struct Identity {
  Owned<EVP_PKEY, EVP_PKEY_free> key{EVP_EC_gen("P-256")};
  Owned<X509, X509_free> certificate{X509_new()};
};

bool IsHostLabel(absl::string_view label) {
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  return !label.empty() && label.size() <= 63 && std::ranges::all_of(label, fits);
}

absl::StatusOr<std::string> AlternativeName(const std::string& name) {
  in6_addr address{};
  if (inet_pton(AF_INET, name.c_str(), &address) == 1 ||
      inet_pton(AF_INET6, name.c_str(), &address) == 1) {
    return "IP:" + name;
  }
  const std::vector<absl::string_view> labels = absl::StrSplit(name, '.');
  // One that ends in a number is a mistyped address.
  if (name.size() > 253 || !std::ranges::all_of(labels, IsHostLabel) ||
      std::ranges::all_of(labels.back(), absl::ascii_isdigit)) {
    return BadInput("--name ", Quoted(name), " is neither a host name nor an IP address");
  }
  return "DNS:" + absl::AsciiStrToLower(name);
}

absl::StatusOr<std::string> AlternativeNames(const std::vector<std::string>& names) {
  std::set<std::string> all = {"DNS:localhost", "IP:127.0.0.1"};
  for (const std::string& name : names) {
    WEFT_ASSIGN_OR_RETURN(std::string one, AlternativeName(name));
    all.insert(std::move(one));
  }
  return absl::StrJoin(all, ",");
}

bool SetRandomSerial(X509* certificate) {
  const Owned<BIGNUM, BN_free> serial(BN_new());
  return serial && BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr;
}

bool AddExtensions(X509* certificate, X509* issuer, const Extensions& extensions) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  return std::ranges::all_of(extensions, [&](const auto& wanted) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, wanted.first, wanted.second.c_str()));
    return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
  });
}

// With no `authority` it signs itself.
absl::StatusOr<Identity> Issue(const std::string& common_name, int days, Extensions extensions,
                               const Identity* authority) {
  Identity made;
  const Identity& issuer = authority != nullptr ? *authority : made;
  X509* certificate = made.certificate.get();
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  const auto* name = reinterpret_cast<const unsigned char*>(common_name.c_str());
  const bool done =
      made.key && certificate != nullptr && X509_set_version(certificate, X509_VERSION_3) == 1 &&
      SetRandomSerial(certificate) && X509_set_pubkey(certificate, made.key.get()) == 1 &&
      X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                                 name, -1, -1, 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get())) == 1 &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -kSecondsOfClockSkew) != nullptr &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, nullptr) != nullptr &&
      AddExtensions(certificate, issuer.certificate.get(), extensions) &&
      X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0;
  if (done) return made;
  return absl::InternalError(absl::StrCat("OpenSSL cannot make the certificate of ", common_name,
                                          ": ", ERR_error_string(ERR_get_error(), nullptr)));
}

absl::Status WritePem(const fs::path& path, mode_t mode, const std::function<int(BIO*)>& print) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  const Owned<BIO, BIO_free> out(file ? BIO_new_fd(file.get(), BIO_NOCLOSE) : nullptr);
  if (out && print(out.get()) == 1 && fsync(file.get()) == 0) return absl::OkStatus();
  return SystemError("cannot write " + path.string());
}

absl::Status WriteCertificate(const fs::path& path, const Identity& identity) {
  return WritePem(path, 0644,
                  [&](BIO* out) { return PEM_write_bio_X509(out, identity.certificate.get()); });
}

absl::Status WriteKeyAndAuthority(const fs::path& directory, const Identity& identity,
                                  const Identity& authority) {
  WEFT_RETURN_IF_ERROR(WriteCertificate(directory / "ca.pem", authority));
  return WritePem(directory / "key.pem", 0600, [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, identity.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

absl::Status IssueAll(const fs::path& directory, const std::string& controller_names, int days) {
  // The number tells one fabric's CA from another's.
  WEFT_ASSIGN_OR_RETURN(const Identity authority,
                        Issue(absl::StrCat("Weft CA ", absl::Hex(RandomSeed())), days,
                              {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                               {NID_key_usage, "critical,keyCertSign"}},
                              nullptr));
  WEFT_RETURN_IF_ERROR(WriteKeyAndAuthority(directory / kAuthority, authority, authority));
  for (const std::string role : kRoles) {
    const bool serves = role == kRoles[0];
    Extensions extensions = {{NID_basic_constraints, "critical,CA:FALSE"},
                             {NID_key_usage, "critical,digitalSignature"},
                             {NID_ext_key_usage, serves ? "serverAuth" : "clientAuth"}};
    if (serves) extensions.emplace_back(NID_subject_alt_name, controller_names);
    WEFT_ASSIGN_OR_RETURN(const Identity identity, Issue(role, days, extensions, &authority));
    WEFT_RETURN_IF_ERROR(WriteKeyAndAuthority(directory / role, identity, authority));
    WEFT_RETURN_IF_ERROR(WriteCertificate(directory / role / "cert.pem", identity));
  }
  return absl::OkStatus();
}

absl::Status MakeNewDirectory(const fs::path& path, std::vector<fs::path>& made) {
  if (mkdir(path.c_str(), S_IRWXU) == 0) {
    made.push_back(path);
    return absl::OkStatus();
  }
  if (errno != EEXIST) return SystemError("cannot make " + path.string());
  return absl::AlreadyExistsError(
      path.string() + " exists, and certificates are never overwritten; give another directory");
}

}  // namespace

absl::Status CreateCertificates(const CertificateOptions& options) {
  if (options.directory.empty()) return BadInput("the directory's name is empty");
  WEFT_ASSIGN_OR_RETURN(const std::string names, AlternativeNames(options.names));
  std::vector<fs::path> made;
  absl::Cleanup undo = [&] {
    std::error_code ignored;
    for (const fs::path& path : made) fs::remove_all(path, ignored);
  };
  if (mkdir(options.directory.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return SystemError("cannot make " + options.directory.string());
  }
  WEFT_RETURN_IF_ERROR(MakeNewDirectory(options.directory / kAuthority, made));
  for (const char* role : kRoles) {
    WEFT_RETURN_IF_ERROR(MakeNewDirectory(options.directory / role, made));
  }
  WEFT_RETURN_IF_ERROR(IssueAll(options.directory, names, options.days));
  std::move(undo).Cancel();
  return absl::OkStatus();
}

}  // namespace weft
