#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace weft {

class Operations;

// Serves /metrics over HTTP, on threads of its own. Each scrape reads the status anew.
class MetricsServer {
 public:
  // `address` is HOST:PORT, or PORT or :PORT on 127.0.0.1. Port 0 picks a free one. `operations`
  // must outlive the server.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const std::string& address,
                                                              Operations& operations);
  ~MetricsServer();

  int port() const;

 private:
  MetricsServer(const std::string& address, Operations& operations);

  std::shared_ptr<prometheus::Collectable> collector_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace weft
