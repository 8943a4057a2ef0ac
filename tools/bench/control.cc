#include "tools/bench/control.h"

#include <absl/strings/str_format.h>

#include <deque>
#include <iostream>
#include <nlohmann/json.hpp>

#include "build_config.h"
#include "control/agent/connect.h"
#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "proto/chunk.h"
#include "proto/error.h"
#include "tools/bench/statistics.h"
#include "tools/lab/lab.h"
#include "tools/lab/lab_directory.h"

namespace weft::bench {
namespace {

using Json = nlohmann::ordered_json;

// A member as the controller sees one. It has no process, and sends no packet.
class Guest {
 public:
  explicit Guest(control::Controller::Stub& stub) : stream_(stub.Member(&context_)) {}
  ~Guest() { context_.TryCancel(); }

  // Until it has an address and has said that it is ready.
  absl::Status Join(const control::IssuedToken& token, uint32_t rank, uint32_t size) {
    control::MemberUp up;
    control::MemberUp::Join& join = *up.mutable_join();
    join.mutable_credentials()->set_pod(token.pod());
    join.mutable_credentials()->set_token(token.token());
    join.set_rank(rank);
    join.set_size(size);
    join.set_endpoints(true);
    join.set_deadline_ms(60'000);
    stream_->Write(up);
    WEFT_ASSIGN_OR_RETURN(const control::MemberDown down, Await(control::MemberDown::kAttach));
    *up.mutable_ready() = down.attach().switch_port();
    up.mutable_ready()->set_ip(down.attach().ip());
    stream_->Write(up);
    return rank + 1 == size ? Await(control::MemberDown::kFormed).status() : absl::OkStatus();
  }

 private:
  absl::StatusOr<control::MemberDown> Await(control::MemberDown::EventCase wanted) {
    for (control::MemberDown down; stream_->Read(&down);) {
      if (down.event_case() == wanted) return down;
      if (down.has_end()) return ToStatus(down.end().error());
    }
    return absl::UnavailableError("the controller ended a member's stream");
  }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<control::MemberUp, control::MemberDown>> stream_;
};

class Filler {
 public:
  Filler(OperatorLink& link, control::Controller::Stub& stub) : link_(link), stub_(stub) {}

  absl::Status AddPod(uint32_t members) {
    const std::string name = absl::StrCat("pod", pods_++);
    control::PodChanges changes;
    changes.add_changes()->set_name(name);
    changes.mutable_changes(0)->mutable_create();
    WEFT_RETURN_IF_ERROR(Timed("create", [&] { return link_.ChangePods(changes); }));
    WEFT_ASSIGN_OR_RETURN(const control::IssuedToken token, link_.IssueToken(name));
    for (uint32_t rank = 0; rank < members; ++rank) {
      WEFT_RETURN_IF_ERROR(
          Timed("join", [&] { return guests_.emplace_back(stub_).Join(token, rank, members); }));
    }
    return absl::OkStatus();
  }

  // With the times since the last row.
  absl::StatusOr<Json> TakeRow() {
    constexpr int kListings = 20;
    for (int i = 0; i < kListings; ++i) {
      WEFT_RETURN_IF_ERROR(Timed("list", [&] { return CheckListing(); }));
      WEFT_RETURN_IF_ERROR(Timed("status", [&] { return link_.GetStatus().status(); }));
    }
    Json row = {{"pods", pods_}, {"members", guests_.size()}};
    for (const auto& [name, times] : std::exchange(milliseconds_, {})) {
      row[name + "_p50_ms"] = Percentile(times, 50);
      row[name + "_max_ms"] = Percentile(times, 100);
    }
    return row;
  }

  size_t members() const { return guests_.size(); }

 private:
  absl::Status CheckListing() {
    WEFT_ASSIGN_OR_RETURN(const control::Pods listing, link_.GetPods(""));
    size_t members = 0;
    for (const control::Pod& pod : listing.pods()) members += pod.member_count();
    // The lab has a pod of its own.
    if (listing.pods_size() == pods_ + 1 && members == guests_.size()) return absl::OkStatus();
    return absl::DataLossError("the listing lacks pods or members");
  }

  template <typename Body>
  absl::Status Timed(const std::string& name, Body body) {
    const Time start = Clock::now();
    absl::Status status = body();
    milliseconds_[name].push_back(Seconds(Clock::now() - start) * 1e3);
    return status;
  }

  OperatorLink& link_;
  control::Controller::Stub& stub_;
  int pods_ = 0;
  std::deque<Guest> guests_;
  std::map<std::string, std::vector<double>> milliseconds_;
};

void PrintTable(const Json& rows) {
  std::cout << "# weft " WEFT_VERSION
               ": a controller that stores its state, and its switch. Times are in ms.\n#";
  for (const auto& [name, value] : rows[0].items()) std::cout << absl::StrFormat(" %13s", name);
  for (const Json& row : rows) {
    std::cout << "\n ";
    for (const Json& value : row)
      std::cout << absl::StrFormat(" %13.*f", value.is_number_float() ? 2 : 0, value.get<double>());
  }
  std::cout << "\n";
}

}  // namespace

absl::Status RunControl(const ControlOptions& options, const std::filesystem::path& directory) {
  if (options.members < options.pods || options.members > options.pods * kMaxFanIn)
    return BadInput("give from 1 to ", kMaxFanIn, " members for each pod");
  WEFT_ASSIGN_OR_RETURN(
      const std::unique_ptr<Lab> lab,
      Lab::Start({.ranks = 1, .one_host = true, .link = LinkKind::kUdp, .lasting = true},
                 directory));
  WEFT_ASSIGN_OR_RETURN(const auto stub, ControllerAt(ControllerIn(directory)));
  Filler filler(lab->operator_link(), *stub);
  Json rows;
  for (uint64_t pods = 1; pods <= options.pods; ++pods) {
    WEFT_RETURN_IF_ERROR(filler.AddPod(options.members * pods / options.pods - filler.members()));
    if (pods != options.pods / 10 && pods != options.pods / 2 && pods != options.pods) continue;
    WEFT_ASSIGN_OR_RETURN(const Json row, filler.TakeRow());
    rows.push_back(row);
  }
  if (!options.json) PrintTable(rows);
  if (options.json)
    std::cout << Json{{"config", {{"version", WEFT_VERSION}}}, {"results", rows}}.dump(2) << "\n";
  return absl::OkStatus();
}

}  // namespace weft::bench
