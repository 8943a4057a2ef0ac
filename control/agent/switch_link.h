#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <optional>

#include "proto/control.pb.h"

namespace weft {

// A switch's stream to the controller.
class SwitchLink {
 public:
  using Handler = std::function<std::optional<control::SwitchUp>(const control::SwitchDown&)>;

  // Returns once the controller has accepted the switch.
  static absl::StatusOr<std::unique_ptr<SwitchLink>> Connect(const std::string& controller,
                                                             const control::SwitchUp::Hello& hello);
  virtual ~SwitchLink() = default;

  // Answers commands until the stream ends.
  virtual void Serve(const Handler& handle) = 0;
  // Ends the stream, from any thread.
  virtual void Cancel() = 0;
};

}  // namespace weft
