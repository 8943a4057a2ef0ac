#include "control/management/gnmi_service.h"

#include <absl/cleanup/cleanup.h>

#include <atomic>
#include <thread>

#include "control/daemon/operations.h"
#include "control/daemon/rights.h"
#include "control/fabric/user_input.h"
#include "control/management/pod_edits.h"
#include "control/management/subscription.h"
#include "dataplane/base/status.h"
#include "proto/gnmi.grpc.pb.h"

namespace weft::management {
namespace {

using Stream = grpc::ServerReaderWriter<gnmi::SubscribeResponse, gnmi::SubscribeRequest>;

constexpr int kMostPathsToRead = 64;
constexpr int kMostPathsToSet = 4096;
constexpr int kMostStreams = 32;
constexpr size_t kMostTargetBytes = 256;
constexpr size_t kMostResponseBytes = size_t{32} << 20;
// gRPC cannot wake a synchronous handler whose call is cancelled.
constexpr Duration kCancelCheckInterval = std::chrono::milliseconds(50);

absl::Status CheckSize(const gnmi::Path& prefix, int paths, int most_paths) {
  if (paths > most_paths) {
    return BadInput("the request has ", paths, " paths, and may have at most ", most_paths);
  }
  if (prefix.target().size() > kMostTargetBytes) {
    return BadInput("a target may have at most ", kMostTargetBytes, " bytes");
  }
  return absl::OkStatus();
}

void Describe(gnmi::CapabilityResponse& response) {
  for (const Model& model : kModels) {
    gnmi::ModelData& data = *response.add_supported_models();
    data.set_name(model.module);
    data.set_organization(model.organization);
    data.set_version(model.version);
  }
  for (const gnmi::Encoding encoding : kEncodings) response.add_supported_encodings(encoding);
  response.set_gnmi_version("0.10.0");
}

absl::Status Answer(const Query& query, const Node& tree, gnmi::Encoding encoding,
                    gnmi::Notification& notification) {
  const auto add = [&](const Location& location, const Node& node) {
    AddUpdate(location, node, encoding, notification);
  };
  const std::vector<Query::Match> matches = query.Select(tree);
  if (matches.empty()) return absl::NotFoundError("there is nothing at " + query.Describe());
  for (const Query::Match& match : matches) {
    if (encoding == gnmi::PROTO) {
      VisitChanges(nullptr, *match.node, match.location, {add, [](const Location& /*gone*/) {}});
    } else {
      add(match.location, *match.node);
    }
  }
  return absl::OkStatus();
}

absl::Status ServeGet(Operations& operations, const gnmi::GetRequest& request,
                      gnmi::GetResponse& response) {
  WEFT_RETURN_IF_ERROR(CheckSize(request.prefix(), request.path_size(), kMostPathsToRead));
  if (!gnmi::GetRequest::DataType_IsValid(request.type())) {
    return BadInput("the type must be ALL, CONFIG, STATE or OPERATIONAL");
  }
  WEFT_ASSIGN_OR_RETURN(const ModelSet allowed,
                        CheckSupported(request.encoding(), request.use_models()));
  std::vector<gnmi::Path> paths(request.path().begin(), request.path().end());
  if (paths.empty()) paths.emplace_back();  // The prefix alone.
  std::vector<Query> queries;
  ModelSet needed;
  for (const gnmi::Path& path : paths) {
    WEFT_ASSIGN_OR_RETURN(queries.emplace_back(), Query::Parse(request.prefix(), path));
    needed |= queries.back().models();
  }

  Node tree = TreeOf(operations.Status(), needed & allowed);
  const int64_t timestamp = UnixNanosecondsNow();
  if (request.type() == gnmi::GetRequest::CONFIG) KeepConfig(tree);
  if (request.type() == gnmi::GetRequest::STATE) KeepState(tree);
  if (request.type() == gnmi::GetRequest::OPERATIONAL) KeepOperational(tree);
  size_t bytes = 0;
  for (const Query& query : queries) {
    gnmi::Notification& notification = *response.add_notification();
    notification = NewNotification(request.prefix(), query, timestamp);
    WEFT_RETURN_IF_ERROR(Answer(query, tree, request.encoding(), notification));
    bytes += notification.ByteSizeLong();
    if (bytes > kMostResponseBytes) {
      return absl::ResourceExhaustedError("the response would pass 32 MiB; ask for less at once");
    }
  }
  return absl::OkStatus();
}

absl::Status ServeSet(Operations& operations, const gnmi::SetRequest& request,
                      gnmi::SetResponse& response) {
  if (!request.union_replace().empty()) {
    return absl::UnimplementedError("union_replace is not supported; use replace");
  }
  WEFT_RETURN_IF_ERROR(CheckSize(
      request.prefix(), request.delete__size() + request.replace_size() + request.update_size(),
      kMostPathsToSet));
  WEFT_ASSIGN_OR_RETURN(const control::PodChanges changes, ChangesOf(request, operations.Status()));
  if (!changes.changes().empty()) WEFT_RETURN_IF_ERROR(operations.ChangePods(changes));

  const auto done = [&](const gnmi::Path& path, gnmi::UpdateResult::Operation operation) {
    gnmi::UpdateResult& result = *response.add_response();
    *result.mutable_path() = path;
    result.set_op(operation);
  };
  for (const auto& path : request.delete_()) done(path, gnmi::UpdateResult::DELETE);
  for (const auto& update : request.replace()) done(update.path(), gnmi::UpdateResult::REPLACE);
  for (const auto& update : request.update()) done(update.path(), gnmi::UpdateResult::UPDATE);
  *response.mutable_prefix() = request.prefix();
  response.set_timestamp(UnixNanosecondsNow());
  return absl::OkStatus();
}

// One Subscribe call, on the thread that gRPC gave it.
class Subscriber {
 public:
  Subscriber(Operations& operations, grpc::ServerContext& context, Stream& stream)
      : operations_(operations), context_(context), stream_(stream) {}

