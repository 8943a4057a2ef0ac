// What the weft command asks of a controller. The calls are those of control.proto.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

namespace weft {
namespace control {
class Expulsion;
class FabricStatus;
class IssuedToken;
class Pod_Key;  // NOLINT(readability-identifier-naming): protoc's name.
class PodChanges;
class Pods;
}  // namespace control

class OperatorLink {
 public:
  static absl::StatusOr<std::unique_ptr<OperatorLink>> To(const std::string& controller);
  virtual ~OperatorLink() = default;

  struct Exit {
    std::string pod;
    std::string token;
    std::string job;
    int rank = 0;
    std::string how;
    bool failed = false;
  };
  virtual absl::Status ReportExit(const Exit& exit) = 0;

  virtual absl::StatusOr<control::FabricStatus> GetStatus() = 0;
  virtual absl::StatusOr<control::Pods> GetPods(const std::string& name) = 0;
  virtual absl::Status ChangePods(const control::PodChanges& changes) = 0;
  virtual absl::StatusOr<control::IssuedToken> IssueToken(const std::string& pod) = 0;
  virtual absl::Status Expel(const control::Expulsion& expulsion) = 0;
  virtual absl::StatusOr<control::Pod_Key> RotateKey(const std::string& pod) = 0;
};

}  // namespace weft
