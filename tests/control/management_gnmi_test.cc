#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include "control/management/gnmi_service.h"
#include "control/management/subscription.h"
#include "proto/gnmi.grpc.pb.h"
#include "tests/control/management_fake.h"

namespace weft {
namespace {

using grpc::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Lines = std::vector<std::string>;
using namespace std::chrono_literals;

// "/a/b[k=v]" in protobuf's text form.
std::string P(const std::string& path) {
  std::string text = "{";
  for (const absl::string_view element : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    const Lines parts = absl::StrSplit(element, absl::ByAnyChar("[=]"));
    absl::StrAppend(&text, " elem { name: '", parts[0], "'");
    if (parts.size() > 1) {
      absl::StrAppend(&text, " key { key: '", parts[1], "' value: '", parts[2], "' }");
    }
    text += " }";
  }
  return text + " } ";
}

std::string Write(const char* verb, const std::string& path, const std::string& json) {
  return absl::StrCat(verb, " { path ", P(path), " val { json_val: '", json, "' } } ");
}

std::string TextOf(const gnmi::Path& path) {
  std::string text;
  for (const gnmi::PathElem& element : path.elem()) {
    text += "/" + element.name();
    for (const auto& [name, key] : element.key()) absl::StrAppend(&text, "[", name, "=", key, "]");
  }
  return text;
}

void Append(const gnmi::Notification& notification, Lines& lines) {
  for (const gnmi::Path& path : notification.delete_()) lines.push_back(TextOf(path) + " deleted");
  for (const gnmi::Update& update : notification.update()) {
    const std::string json = update.val().json_val() + update.val().json_ietf_val();
    lines.push_back(TextOf(update.path()) + " " +
                    (json.empty() ? update.val().ShortDebugString() : json));
  }
}

class Gnmi : public testing::Test {
 protected:
  struct Call {
    // Up to the next sync_response, or the end.
    Lines ReadPass() const {
      Lines lines;
      for (gnmi::SubscribeResponse next; stream->Read(&next) && !next.sync_response();) {
        Append(next.update(), lines);
      }
      return lines;
    }

    std::unique_ptr<grpc::ClientContext> context = std::make_unique<grpc::ClientContext>();
    std::unique_ptr<grpc::ClientReaderWriter<gnmi::SubscribeRequest, gnmi::SubscribeResponse>>
        stream;
  };

  Gnmi() {
    const std::string address = absl::StrCat("unix:", testing::TempDir(), "weft-gnmi-", getpid());
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address, grpc::InsecureServerCredentials());
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &tcp_port);
    server = builder.RegisterService(service.get()).BuildAndStart();
    Connect(address);
  }
  ~Gnmi() override { server->Shutdown(std::chrono::system_clock::now()); }

  void Connect(const std::string& address) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    stub = gnmi::gNMI::NewStub(
        grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  }

  Lines Get(const std::string& request) {
    grpc::ClientContext context;
    gnmi::GetResponse response;
    status = stub->Get(&context, FromText<gnmi::GetRequest>(request), &response);
    Lines lines;
    for (const gnmi::Notification& one : response.notification()) Append(one, lines);
    return lines;
  }
  StatusCode CodeOfGet(const std::string& request) {
    Get(request);
    return status.error_code();
  }

  // The calls of ChangePods that it caused.
  Lines Set(const std::string& request) {
    grpc::ClientContext context;
    gnmi::SetResponse response;
    status = stub->Set(&context, FromText<gnmi::SetRequest>(request), &response);
    return fake.TakeCalls();
  }

  Call Subscribe(const std::string& list) {
    Call call;
    call.stream = stub->Subscribe(call.context.get());
    call.stream->Write(FromText<gnmi::SubscribeRequest>("subscribe {" + list + "}"));
    return call;
  }

  FakeOperations fake;
  std::unique_ptr<grpc::Service> service = MakeGnmiService(fake);
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<gnmi::gNMI::Stub> stub;
  grpc::Status status;
  int tcp_port = 0;
};