  absl::Status Serve() {
    gnmi::SubscribeRequest request;
    if (!stream_.Read(&request) || !request.has_subscribe()) {
      return BadInput("the first request must be a list of subscriptions");
    }
    const gnmi::SubscriptionList& list = request.subscribe();
    WEFT_RETURN_IF_ERROR(CheckSize(list.prefix(), list.subscription_size(), kMostPathsToRead));
    WEFT_ASSIGN_OR_RETURN(subscriptions_, Subscriptions::Parse(list));
    WEFT_RETURN_IF_ERROR(ReportAndSync());
    if (list.mode() == gnmi::SubscriptionList::ONCE) return absl::OkStatus();
    return list.mode() == gnmi::SubscriptionList::POLL ? ServePolls() : ServeStream();
  }

 private:
  absl::Status ServePolls() {
    for (gnmi::SubscribeRequest request; stream_.Read(&request);) {
      if (!request.has_poll()) return BadInput("only polls may follow the list of subscriptions");
      WEFT_RETURN_IF_ERROR(ReportAndSync());
    }
    return absl::OkStatus();
  }

  absl::Status ServeStream() {
    Time rested = Clock::now();
    while (!context_.IsCancelled()) {
      const Time now = Clock::now();
      if (const Time due = std::max(subscriptions_.NextDeadline(), rested); now < due) {
        std::this_thread::sleep_for(std::min(due - now, kCancelCheckInterval));
        continue;
      }
      WEFT_RETURN_IF_ERROR(Report());
      // However large the fabric, a stream leaves half of its core to others.
      rested = Clock::now() + (Clock::now() - now);
    }
    return absl::CancelledError("the subscription was cancelled");
  }

  absl::Status Report() {
    const Subscriptions::Sample sample{
        .time = Clock::now(),
        .timestamp = UnixNanosecondsNow(),
        .tree = TreeOf(operations_.Status(), subscriptions_.models())};
    return subscriptions_.Report(sample, [&](gnmi::Notification notification) {
      gnmi::SubscribeResponse response;
      *response.mutable_update() = std::move(notification);
      stream_.Write(response);  // It fails only once the call is cancelled.
    });
  }

  absl::Status ReportAndSync() {
    WEFT_RETURN_IF_ERROR(Report());
    gnmi::SubscribeResponse response;
    response.set_sync_response(true);
    stream_.Write(response);
    return absl::OkStatus();
  }

  Operations& operations_;
  grpc::ServerContext& context_;
  Stream& stream_;
  Subscriptions subscriptions_;
};

grpc::Status AsOperator(const grpc::ServerContext& context,
                        absl::FunctionRef<absl::Status()> serve) {
  if (grpc::Status right = Require(context, {kOperator}); !right.ok()) return right;
  return ToRpc(serve());
}

class GnmiService final : public gnmi::gNMI::Service {
 public:
  explicit GnmiService(Operations& operations) : operations_(operations) {}

  grpc::Status Capabilities(grpc::ServerContext* context,
                            const gnmi::CapabilityRequest* /*request*/,
                            gnmi::CapabilityResponse* response) override {
    return AsOperator(*context, [&] {
      Describe(*response);
      return absl::OkStatus();
    });
  }

  grpc::Status Get(grpc::ServerContext* context, const gnmi::GetRequest* request,
                   gnmi::GetResponse* response) override {
    return AsOperator(*context, [&] { return ServeGet(operations_, *request, *response); });
  }

  grpc::Status Set(grpc::ServerContext* context, const gnmi::SetRequest* request,
                   gnmi::SetResponse* response) override {
    return AsOperator(*context, [&] { return ServeSet(operations_, *request, *response); });
  }

  grpc::Status Subscribe(grpc::ServerContext* context, Stream* stream) override {
    return AsOperator(*context, [&] {
      const absl::Cleanup leave = [&] { --streams_; };
      if (++streams_ > kMostStreams) {
        return absl::ResourceExhaustedError(
            absl::StrCat("at most ", kMostStreams, " subscriptions may be open at once"));
      }
      return Subscriber(operations_, *context, *stream).Serve();
    });
  }

 private:
  Operations& operations_;
  std::atomic<int> streams_ = 0;
};

}  // namespace
}  // namespace weft::management

std::unique_ptr<grpc::Service> weft::MakeGnmiService(Operations& operations) {
  return std::make_unique<management::GnmiService>(operations);
}
