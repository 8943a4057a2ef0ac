// The format is that of draft-ietf-opsawg-pcapng. Numbers are in the writer's own byte order.
#include "tools/inspect/pcapng.h"

#include <algorithm>

#include "tools/inspect/output.h"

namespace weft {
namespace {

enum BlockType : uint32_t {
  kSectionHeader = 0x0a0d0d0a,
  kInterfaceDescription = 1,
  kInterfaceStatistics = 5,
  kEnhancedPacket = 6,
};

// Each type of block numbers its own options.
constexpr uint16_t kEndOfOptions = 0, kShbUserAppl = 4, kIfName = 2, kIfTsResol = 9;
constexpr uint16_t kEpbFlags = 2, kIsbIfDrop = 5;

constexpr uint32_t kByteOrderMagic = 0x1a2b3c4d;
constexpr uint16_t kMajorVersion = 1, kMinorVersion = 0;
constexpr int64_t kUnknownSectionLength = -1;
constexpr uint16_t kLinkTypeEthernet = 1, kReserved = 0;
constexpr uint8_t kNanosecondDigits = 9;
constexpr uint32_t kOnlyInterface = 0;

// Appends one block to `out`: first its fields, then its options, then End.
class Block {
 public:
  Block(std::string& out, BlockType type) : out_(out), start_(out.size()) {
    Put(type).Put(uint32_t{0});
  }

  template <typename Number>
  Block& Put(Number value) {
    out_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }

  // Not one 64-bit number: the upper half comes first in either byte order.
  Block& PutTime(PcapngWriter::WallTime time) {
    const uint64_t nanoseconds = time.time_since_epoch().count();
    return Put<uint32_t>(nanoseconds >> 32).Put<uint32_t>(nanoseconds);
  }

  Block& PutPadded(const void* data, size_t bytes) {
    out_.append(static_cast<const char*>(data), bytes).append(-bytes % 4, '\0');
    return *this;
  }

  template <typename Number>
  Block& NumberOption(uint16_t code, Number value) {
    return Put(code).Put(uint16_t{sizeof value}).PutPadded(&value, sizeof value);
  }

  Block& TextOption(uint16_t code, std::string_view text) {
    const uint16_t bytes = std::min<size_t>(text.size(), UINT16_MAX);
    return Put(code).Put(bytes).PutPadded(text.data(), bytes);
  }

  // The total length stands at both ends.
  void End() {
    Put(kEndOfOptions).Put(uint16_t{0});
    const uint32_t total = out_.size() - start_ + sizeof total;
    Put(total);
    std::memcpy(&out_[start_ + sizeof(BlockType)], &total, sizeof total);
  }

 private:
  std::string& out_;
  size_t start_;
};

}  // namespace

PcapngWriter::PcapngWriter(int fd, std::string_view interface_name, uint32_t snap_bytes)
    : fd_(fd), snap_bytes_(snap_bytes) {
  Block(pending_, kSectionHeader)
      .Put(kByteOrderMagic)
      .Put(kMajorVersion)
      .Put(kMinorVersion)
      .Put(kUnknownSectionLength)
      .TextOption(kShbUserAppl, "weft")
      .End();
  Block(pending_, kInterfaceDescription)
      .Put(kLinkTypeEthernet)
      .Put(kReserved)
      .Put(snap_bytes)
      .TextOption(kIfName, interface_name)
      .NumberOption(kIfTsResol, kNanosecondDigits)
      .End();
}

void PcapngWriter::Add(WallTime time, Direction direction, Bytes head, size_t frame_bytes) {
  size_t kept = std::min(head.size(), frame_bytes);
  if (snap_bytes_ != 0) kept = std::min<size_t>(kept, snap_bytes_);
  Block(pending_, kEnhancedPacket)
      .Put(kOnlyInterface)
      .PutTime(time)
      .Put<uint32_t>(kept)
      .Put<uint32_t>(frame_bytes)
      .PutPadded(head.data(), kept)
      .NumberOption(kEpbFlags, static_cast<uint32_t>(direction))
      .End();
}

absl::Status PcapngWriter::Flush() { return Drain(pending_, fd_, "the capture"); }

absl::Status PcapngWriter::Finish(WallTime time, uint64_t dropped_frames) {
  Block(pending_, kInterfaceStatistics)
      .Put(kOnlyInterface)
      .PutTime(time)
      .NumberOption(kIsbIfDrop, dropped_frames)
      .End();
  return Flush();
}

}  // namespace weft