TEST_F(Gnmi, ACallerWithoutTheRightGetsNothing) {
  Connect(absl::StrCat("127.0.0.1:", tcp_port));
  grpc::ClientContext context;
  gnmi::CapabilityResponse response;
  EXPECT_EQ(stub->Capabilities(&context, {}, &response).error_code(),
            StatusCode::PERMISSION_DENIED);
  EXPECT_EQ(CodeOfGet("path {}"), StatusCode::PERMISSION_DENIED);
  EXPECT_THAT(Set("delete " + P("/weft/pods")), IsEmpty());
  EXPECT_EQ(status.error_code(), StatusCode::PERMISSION_DENIED);
  EXPECT_EQ(Subscribe("subscription {}").stream->Finish().error_code(),
            StatusCode::PERMISSION_DENIED);
}

TEST_F(Gnmi, APortCountsWhatTheOtherEndSentLessWhatWasLost) {
  const std::string counters = "/interfaces/interface[name=leaf:p1]/state/counters";
  EXPECT_THAT(Get("path " + P(counters)),
              ElementsAre(counters + R"( {"in-errors":2,"in-octets":3672,"in-pkts":18,)"
                                     R"("out-discards":2,"out-octets":1040,"out-pkts":10,)"
                                     R"("trim-pkts":0})"));
  EXPECT_THAT(Get("path " + P("/qos/.../queue[name=collective]/state/dropped-octets")),
              ElementsAre("/qos/interfaces/interface[interface-id=leaf:p1]/output/queues/"
                          "queue[name=collective]/state/dropped-octets 208"));
}

TEST_F(Gnmi, EachEncodingWritesNumbersItsOwnWayAndNamesAsText) {
  const std::string state = "/weft/groups/group[cid=7]/state";
  const std::string paths = "prefix " + P(state) + "path " + P("counters") + "path " + P("name");
  EXPECT_THAT(Get(paths),
              ElementsAre(state + R"(/counters {"chunks-reduced":5000000000,"retransmissions":0})",
                          state + R"(/name "007")"));
  EXPECT_THAT(Get(paths + "encoding: JSON_IETF")[0],
              HasSubstr(R"({"weft:chunks-reduced":"5000000000",)"));
  EXPECT_THAT(Get(paths + "encoding: PROTO"),
              ElementsAre(state + "/counters/chunks-reduced uint_val: 5000000000",
                          state + "/counters/retransmissions uint_val: 0",
                          state + R"(/name string_val: "007")"));
}

TEST_F(Gnmi, EveryWayToWriteAPathFindsTheSameLeaves) {
  const Lines expected = {"/weft/pods/pod[name=a]/state/job-id 11",
                          "/weft/pods/pod[name=b]/state/job-id 12"};
  for (const char* path : {"/weft/pods/pod/state/job-id", "/weft/pods/pod[name=*]/*/job-id",
                           "/.../job-id", "/weft:weft/.../.../weft:job-id/..."}) {
    EXPECT_EQ(Get("path " + P(path)), expected) << path;
  }
  for (const std::string origin : {"openconfig", "rfc7951", "weft"}) {
    EXPECT_EQ(Get("prefix { origin: '" + origin + "' } path " + P("/.../job-id")), expected);
  }
  EXPECT_THAT(Get("path { origin: 'openconfig-qos' }"), ElementsAre(testing::StartsWith("/qos {")));
}

TEST_F(Gnmi, TheTypeOfAGetPicksItsData) {
  const std::string slots = "path " + P("/weft/pods/pod[name=a]/*/slots");
  EXPECT_THAT(Get(slots), SizeIs(2));
  EXPECT_THAT(Get(slots + "type: CONFIG"), ElementsAre(HasSubstr("/config/")));
  EXPECT_THAT(Get(slots + "type: STATE"), ElementsAre(HasSubstr("/state/")));
  EXPECT_EQ(CodeOfGet(slots + "type: OPERATIONAL"), StatusCode::NOT_FOUND);
  EXPECT_THAT(Get("type: OPERATIONAL path " + P("/.../job-id")), SizeIs(2));
  EXPECT_THAT(Get("type: CONFIG path " + P("/.../groups")), SizeIs(2));  // The quotas alone.
}

