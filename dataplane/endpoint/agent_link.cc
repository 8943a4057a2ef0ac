#include "dataplane/endpoint/agent_link.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "dataplane/base/status.h"

namespace weft {
namespace {

using Json = nlohmann::json;

constexpr int kAgentSocket = 3;

void Send(const MessageSocket& socket, const char* event, const Json& fields) {
  const Json message = {{event, fields}};
  socket.Send(message.dump(-1, ' ', false, Json::error_handler_t::replace)).IgnoreError();
}

absl::Status Spawn(std::string program, std::string controller, const MessageSocket& socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket.fd(), kAgentSocket);
  posix_spawn_file_actions_addclosefrom_np(&actions, kAgentSocket + 1);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  const std::array<char*, 3> argv = {program.data(), controller.data(), nullptr};
  pid_t pid = 0;
  errno = posix_spawn(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  absl::Status status = errno == 0 ? absl::OkStatus() : SystemError("cannot start " + program);
  posix_spawn_file_actions_destroy(&actions);
  // It forks and exits at once.
  if (status.ok()) TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return status;
}

EndpointAddress AddressOf(const Json& port) {
  return EndpointAddress::Parse(port.at("ip"), port.at("udp_port")).value();
}

FabricProfile ParseProfile(const Json& profile) {
  const auto time = [&](const char* name) {
    return Duration(std::llround(profile.at(name).get<double>()));
  };
  return {.plan = {{profile.at("switch_address")}, profile.at("addresses"), profile.at("hosts")},
          .host_bits_per_second = profile.at("host_bits_per_second"),
          .base_rtt = time("base_rtt_ns"),
          .link_rtt = time("link_rtt_ns"),
          .probe_lead = time("probe_lead_ns"),
          .longest_queueing = time("longest_queueing_ns"),
          .path_skew = time("path_skew_ns"),
          .trimming = profile.at("trimming"),
          .relayed = profile.at("relayed"),
          .congestion = profile.at("congestion"),
          .paths = profile.at("paths")};
}

// Protobuf's JSON has 64-bit integers as strings.
int64_t LongOf(const Json& number) { return std::stoll(number.get<std::string>()); }

absl::Status StatusOf(const Json& error) {
  return {error.at("code").get<absl::StatusCode>(), error.at("message").get<std::string>()};
}

AgentLink::Formed ParsePlan(const Json& given) {
  const auto addresses = [&](const char* name) {
    std::vector<EndpointAddress> all;
    for (const Json& port : given.at(name)) all.push_back(AddressOf(port));
    return all;
  };
  AgentLink::Formed formed{
      .plan = {.job_id = given.at("job_id"),
               .cid = given.at("cid"),
               .window = given.at("window"),
               .chunk_bytes = given.at("chunk_bytes"),
               .deadline = std::chrono::milliseconds(given.at("deadline_ms").get<uint32_t>()),
               .first_chunk = LongOf(given.at("first_chunk")),
               .members = addresses("peers"),
               .roots = addresses("roots"),
               .branches = given.at("branches"),
               .leaves = addresses("leaves"),
               .switches = given.at("switches")},
      .reason = given.at("reason"),
      .attach_again = given.at("attach_again")};
  if (given.contains("start_psn"))
    formed.plan.start_psn = Psn(given.at("start_psn").get<uint32_t>());
  for (const Json& port : given.at("peers"))
    formed.least_mtu = std::min(formed.least_mtu, port.at("mtu").get<size_t>());
  return formed;
}

AgentLink::Notice Parse(const Json& message, const FileDescriptor& attachment) {
  if (message.contains("keys")) {
    absl::StatusOr<Mapping> memory = Mapping::Shared(attachment, sizeof(DomainKeys));
    if (!memory.ok()) return AgentLink::End{memory.status()};
    return AgentLink::Keys{static_cast<uint64_t>(LongOf(message.at("keys").at("version"))),
                           std::make_unique<Mapping>(*std::move(memory))};
  }
  if (message.contains("attach")) {
    const Json& attach = message.at("attach");
    const Json& port = attach.at("switch_port");
    return AgentLink::Attach{AddressOf(port),
                             port.at("mtu"),
                             IpAddress::Parse(attach.at("ip")),
                             attach.at("shm_socket"),
                             ParseProfile(attach.at("profile")),
                             static_cast<Incarnation>(LongOf(attach.at("member"))),
                             attach.at("ticket"),
                             attach.at("sdi")};
  }
  if (message.contains("formed")) return ParsePlan(message.at("formed"));
  if (message.contains("release")) return AgentLink::Release();
  if (message.contains("halt"))
    return AgentLink::Halt{message.at("halt").at("round"),
                           StatusOf(message.at("halt").at("cause"))};
  const Json& end = message.at("end");
  return AgentLink::End{
      StatusOf(end.at("error")), LongOf(end.at("from_chunk")),
      end.contains("rank") ? std::optional(end.at("rank").get<uint32_t>()) : std::nullopt,
      end.at("died"), end.at("gone")};
}

}  // namespace

absl::StatusOr<AgentLink> AgentLink::Start(const std::string& controller) {
  WEFT_ASSIGN_OR_RETURN(const std::filesystem::path program, FindProgram("weft-agent"));
  WEFT_ASSIGN_OR_RETURN(auto sockets, MessageSocket::Pair());
  WEFT_RETURN_IF_ERROR(Spawn(program, controller, sockets.second));
  return AgentLink(std::move(sockets.first));
}

void AgentLink::Join(const Membership& membership, const Settings& settings) const {
  Send(socket_, "join",
       {{"group", membership.group},
        {"rank", membership.rank},
        {"size", membership.size},
        {"job", settings.job},
        {"host", settings.host},
        {"credentials", {{"pod", settings.pod}, {"token", settings.token}}},
        {"place", membership.place.value_or(membership.rank)},
        {"endpoints", membership.endpoints},
        {"algorithm", settings.algorithm},
        {"deadline_ms", settings.deadline / std::chrono::milliseconds(1)}});
}

void AgentLink::Ready(EndpointAddress address, const PortTraits& port) const {
  Send(socket_, "ready",
       {{"ip", address.ip.ToString()},
        {"udp_port", address.port},
        {"mtu", port.mtu},
        {"ingress_bytes", port.ingress_bytes}});
}

void AgentLink::Failed(const absl::Status& cause) const {
  Send(socket_, "failed", {{"code", cause.raw_code()}, {"message", std::string(cause.message())}});
}

void AgentLink::TellOfKeys(uint64_t version, bool worn) const {
  Send(socket_, "key_news", {{"version", std::to_string(version)}, {"worn", worn}});
}

void AgentLink::Tell(const GroupReport& report) const {
  switch (report.kind) {
    case GroupReport::Kind::kHalted:
      return Send(socket_, "halted",
                  {{"round", report.id}, {"first_missing", std::to_string(report.chunk)}});
    case GroupReport::Kind::kStuck:
      return Send(socket_, "stuck", report.id);
    case GroupReport::Kind::kClosing:
      return Send(socket_, "closing", {{"next_chunk", std::to_string(report.chunk)}});
    case GroupReport::Kind::kSettled:
      return Send(socket_, "settled", Json::object());
    case GroupReport::Kind::kFailed:
      return Failed(report.cause);
  }
}

void AgentLink::Leave(int64_t next_chunk) const {
  Send(socket_, "leave", {{"next_chunk", std::to_string(next_chunk)}});
  socket_.Shutdown();
}

std::optional<AgentLink::Notice> AgentLink::Receive(Time deadline) {
  if (gone_) return std::nullopt;
  const absl::StatusOr<MessageSocket::Message> message = socket_.Receive(deadline);
  if (absl::IsDeadlineExceeded(message.status())) return std::nullopt;
  gone_ = !message.ok();
  if (gone_) return End{absl::UnavailableError("this rank's weft-agent process died")};
  try {
    return Parse(Json::parse(message->text), message->attachment);
  } catch (const std::exception& error) {
    return End{absl::InternalError(std::string("a bad message from weft-agent: ") + error.what())};
  }
}

}  // namespace weft
