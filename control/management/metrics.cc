#include "control/management/metrics.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <prometheus/exposer.h>

#include <algorithm>

#include "control/daemon/operations.h"
#include "control/fabric/user_input.h"
#include "control/management/metric_families.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

class Collector final : public prometheus::Collectable {
 public:
  explicit Collector(Operations& operations) : operations_(operations) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    return management::MetricFamiliesOf(operations_.Status());
  }

 private:
  Operations& operations_;
};

// The web server would read a bare port as every interface, and commas and suffixes as options.
absl::StatusOr<std::string> ParseAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  const std::string host = colon == std::string::npos ? "" : address.substr(0, colon);
  const auto fits_a_host = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view(".-:[]").find(c) != std::string_view::npos;
  };
  uint32_t port = 0;
  if (!absl::SimpleAtoi(address.substr(colon + 1), &port) || port > UINT16_MAX ||
      !std::ranges::all_of(host, fits_a_host)) {
    return BadInput("the address for metrics must be PORT or HOST:PORT, not ", Quoted(address));
  }
  return absl::StrCat(host.empty() ? "127.0.0.1" : host, ":", port);
}

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(const std::string& address,
                                                                    Operations& operations) {
  WEFT_ASSIGN_OR_RETURN(const std::string whole, ParseAddress(address));
  try {
    return std::unique_ptr<MetricsServer>(new MetricsServer(whole, operations));
  } catch (const std::runtime_error&) {  // Its text does not give the cause.
    return absl::UnavailableError("cannot serve metrics on " + whole +
                                  ": the port is taken or privileged, or the host is not this one");
  }
}

MetricsServer::MetricsServer(const std::string& address, Operations& operations)
    : collector_(std::make_shared<Collector>(operations)),
      exposer_(std::make_unique<prometheus::Exposer>(address)) {
  exposer_->RegisterCollectable(collector_);
}

MetricsServer::~MetricsServer() = default;

int MetricsServer::port() const { return exposer_->GetListeningPorts().front(); }

}  // namespace weft
