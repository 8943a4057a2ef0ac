// What the weft command asks of a controller.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

namespace weft {
namespace control {
class FabricStatus;
}

class OperatorLink {
 public:
  static absl::StatusOr<std::unique_ptr<OperatorLink>> To(const std::string& controller);
  virtual ~OperatorLink() = default;

  virtual absl::Status ReportExit(const std::string& job, int rank, const std::string& how,
                                  bool failed) = 0;
  virtual absl::StatusOr<control::FabricStatus> GetStatus() = 0;
};

}  // namespace weft
