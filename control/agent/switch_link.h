#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "proto/control.pb.h"

namespace weft {

// A switch's stream to the controller. It finds a restarted controller by itself.
class SwitchLink {
 public:
  // One thread at a time calls it.
  class Client {
   public:
    virtual control::SwitchUp::Hello Introduce() = 0;
    // These two return what is to be sent.
    virtual std::vector<control::SwitchUp> Obey(const control::SwitchDown& command) = 0;
    virtual std::vector<control::SwitchUp> TakeNews() = 0;
    // Readable when there is news.
    virtual int news_fd() const = 0;

   protected:
    ~Client() = default;
  };

  // Returns once a controller has accepted the switch, and then serves it on threads of its own.
  static absl::StatusOr<std::unique_ptr<SwitchLink>> Connect(const std::string& controller,
                                                             Client& client);
  virtual ~SwitchLink() = default;
};

}  // namespace weft
