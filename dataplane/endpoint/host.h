#pragma once

#include "dataplane/base/heap_pool.h"
#include "dataplane/collective/aggregation.h"
#include "dataplane/collective/member.h"
#include "dataplane/endpoint/reports.h"
#include "dataplane/endpoint/station.h"

namespace weft {

// A rank of a collective group: its member and, while the group is on the hosts, the aggregator of
// its stripe. It does no I/O but through its port, and reads no clock.
class Host final : public MessageSink {
 public:
  struct Config {
    TransportConfig transport;
    GroupPlan plan;
    uint32_t rank = 0;
  };

  // `port` must outlive the host.
  Host(const Config& config, Port& port);

  bool RunOnce(Time now);
  Time NextDeadline() const;

  // From the controller.
  void OnHalt(uint32_t round, const absl::Status& cause);
  void OnPlan(Time now, GroupPlan plan);
  void OnEnd(const GroupEnd& end);
  // Its calls have finished, and it will make no more.
  void Close();
  void Abort(const std::string& how);
  // For the controller, in order.
  bool has_reports() const { return !reports_.empty(); }
  std::vector<GroupReport> TakeReports() { return std::exchange(reports_, {}); }

  // For the station.
  Verdict OnMessage(Time now, const Delivery& delivery) override;
  void OnTime(Time now) { member_.OnTime(now); }

  // Whether other ranks may need this one after its own calls have finished.
  bool serves_others() const { return aggregation_ != nullptr || member_.has_exchanged(); }
  Station& station() { return station_; }
  Member& member() { return member_; }

 private:
  void StartAggregating();
  void Review();

  const uint32_t rank_;
  Station station_;
  Member member_;
  std::unique_ptr<HeapPool> buffers_;
  std::unique_ptr<Aggregation> aggregation_;

  std::vector<GroupReport> reports_;
  std::optional<uint32_t> round_;
  std::optional<int64_t> settles_at_;
  bool told_stuck_ = false;
  bool told_failure_ = false;
};

}  // namespace weft
