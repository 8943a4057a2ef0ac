// A fabric in virtual time, with a disk, a switch and members that answer at once.
#pragma once

#include <gmock/gmock.h>

#include "control/fabric/fabric.h"

namespace weft::test {

inline control::Port PortWith(uint32_t mtu, uint32_t ingress_bytes = 0) {
  control::Port port;
  port.set_ip("10.0.0.1");
  port.set_udp_port(kUetPort);
  port.set_mtu(mtu);
  port.set_ingress_bytes(ingress_bytes);
  return port;
}

class FabricHarness : public testing::Test {
 protected:
  static constexpr StreamId kSwitchStream = 1000;

  FabricHarness() {
    *hello.mutable_port() = PortWith(9000);
    hello.set_slots(56);
    hello.set_buffers(1000);
    hello.set_leases(true);
    hello.mutable_profile()->set_addresses(100);
    Restart();
    Greet();
  }

  // As after kill -9: what was not yet delivered is lost.
  void Restart() {
    const auto commit = [this](const Records& change) {
      if (disk_is_full) return absl::InternalError("the disk is full");
      for (const auto& [key, value] : change) disk[key] = value;
      std::erase_if(disk, [](const auto& record) { return !record.second; });
      return absl::OkStatus();
    };
    fabric.emplace(Ledger{commit}, std::nullopt);
    control::PodSettings open_pod;
    open_pod.set_plaintext(true);
    ASSERT_TRUE(fabric->Start(now, disk, open_pod).ok());
  }

  void Greet() {
    control::SwitchUp up;
    *up.mutable_hello() = hello;
    for (const auto& [id, member] : admitted) *up.mutable_hello()->add_members() = member;
    for (const auto& [id, group] : installed) *up.mutable_hello()->add_groups() = group;
    fabric->OnMessage(now, kSwitchStream, up);
    Pass({});
  }

  void Join(StreamId stream, uint32_t rank, uint32_t size, const std::string& group = "world") {
    control::MemberUp up;
    up.mutable_join()->set_group(group);
    up.mutable_join()->set_algorithm(control::SWITCH);
    up.mutable_join()->set_job("world");
    up.mutable_join()->set_rank(rank);
    up.mutable_join()->set_size(size);
    up.mutable_join()->set_deadline_ms(60'000);
    *up.mutable_join()->mutable_credentials() = credentials;
    Say(stream, up);
  }

  void Resume(StreamId stream) {
    control::MemberUp up;
    up.mutable_resume()->set_member(attached[stream].member());
    up.mutable_resume()->set_ticket(attached[stream].ticket());
    *up.mutable_resume()->mutable_credentials() = credentials;
    Say(stream, up);
  }

  void Leave(StreamId stream, int64_t next_chunk) {
    control::MemberUp up;
    up.mutable_leave()->set_next_chunk(next_chunk);
    Say(stream, up);
    End(stream);
  }

  void Say(StreamId stream, const control::MemberUp& up) {
    fabric->OnMessage(now, stream, up, owner);
    Pass({});
  }

  void End(StreamId stream) {
    fabric->OnStreamEnded(now, stream);
    Pass({});
  }

  void Pass(Duration duration) {
    const Time end = now + duration;
    do {
      fabric->OnTime(now);
      while (Deliver(fabric->TakeOutbox())) {
      }
    } while (std::exchange(now, std::clamp(fabric->NextDeadline(), now, end)) < end ||
             fabric->NextDeadline() <= now);
  }

  std::string Error(StreamId stream) { return last[stream].end().error().message(); }
  control::FabricStatus Status() { return fabric->Status(now, 0); }
  uint32_t Reserved() { return Status().switches(0).slots_reserved(); }

  Time now = Time() + std::chrono::hours(1);
  Records disk;
  bool disk_is_full = false;
  std::optional<Fabric> fabric;
  control::Credentials credentials;
  bool owner = true;

  control::SwitchUp::Hello hello;
  std::map<uint32_t, control::GroupRecord> installed;
  std::map<uint64_t, control::MemberRecord> admitted;
  std::map<StreamId, control::MemberDown::Attach> attached;
  std::map<StreamId, control::MemberDown> last;  // That it has formed, or ended.
  std::map<StreamId, control::Keys> keys;
  std::set<StreamId> stopped;  // They do not answer for their keys.
  std::function<void()> on_keys;

 private:
  bool Deliver(const Outbox& outbox) {
    for (const auto& [stream, down] : outbox.to_switches) ToSwitch(down);
    for (const auto& [stream, down] : outbox.to_members) ToMember(stream, down);
    return !outbox.to_switches.empty() || !outbox.to_members.empty();
  }

  void Keep(StreamId stream, const control::Keys& given, control::KeyNews& news) {
    keys[stream] = given;
    news.set_sdi(given.sdi());
    news.set_version(given.version());
    if (on_keys) on_keys();
  }

  void ToMember(StreamId stream, const control::MemberDown& down) {
    control::MemberUp up;
    if (down.has_attach()) {
      *up.mutable_ready() = PortWith(9000);
      if (attached.contains(stream)) up.mutable_ready()->set_udp_port(kUetPort + 1);
      attached[stream] = down.attach();
      up.mutable_ready()->set_ip(down.attach().ip().empty() ? "10.0.0.2" : down.attach().ip());
    } else if (down.has_keys()) {
      if (!stopped.contains(stream)) Keep(stream, down.keys(), *up.mutable_key_news());
    } else {
      last[stream] = down;
    }
    fabric->OnMessage(now, stream, up, owner);
  }

  void ToSwitch(const control::SwitchDown& down) {
    control::SwitchUp up;
    if (down.has_welcome()) {
      hello.set_incarnation(down.welcome().incarnation());
      std::erase_if(installed, [&](const auto& group) {
        return std::ranges::count(down.welcome().kept_groups(), group.first) == 0;
      });
    }
    if (down.has_admit()) admitted[down.admit().id()] = down.admit();
    if (admitted.erase(down.dismiss().member()) > 0 && installed.contains(down.dismiss().group()))
      *installed[down.dismiss().group()].add_departures() = down.dismiss().departure();
    if (down.has_remove_group()) installed.erase(down.remove_group());
    if (down.has_keys()) Keep(kSwitchStream, down.keys(), *up.mutable_key_news());
    if (down.has_install()) {
      installed[down.install().id()] = down.install();
      up.mutable_installed()->set_id(down.install().id());
      up.mutable_installed()->set_cid(down.install().plan().cid());
    }
    fabric->OnMessage(now, kSwitchStream, up);
  }
};

}  // namespace weft::test
