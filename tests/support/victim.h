#pragma once

#include "dataplane/endpoint/messages/messenger.h"

namespace weft::test {

// An endpoint's semantic sublayer, fed with headers that no honest initiator would make. Its
// regions and its receives lie between guards, in one block of memory.
class Victim {
 public:
  static constexpr uint32_t kJob = 7;
  static constexpr size_t kPart = 2048;
  static constexpr uint8_t kUntouched = 0xa5, kSecret = 0x5e;
  enum Part { kWritable = 1, kReadable = 3, kBoth = 5, kReceive = 7, kParts = 9 };

  Victim() {
    for (const Part part : {kWritable, kReadable, kBoth, kReceive}) {
      std::ranges::fill(PartOf(part), part == kWritable || part == kReceive ? kSecret : kUntouched);
    }
    keys = {messenger.Register(PartOf(kWritable), WEFT_WRITABLE),
            messenger.Register(PartOf(kReadable), WEFT_READABLE),
            messenger.Register(PartOf(kBoth), WEFT_READABLE | WEFT_WRITABLE | WEFT_IDEMPOTENT)};
  }

  MutableBytes PartOf(size_t part) { return MutableBytes(memory_).subspan(part * kPart, kPart); }

  // Returns the code of the response.
  ReturnCode Feed(const SesRequest& header, Bytes payload, Mode mode = Mode::kRud,
                  AtomicExtension atomic = {}) {
    Packet packet;
    reply = {{.return_code = ReturnCode::kOk}};
    messenger.OnMessage({}, {{{2}}, header, payload, packet, reply, &atomic, mode, 1});
    return reply.header.return_code;
  }

  // Whether the guards and the read-only region are as they were, and the reply gives away nothing
  // else.
  bool Unharmed() {
    for (size_t part = 0; part < kParts; ++part) {
      if (part == kWritable || part == kBoth || part == kReceive) continue;
      if (std::ranges::count(PartOf(part), part == kReadable ? kUntouched : kSecret) != kPart)
        return false;
    }
    const auto within = [&](Bytes outer) {
      return reply.data.data() >= outer.data() &&
             reply.data.data() + reply.data.size() <= outer.data() + outer.size();
    };
    const bool fetched = reply.data.size() <= sizeof(uint64_t) && !within(memory_);
    return reply.data.empty() || fetched || within(PartOf(kReadable)) || within(PartOf(kBoth));
  }

  Endpoint endpoint{Messenger::Prepare({.address = {{1}}})};
  Messenger messenger{{{kJob, 1024}}, endpoint};
  std::array<uint64_t, 3>
      keys{};  // Of the writable region, the readable one, and the one with both.
  Reply reply;

 private:
  std::vector<uint8_t> memory_ = std::vector<uint8_t>(kParts * kPart, kSecret);
};

}  // namespace weft::test
