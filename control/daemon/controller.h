#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "control/daemon/operations.h"
#include "control/fabric/fabric.h"

namespace weft {

// Lets any thread use the fabric, under one lock, and keeps its time. It lives as long as the
// process.
class Controller final : public Operations {
 public:
  // It is called with the lock held.
  using Postman = std::function<void(Outbox&&)>;

  explicit Controller(Fabric& fabric) : fabric_(fabric) {}
  void Start(Postman postman);

  // Runs `use(fabric, now)`, then sends what the fabric has to say.
  template <typename Use>
  auto With(Use use) {
    const Turn turn(*this);
    return use(fabric_, Clock::now());
  }

  control::FabricStatus Status() override;
  absl::Status ChangePods(const control::PodChanges& changes) override;
  absl::StatusOr<control::Pods> GetPods(const std::string& name);
  absl::Status Expel(const control::Expulsion& expulsion);
  absl::StatusOr<control::Pod::Key> RotateKey(const std::string& pod);

 private:
  struct Turn {
    explicit Turn(Controller& owner) : controller(owner), lock(owner.mutex_) {}
    Turn(const Turn&) = delete;
    ~Turn() { controller.Dispatch(); }

    Controller& controller;
    std::unique_lock<std::mutex> lock;
  };

  void Dispatch();
  void AwaitStart(Turn& turn);
  // Returns the number of its question.
  uint64_t AwaitSwitch(Turn& turn);
  absl::Status AwaitKey(Turn& turn, const std::string& pod, uint64_t generation);
  void KeepTime();

  Fabric& fabric_;
  Postman postman_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable deadline_moved_;
  Time awaited_deadline_ = kNever;
};

}  // namespace weft
