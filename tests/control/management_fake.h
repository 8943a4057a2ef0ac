#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <mutex>

#include "control/daemon/operations.h"

namespace weft {

template <typename Message>
Message FromText(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

// Shows what a test gives it, and records the changes that it is asked for without making them.
class FakeOperations final : public Operations {
 public:
  control::FabricStatus Status() override {
    const std::lock_guard lock(mutex_);
    return status_;
  }
  absl::Status ChangePods(const control::PodChanges& changes) override {
    const std::lock_guard lock(mutex_);
    calls_.push_back(changes.ShortDebugString());
    return verdict_;
  }

  void Edit(const std::function<void(control::FabricStatus&)>& edit) {
    const std::lock_guard lock(mutex_);
    edit(status_);
  }
  void Refuse(const absl::Status& verdict) {
    const std::lock_guard lock(mutex_);
    verdict_ = verdict;
  }
  std::vector<std::string> TakeCalls() {
    const std::lock_guard lock(mutex_);
    return std::exchange(calls_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> calls_;
  absl::Status verdict_;
  control::FabricStatus status_ = FromText<control::FabricStatus>(R"(
    switches { address: "10.0.0.1:4793" mtu: 9000 usage {
      drops { key: "bad_crc" value: 3 }
      hops { from: "leaf:p1" to: "host:eth0" frames: 10 bytes: 1000 drops: 3 lost: 1 lost_bytes: 90
             queues { name: "control" frames: 4 bytes: 300 }
             queues { name: "collective" frames: 6 bytes: 700 drops: 2 dropped_bytes: 200 } }
      hops { from: "host:eth0" to: "leaf:p1" frames: 20 bytes: 4000 drops: 2 lost: 2 lost_bytes: 400 }
      groups { cid: 7 chunks_reduced: 5000000000 }
      pods { sdi: 1 frames: 18 drops { key: "not_member" value: 4 } } } }
    pods { name: "a" sdi: 1 job_id: 11 key { generation: 2 state: "steady" }
           settings { slots: 8 groups: 4 rotate_seconds: 60 rotate_packets: 99 } }
    pods { name: "b" sdi: 2 job_id: 12
           settings { plaintext: true slots: 16 groups: 2 rotate_seconds: 0 rotate_packets: 9 } }
    groups { cid: 7 pod: "a" name: "007" state: "running" size: 2 members: 2 }
    groups { cid: 8 pod: "a" name: "007" state: "forming" size: 3 missing_ranks: [ 0, 2 ] })");
};

}  // namespace weft
