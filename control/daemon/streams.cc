#include "control/daemon/streams.h"

#include <deque>

#include "control/daemon/rights.h"

namespace weft {
namespace {

// What to do when an operation of gRPC ends. It runs with the controller's lock held.
using Tag = std::function<void(Fabric&, Time, bool ok)>;

// All the streams of one method.
template <typename Down, typename Up>
class Streams {
 public:
  using Rpc = grpc::ServerAsyncReaderWriter<Down, Up>;
  using Request = std::function<void(grpc::ServerContext*, Rpc*, Tag*)>;

  Streams(Request request, std::vector<const char*> roles, StreamId& last_id)
      : request_(std::move(request)), roles_(std::move(roles)), last_id_(last_id) {
    Listen();
  }

  void Send(StreamId id, Down message) {
    const auto found = streams_.find(id);
    if (found == streams_.end() || found->second.ended) return;
    found->second.out.push_back(std::move(message));
    if (found->second.out.size() == 1) WriteNext(found->second);
  }

 private:
  struct Stream {
    grpc::ServerContext context;
    Rpc rpc{&context};
    Up in;
    std::deque<Down> out;  // The first is being written.
    bool owner = false;
    bool ended = false;
    Tag on_accept, on_read, on_write, on_finish;
  };

  void Listen() {
    const StreamId id = ++last_id_;
    Stream& stream = streams_[id];
    stream.on_accept = [this, &stream](Fabric&, Time, bool) { OnAccept(stream); };
    stream.on_read = [this, id](Fabric& fabric, Time now, bool ok) { OnRead(fabric, now, id, ok); };
    stream.on_write = [&stream](Fabric&, Time, bool) {
      stream.out.pop_front();
      WriteNext(stream);
    };
    stream.on_finish = [this, id](Fabric&, Time, bool) { streams_.erase(id); };
    request_(&stream.context, &stream.rpc, &stream.on_accept);
  }

  void OnAccept(Stream& stream) {
    Listen();
    if (const grpc::Status allowed = Require(stream.context, roles_); !allowed.ok())
      return stream.rpc.Finish(allowed, &stream.on_finish);
    stream.owner = IsOwner(stream.context);
    stream.rpc.Read(&stream.in, &stream.on_read);
  }

  void OnRead(Fabric& fabric, Time now, StreamId id, bool ok) {
    // Far more than a client that reads has waiting.
    constexpr size_t kMostUnread = 1 << 16;
    Stream& stream = streams_.at(id);
    if (!ok || stream.out.size() > kMostUnread) {
      stream.ended = true;
      fabric.OnStreamEnded(now, id);
      if (stream.out.empty()) WriteNext(stream);
      return;
    }
    if constexpr (std::is_same_v<Up, control::MemberUp>) {
      fabric.OnMessage(now, id, stream.in, stream.owner);
    } else {
      fabric.OnMessage(now, id, stream.in);
    }
    stream.rpc.Read(&stream.in, &stream.on_read);
  }

  static void WriteNext(Stream& stream) {
    if (!stream.out.empty()) {
      stream.rpc.Write(stream.out.front(), &stream.on_write);
    } else if (stream.ended) {
      stream.rpc.Finish(grpc::Status::OK, &stream.on_finish);
    }
  }

  const Request request_;
  const std::vector<const char*> roles_;
  StreamId& last_id_;
  std::map<StreamId, Stream> streams_;
};

struct AllStreams {
  AllStreams(ControllerService& service, grpc::ServerCompletionQueue& queue)
      : members([&](auto* context, auto* rpc,
                    Tag* tag) { service.RequestMember(context, rpc, &queue, &queue, tag); },
                {kMember, kOperator}, last_id),
        switches([&](auto* context, auto* rpc,
                     Tag* tag) { service.RequestSwitch(context, rpc, &queue, &queue, tag); },
                 {kSwitch}, last_id) {}

  StreamId last_id = 0;
  Streams<control::MemberDown, control::MemberUp> members;
  Streams<control::SwitchDown, control::SwitchUp> switches;
};

}  // namespace

void ServeStreams(ControllerService& service, grpc::ServerCompletionQueue& queue,
                  Controller& controller) {
  const auto all = std::make_shared<AllStreams>(service, queue);
  controller.Start([all](Outbox&& outbox) {
    for (auto& [id, message] : outbox.to_members) all->members.Send(id, std::move(message));
    for (auto& [id, message] : outbox.to_switches) all->switches.Send(id, std::move(message));
  });
  std::thread([&] {
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) {
      // A copy, since it may destroy its stream.
      controller.With(
          [ok, act = *static_cast<Tag*>(tag)](Fabric& fabric, Time now) { act(fabric, now, ok); });
    }
  }).detach();
}

}  // namespace weft