TEST_F(Gnmi, ABadGetHasTheCodeOfItsFault) {
  std::string deep;
  std::string many;
  for (int i = 0; i < 33; ++i) deep += "/...";
  for (int i = 0; i < 65; ++i) many += "path {} ";
  for (const auto& [request, code] : std::vector<std::pair<std::string, StatusCode>>{
           {"path " + P("/weft/pods/pod[name=c]"), StatusCode::NOT_FOUND},
           {"path " + P("/weft/pods/pod[name=b]/state/key"), StatusCode::NOT_FOUND},
           {"path " + P("/system"), StatusCode::NOT_FOUND},
           {"path " + P("/openconfig-qos:interfaces"), StatusCode::NOT_FOUND},
           {"path { origin: 'cli' }", StatusCode::NOT_FOUND},
           {"use_models { name: 'weft' } path " + P("/qos"), StatusCode::NOT_FOUND},
           {"path " + P("/weft/pods/pod[id=a]"), StatusCode::INVALID_ARGUMENT},
           {"path " + P("/weft/pods/pod[name=" + std::string(257, 'x') + "]"),
            StatusCode::INVALID_ARGUMENT},
           {"path { elem {} }", StatusCode::INVALID_ARGUMENT},
           {"path { element: 'weft' }", StatusCode::INVALID_ARGUMENT},
           {"path " + P(deep), StatusCode::INVALID_ARGUMENT},
           {many, StatusCode::INVALID_ARGUMENT},
           {"type: 9", StatusCode::INVALID_ARGUMENT},
           {"encoding: ASCII", StatusCode::UNIMPLEMENTED},
           {"use_models { name: 'ietf-system' }", StatusCode::UNIMPLEMENTED}}) {
    EXPECT_EQ(CodeOfGet(request), code) << request;
  }
}

TEST_F(Gnmi, ASetIsOneCallWithOneChangeForEachPod) {
  EXPECT_THAT(Set(Write("update", "/weft/pods/pod[name=c]/config/slots", "5") +
                  Write("update", "/weft/pods/pod[name=c]/config/plaintext", "true") +
                  Write("update", "/weft/pods/pod[name=b]/config", R"({"weft:groups": "3"})") +
                  "delete " + P("/weft/pods/pod[name=a]")),
              ElementsAre(R"(changes { name: "a" remove { } } )"
                          R"(changes { name: "b" update { plaintext: true groups: 3 } } )"
                          R"(changes { name: "c" create { plaintext: true slots: 5 } })"));
}

TEST_F(Gnmi, ASetDeletesThenReplacesThenUpdates) {
  const std::string pod = "/weft/pods/pod[name=a]";
  EXPECT_THAT(
      Set(Write("update", pod + "/config/slots", "2") +
          Write("replace", pod, R"({"config": {"slots": 1, "groups": 1}})") + "delete " + P(pod)),
      ElementsAre(R"(changes { name: "a" remove { } } )"
                  R"(changes { name: "a" create { slots: 2 groups: 1 } })"));
}

TEST_F(Gnmi, WhatAReplaceOrDeleteLeavesOutGoesBackToItsDefault) {
  EXPECT_THAT(Set(Write("replace", "/weft", R"({"pods": {"pod": [{"name": "a"}]}})")),
              ElementsAre(R"(changes { name: "b" remove { } } changes { name: "a" replace { } })"));
  EXPECT_THAT(Set("delete " + P("/weft/pods/pod[name=a]/config/slots")),
              ElementsAre(R"(changes { name: "a" replace )"
                          R"({ groups: 4 rotate_seconds: 60 rotate_packets: 99 } })"));
  EXPECT_THAT(Set("delete " + P("/weft/pods/pod[name=absent]")), IsEmpty());
  EXPECT_TRUE(status.ok());
}

