// What `weft pod` and `weft key` do and print.
#pragma once

#include <optional>
#include <ostream>

#include "control/agent/operator_link.h"
#include "dataplane/base/time.h"

namespace weft {

struct PodOptions {
  bool plaintext = false;
  std::optional<uint32_t> slots;
  std::optional<uint32_t> groups;
  std::optional<uint32_t> rotate_seconds;
  std::optional<uint64_t> rotate_packets;
};

// With neither, every token.
struct Expelled {
  std::optional<uint32_t> token;
  std::optional<uint64_t> member;
};

class PodConsole {
 public:
  static absl::StatusOr<PodConsole> Open(const std::string& controller, bool json);

  absl::Status Create(const std::string& name, const PodOptions& options) const;
  absl::Status Set(const std::string& name, PodOptions options) const;
  absl::Status List() const;
  absl::Status Show(const std::string& name) const;
  absl::Status Delete(const std::string& name) const;
  // Makes a token.
  absl::Status PrintEnvironment(const std::string& name) const;
  absl::Status Expel(const std::string& name, const Expelled& who) const;
  absl::Status RotateKey(const std::string& name) const;

 private:
  PodConsole(std::string controller, std::unique_ptr<OperatorLink> link, bool json)
      : controller_(std::move(controller)), link_(std::move(link)), json_(json) {}

  std::string controller_;
  std::unique_ptr<OperatorLink> link_;
  bool json_;
};

void PrintPodTable(const control::Pods& pods, std::ostream& out);

}  // namespace weft
