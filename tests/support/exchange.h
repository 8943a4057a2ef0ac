// Ranks that send each other a random mix of every verb in every mode, and check each mode's
// promise. It knows only the public header, and runs in virtual time and in real processes.
#pragma once

#include <weft/transport.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace oracle {

class Exchange {
 public:
  struct Io {
    int rank = 0;
    std::vector<weft_address> peers;
    std::function<uint64_t(void*, size_t, uint32_t)> register_memory;
    std::function<void(const weft_request&)> post;
  };

  // `steps` go from each rank to each other one.
  Exchange(Io io, uint64_t seed, int steps) : io_(std::move(io)), seed_(seed), steps_(steps) {
    for (int peer = 0; peer < std::ssize(io_.peers); ++peer) {
      if (peer != io_.rank) Prepare(peer, links_[peer]);
    }
    for (int i = 0; i < 2; ++i) ReceiveAny();
  }

  void OnCompletion(const weft_completion& done) {
    if (done.result != WEFT_OK) return Complain(done.error);
    if (done.verb == WEFT_REMOTE_WRITE) return OnNotice(done);
    const auto task = tasks_.extract(reinterpret_cast<uintptr_t>(done.context));
    if (!task) return Complain("a request completed twice");
    task.mapped().then(done, task.mapped().buffer);
  }

  bool finished() const {
    return !complaint_.empty() || std::ranges::all_of(links_, [](const auto& entry) {
      const Link& link = entry.second;
      return link.farewell_sent && link.farewell_heard && link.owed == 0;
    });
  }

  // Call when finished. Empty if all promises held.
  std::string Verdict() {
    for (auto& [peer, link] : links_) {
      std::vector<uint8_t> expected = InitialRegion(peer, io_.rank);
      Header header;
      for (const Step& step : link.inbound) {
        if (step.kind == kWrite) Fill(step.salt, &expected[step.offset], step.bytes);
        if (step.kind == kAdd) header.sum += step.salt;
        if (step.kind == kTicket) ++header.tickets[step.mode];
        if (step.kind == kOverwrite) header.latest = step.salt;
      }
      std::memcpy(expected.data(), &header, sizeof header);
      if (link.region != expected) Complain("a region does not hold what was written, once each");
    }
    return complaint_;
  }
  int datagrams_received() const { return datagrams_; }

 private:
  enum Kind { kSend, kTagged, kDatagram, kWrite, kRead, kAdd, kTicket, kOverwrite, kKinds };
  struct Step {
    Kind kind = kSend;
    weft_mode mode = WEFT_RUD;
    uint32_t flags = 0;
    size_t bytes = 0;
    size_t offset = 0;
    uint64_t salt = 0;
  };
  struct Header {
    uint64_t sum = 0;
    std::array<uint64_t, 2> tickets{};
    uint64_t latest = 0;
  };
  struct Link {
    std::vector<Step> inbound;
    std::vector<Step> outbound;
    std::vector<uint8_t> region;  // Ours, for that peer alone.
    uint64_t key = 0;             // Its region for us.
    size_t started = 0;
    size_t ended = 0;
    int owed = 0;  // Messages and notices that must still come.
    std::set<uint64_t> seen;
    std::map<int, uint64_t> ordered_by_receive;
    std::set<std::pair<int, uint64_t>> tickets;
    uint64_t ordered_tickets = 0;
    std::deque<size_t> unposted_tags;
    bool farewell_sent = false;
    bool farewell_heard = false;
  };
  using Then = std::function<void(const weft_completion&, const std::vector<uint8_t>&)>;
  struct Task {
    std::vector<uint8_t> buffer;  // Of its exact size, and freed on completion, for sanitizers.
    Then then;
  };

  static constexpr size_t kLongest = 100'000, kGap = 3, kAtOnce = 24;
  static constexpr uint64_t kKeyTag = ~uint64_t{0}, kFarewellTag = kKeyTag - 1, kNoise = 0xf00000;