TEST_F(Gnmi, OneBadPartOfASetStopsAllOfIt) {
  const std::string config = "/weft/pods/pod[name=a]/config";
  for (const std::string& bad :
       {Write("update", config + "/slots", "-1"), Write("update", config + "/slots", "1.5"),
        Write("update", config + "/slots", "4294967296"), Write("update", config + "/slots", "{"),
        Write("update", config + "/plaintext", "1"), Write("update", config + "/name", R"("z")"),
        Write("update", config, R"({"colour": 1})"), Write("update", config, "[]"),
        Write("update", config, std::string(500'000, '[') + std::string(500'000, ']')),
        Write("update", "/weft/pods/pod/config/slots", "1"),
        Write("update", "/weft/pods", R"({"pod": [{"config": {}}]})"),
        Write("update", "/weft/pods/pod[name=a]", R"({"state": {}})"),
        Write("update", "/weft/pods/pod[name=a]/state/slots", "1"),
        Write("replace", "/interfaces/interface[name=leaf:p1]/config/mtu", "1500"),
        "delete " + P("/"), "delete " + P("/weft/groups")}) {
    EXPECT_THAT(Set("delete " + P("/weft/pods/pod[name=b]") + bad), IsEmpty());
    EXPECT_EQ(status.error_code(), StatusCode::INVALID_ARGUMENT) << bad.substr(0, 300);
  }
}

TEST_F(Gnmi, TheControllersRefusalReachesTheClient) {
  fake.Refuse(absl::ResourceExhaustedError("the disk is full"));
  EXPECT_THAT(Set("delete " + P("/weft/pods")), SizeIs(1));
  EXPECT_EQ(status.error_code(), StatusCode::RESOURCE_EXHAUSTED);
  EXPECT_EQ(status.error_message(), "the disk is full");
}

TEST_F(Gnmi, EachPollGetsEverythingAndASync) {
  const Call call = Subscribe("mode: POLL subscription { path " + P("/.../generation") + "}");
  EXPECT_THAT(call.ReadPass(), ElementsAre("/weft/pods/pod[name=a]/state/key/generation 2"));
  call.stream->Write(FromText<gnmi::SubscribeRequest>("poll {}"));
  EXPECT_THAT(call.ReadPass(), SizeIs(1));
  call.stream->Write(FromText<gnmi::SubscribeRequest>("subscribe {}"));
  EXPECT_EQ(call.stream->Finish().error_code(), StatusCode::INVALID_ARGUMENT);
}

TEST_F(Gnmi, StreamsAreLimitedAndEndWithTheServer) {
  const std::string list = "subscription { mode: SAMPLE sample_interval: 3600000000000 }";
  std::vector<Call> calls;
  for (int i = 0; i < 32; ++i) ASSERT_FALSE(calls.emplace_back(Subscribe(list)).ReadPass().empty());
  EXPECT_EQ(Subscribe(list).stream->Finish().error_code(), StatusCode::RESOURCE_EXHAUSTED);
  server->Shutdown(std::chrono::system_clock::now());  // It waits for the handlers.
  for (const Call& call : calls) EXPECT_FALSE(call.stream->Finish().ok());
}

TEST_F(Gnmi, ALargeFabricIsServedWhole) {
  fake.Edit([](control::FabricStatus& fabric) {
    const control::FabricStatus one = fabric;
    fabric.clear_pods();
    fabric.clear_groups();
    control::SwitchUsage& usage = *fabric.mutable_switches(0)->mutable_usage();
    for (int i = 0; i < 1000; ++i) {
      (*fabric.add_pods() = one.pods(0)).set_name(absl::StrCat("p", i));
      (*usage.add_hops() = usage.hops(0)).set_from(absl::StrCat("leaf:q", i));
    }
    for (int i = 0; i < 10'000; ++i) (*fabric.add_groups() = one.groups(0)).set_cid(i);
  });
  EXPECT_THAT(Get("path " + P("/weft/groups/group")), SizeIs(10'000));
  EXPECT_THAT(Get("path " + P("/.../.../*/.../out-pkts")), SizeIs(1002));
  const Call once = Subscribe("mode: ONCE subscription {}");
  EXPECT_GT(once.ReadPass().size(), 150'000);
  EXPECT_TRUE(once.stream->Finish().ok());
  const Call greedy =
      Subscribe("updates_only: true subscription {} subscription {} subscription {}");
  EXPECT_EQ(greedy.stream->Finish().error_code(), StatusCode::RESOURCE_EXHAUSTED);
}

// A stream in virtual time.
class GnmiStream : public testing::Test {
 protected:
  absl::Status Start(const std::string& list) {
    auto parsed = management::Subscriptions::Parse(FromText<gnmi::SubscriptionList>(list));
    if (parsed.ok()) subscriptions = *parsed;
    return parsed.status();
  }

  Lines At(Duration time) {
    Lines lines;
    const management::Node tree = management::TreeOf(fabric, subscriptions.models());
    const auto send = [&](const gnmi::Notification& sent) { Append(sent, lines); };
    EXPECT_TRUE(subscriptions.Report({.time = Time(time), .tree = tree}, send).ok());
    return lines;
  }

  const std::string generation = "path " + P("/.../generation");
  control::FabricStatus fabric = FakeOperations().Status();
  management::Subscriptions subscriptions;
};

TEST_F(GnmiStream, EachSampleKeepsItsOwnBeat) {
  ASSERT_TRUE(Start("subscription { mode: SAMPLE sample_interval: 2000000000 " + generation +
                    "} subscription { mode: SAMPLE sample_interval: 3000000000 path " +
                    P("/.../job-id") + "}")
                  .ok());
  EXPECT_THAT(At(0s), SizeIs(3));
  EXPECT_EQ(subscriptions.NextDeadline(), Time(2s));
  EXPECT_THAT(At(2010ms), SizeIs(1));
  EXPECT_THAT(At(3s), SizeIs(2));
  EXPECT_EQ(subscriptions.NextDeadline(), Time(4s));
}

TEST_F(GnmiStream, WhatIsUnchangedComesOnlyWithTheHeartbeat) {
  for (const char* mode : {"mode: ON_CHANGE", "mode: SAMPLE suppress_redundant: true", ""}) {
    ASSERT_TRUE(
        Start("subscription { heartbeat_interval: 5000000000 " + generation + mode + "}").ok());
    EXPECT_THAT(At(0s), SizeIs(1));
    EXPECT_THAT(At(1s), IsEmpty());
    control::Pod::Key& key = *fabric.mutable_pods(0)->mutable_key();
    key.set_generation(key.generation() + 1);
    EXPECT_THAT(At(2s), SizeIs(1));
    EXPECT_THAT(At(4s), IsEmpty());
    EXPECT_THAT(At(5s), SizeIs(1));
  }
}

TEST_F(GnmiStream, WhatGoesIsDeletedOnce) {
  ASSERT_TRUE(Start("updates_only: true subscription { path " + P("/weft/groups") +
                    "} subscription { path " + P("/weft/pods/pod[name=b]") + "}")
                  .ok());
  EXPECT_THAT(At(0s), IsEmpty());
  fabric.mutable_groups()->RemoveLast();
  fabric.mutable_pods()->RemoveLast();
  EXPECT_THAT(At(1s),
              ElementsAre("/weft/groups/group[cid=8] deleted", "/weft/pods/pod[name=b] deleted"));
  EXPECT_THAT(At(2s), IsEmpty());
}

TEST_F(GnmiStream, APodMayBeWatchedBeforeItIsMade) {
  ASSERT_TRUE(Start("subscription { path " + P("/weft/pods/pod[name=c]/state/sdi") + "}").ok());
  EXPECT_THAT(At(0s), IsEmpty());
  fabric.mutable_pods(1)->set_name("c");
  EXPECT_THAT(At(1s), ElementsAre("/weft/pods/pod[name=c]/state/sdi 2"));
}

TEST_F(GnmiStream, BadListsAreRefused) {
  for (const char* list : {"", "mode: 5 subscription {}", "subscription { mode: 5 }",
                           "subscription { mode: SAMPLE sample_interval: 1 }",
                           "subscription { heartbeat_interval: 18446744073709551615 }"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Start(list))) << list;
  }
  EXPECT_TRUE(absl::IsNotFound(Start("subscription { path " + P("/weft/keys") + "}")));
}

}  // namespace
}  // namespace weft