  static void Fill(uint64_t salt, uint8_t* bytes, size_t size) {
    for (size_t i = 0; i < size; ++i) bytes[i] = ((salt + i) * 0x9e3779b97f4a7c15) >> 56;
  }
  static std::vector<uint8_t> Content(const Step& step) {
    std::vector<uint8_t> bytes(step.bytes);
    Fill(step.salt, bytes.data(), bytes.size());
    return bytes;
  }
  static std::vector<uint8_t> Word(uint64_t value) {
    std::vector<uint8_t> bytes(sizeof value);
    std::memcpy(bytes.data(), &value, sizeof value);
    return bytes;
  }
  static uint64_t ValueOf(const std::vector<uint8_t>& bytes) {
    uint64_t value = 0;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  std::vector<Step> Plan(int from, int to) const {
    std::mt19937_64 random(seed_ * 1'000'003 + from * 1009 + to);
    constexpr std::array<size_t, 11> kSizes = {0,    1,    16,   17,     1000,    1024,
                                               4096, 8192, 8193, 30'000, kLongest};
    std::vector<Step> plan;
    for (size_t offset = sizeof(Header); std::ssize(plan) < steps_;) {
      Step step{static_cast<Kind>(random() % kKinds),
                static_cast<weft_mode>(random() % 2),
                0,
                kSizes[random() % kSizes.size()],
                offset,
                random()};
      const uint64_t variant = random() % 3;
      if (step.kind <= kTagged && variant == 0) step.flags = WEFT_DEFERRABLE;
      if (step.kind == kWrite && variant == 0) step.flags = WEFT_IMMEDIATE;
      if ((step.kind == kWrite || step.kind == kRead) && variant == 1) step.mode = WEFT_RUDI;
      if (step.kind == kOverwrite) step.mode = WEFT_ROD;
      if (step.kind == kDatagram)
        std::tie(step.mode, step.bytes) = std::pair(WEFT_UUD, step.bytes % 1025);
      if (step.kind == kWrite || step.kind == kRead) offset += step.bytes + kGap;
      plan.push_back(step);
    }
    return plan;
  }

  std::vector<uint8_t> InitialRegion(int from, int to) const {
    std::vector<uint8_t> region(sizeof(Header));
    for (const Step& step : Plan(from, to)) {
      if (step.kind != kWrite && step.kind != kRead) continue;
      region.resize(step.offset + step.bytes + kGap, 0xa5);
      if (step.kind == kRead) Fill(step.salt, &region[step.offset], step.bytes);
    }
    return region;
  }

  void Prepare(int peer, Link& link) {
    link.inbound = Plan(peer, io_.rank);
    link.outbound = Plan(io_.rank, peer);
    link.region = InitialRegion(peer, io_.rank);
    for (size_t index = 0; index < link.inbound.size(); ++index) {
      const Step& step = link.inbound[index];
      link.owed += step.kind <= kTagged || step.flags == WEFT_IMMEDIATE ? 1 : 0;
      if (step.kind == kTagged) link.unposted_tags.push_back(index);
    }
    const uint64_t key = io_.register_memory(link.region.data(), link.region.size(),
                                             WEFT_READABLE | WEFT_WRITABLE | WEFT_IDEMPOTENT);
    const weft_address address = io_.peers[peer];
    Post({.verb = WEFT_TAGGED_SEND, .peer = address, .tag = kKeyTag}, Word(key), [](auto&...) {});
    Post({.verb = WEFT_TAGGED_RECEIVE, .peer = address, .tag = kKeyTag}, Word(0),
         [this, peer](auto&, auto& bytes) {
           links_[peer].key = ValueOf(bytes);
           Continue(peer);
         });
    Post({.verb = WEFT_TAGGED_RECEIVE, .peer = address, .tag = kFarewellTag}, {},
         [&link](auto&...) { link.farewell_heard = true; });
    ReceiveTagged(peer);
  }

  void Post(weft_request request, std::vector<uint8_t> buffer, Then then) {
    Task& task = tasks_[++last_task_] = {std::move(buffer), std::move(then)};
    request.buffer = request.result = task.buffer.data();
    request.length = task.buffer.size();
    request.context = reinterpret_cast<void*>(last_task_);  // NOLINT(performance-no-int-to-ptr)
    io_.post(request);
  }

  // Few receives wait at a time, so that many messages are unexpected.
  void ReceiveAny() {
    Post({.verb = WEFT_RECEIVE}, std::vector<uint8_t>(kLongest),
         [this, receive = ++receives_](const weft_completion& done, auto& bytes) {
           Link& link = LinkOf(done);
           const Step& step = Arrive(done, bytes.data());
           if (step.mode == WEFT_ROD) link.ordered_by_receive[receive] = done.immediate;
           const auto& order = link.ordered_by_receive;
           if (!std::is_sorted(order.begin(), order.end(),
                               [](auto& a, auto& b) { return a.second < b.second; })) {
             Complain("ROD sends took receives out of order");
           }
           ReceiveAny();
         });
  }

  void ReceiveTagged(int peer) {
    Link& link = links_[peer];
    if (link.unposted_tags.empty()) return;
    const size_t index = link.unposted_tags.front();
    link.unposted_tags.pop_front();
    Post({.verb = WEFT_TAGGED_RECEIVE, .peer = io_.peers[peer], .tag = index, .ignore = kNoise},
         std::vector<uint8_t>(link.inbound[index].bytes),
         [this, peer, index](const weft_completion& done, auto& bytes) {
           if (done.immediate != index || done.tag != (index | kNoise))
             Complain("a tag was mismatched");
           Arrive(done, bytes.data());
           ReceiveTagged(peer);
         });
  }

  void OnNotice(const weft_completion& done) {
    Link& link = LinkOf(done);
    Arrive(done, &link.region[link.inbound.at(done.immediate).offset]);
  }

  Link& LinkOf(const weft_completion& done) {
    return links_.at(static_cast<int>(std::ranges::find(io_.peers, done.peer) - io_.peers.begin()));
  }

  const Step& Arrive(const weft_completion& done, const uint8_t* bytes) {
    Link& link = LinkOf(done);
    const Step& step = link.inbound.at(done.immediate);
    if (!link.seen.insert(done.immediate).second) Complain("a message was delivered twice");
    if (done.length != step.bytes ||
        !std::equal(bytes, bytes + done.length, Content(step).begin())) {
      Complain("a message arrived with the wrong bytes");
    }
    if (step.kind == kDatagram) {
      ++datagrams_;
    } else {
      --link.owed;
    }
    return step;
  }

  void Continue(int peer) {
    Link& link = links_[peer];
    while (link.started < link.outbound.size() && link.started < link.ended + kAtOnce)
      Start(peer, link.started++);
    if (link.ended < link.outbound.size()) return;
    Post({.verb = WEFT_TAGGED_SEND, .peer = io_.peers[peer], .tag = kFarewellTag}, {},
         [&link](auto&...) { link.farewell_sent = true; });
  }

  void Start(int peer, size_t index) {
    Link& link = links_[peer];
    const Step& step = link.outbound[index];
    weft_request request{.mode = step.mode,
                         .flags = step.flags,
                         .peer = io_.peers[peer],
                         .key = link.key,
                         .offset = step.offset,
                         .tag = index | kNoise,
                         .immediate = index,
                         .atomic = WEFT_ATOMIC_SUM,
                         .type = WEFT_UINT64};
    const auto post = [&](weft_verb verb, std::vector<uint8_t> buffer,
                          const char* complaint = nullptr,
                          const std::function<bool(const std::vector<uint8_t>&)>& holds = {}) {
      request.verb = verb;
      Post(request, std::move(buffer), [=, this](const weft_completion& done, auto& bytes) {
        if (done.length != bytes.size()) Complain("a completion has the wrong length");
        if (holds && !holds(bytes)) Complain(complaint);
        ++links_[peer].ended;
        Continue(peer);
      });
    };
    if (step.kind <= kDatagram) request.flags |= WEFT_IMMEDIATE;
    switch (step.kind) {
      case kWrite:
        return post(WEFT_WRITE, Content(step));
      case kRead:
        return post(WEFT_READ, std::vector<uint8_t>(step.bytes), "a read brought the wrong bytes",
                    [&step](auto& bytes) { return bytes == Content(step); });
      case kAdd:
        request.offset = offsetof(Header, sum);
        return post(WEFT_ATOMIC, Word(step.salt));
      case kTicket: {
        request.offset = offsetof(Header, tickets) + step.mode * sizeof(uint64_t);
        const uint64_t turn = step.mode == WEFT_ROD ? link.ordered_tickets++ : 0;
        return post(WEFT_FETCH_ATOMIC, Word(1), "a fetched value is repeated or out of order",
                    [&, turn](auto& bytes) {
                      return link.tickets.emplace(step.mode, ValueOf(bytes)).second &&
                             (step.mode != WEFT_ROD || ValueOf(bytes) == turn);
                    });
      }
      case kOverwrite:
        // The read is too long to ride in an ACK, and the next overwrite follows at once.
        request.offset = offsetof(Header, latest);
        request.verb = WEFT_WRITE;
        Post(request, Word(step.salt), [](auto&...) {});
        request.offset = 0;
        return post(WEFT_READ, std::vector<uint8_t>(sizeof(Header)),
                    "a ROD read did not see the write before it", [&step](auto& bytes) {
                      return std::memcmp(&bytes[offsetof(Header, latest)], &step.salt,
                                         sizeof step.salt) == 0;
                    });
      default:
        return post(step.kind == kTagged ? WEFT_TAGGED_SEND : WEFT_SEND, Content(step));
    }
  }

  void Complain(const std::string& text) {
    if (complaint_.empty()) complaint_ = text;
  }

  const Io io_;
  const uint64_t seed_;
  const int steps_;
  std::map<int, Link> links_;
  std::map<uintptr_t, Task> tasks_;
  uintptr_t last_task_ = 0;
  int receives_ = 0;
  int datagrams_ = 0;
  std::string complaint_;
};

}  // namespace oracle
