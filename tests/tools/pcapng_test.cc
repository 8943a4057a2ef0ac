#include "tools/inspect/pcapng.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bit>

#include "dataplane/base/os.h"

namespace weft::test {
namespace {

using WallTime = PcapngWriter::WallTime;
using enum PcapngWriter::Direction;

constexpr WallTime kTime{std::chrono::nanoseconds(0x1122334455667788)};
constexpr std::array<uint8_t, 8> kFrame = {0xa0, 0xa1, 0xa2, 0xa3, 0xa4, 0xa5, 0xa6, 0xa7};

std::string HexOf(const FileDescriptor& file) {
  std::string bytes(1024, '\0');
  bytes.resize(pread(file.get(), bytes.data(), bytes.size(), 0));
  return absl::BytesToHexString(bytes);
}

TEST(Pcapng, WritesTheBlocksOfTheSpecification) {
  if (std::endian::native != std::endian::little) GTEST_SKIP() << "the literals are little-endian";
  const FileDescriptor file(memfd_create("capture", 0));
  PcapngWriter writer(file.get(), "port0", 6);
  writer.Add(kTime, kIn, kFrame, 100);
  ASSERT_TRUE(writer.Flush().ok());
  writer.Add(kTime, kOut, Bytes(kFrame).first(4), 4);
  ASSERT_TRUE(writer.Finish(kTime, 7).ok());
  const char* expected =
      // Section: magic, version 1.0, no length, shb_userappl.
      "0a0d0d0a 28000000 4d3c2b1a 01000000 ffffffffffffffff 04000400 77656674 00000000 28000000"
      // Interface: Ethernet, snap length, if_name, if_tsresol.
      "01000000 2c000000 01000000 06000000 02000500 706f727430000000 09000100 09000000"
      "00000000 2c000000"
      // Packets: interface, time, captured and original lengths, data, epb_flags.
      "06000000 34000000 00000000 44332211 88776655 06000000 64000000 a0a1a2a3a4a50000"
      "02000400 01000000 00000000 34000000"
      "06000000 30000000 00000000 44332211 88776655 04000000 04000000 a0a1a2a3"
      "02000400 02000000 00000000 30000000"
      // Statistics: interface, time, isb_ifdrop.
      "05000000 28000000 00000000 44332211 88776655 05000800 0700000000000000 00000000 28000000";
  EXPECT_EQ(HexOf(file), absl::StrReplaceAll(expected, {{" ", ""}}));
}

TEST(Pcapng, SnapLengthZeroKeepsEverything) {
  const FileDescriptor file(memfd_create("capture", 0));
  PcapngWriter writer(file.get(), "port0", 0);
  writer.Add(kTime, kIn, kFrame, kFrame.size());
  ASSERT_TRUE(writer.Flush().ok());
  EXPECT_THAT(HexOf(file), testing::HasSubstr("a0a1a2a3a4a5a6a7"));
}

TEST(Pcapng, FullDiskIsAnError) {
  const FileDescriptor full(open("/dev/full", O_WRONLY));
  EXPECT_EQ(PcapngWriter(full.get(), "port0", 0).Flush().message(),
            "cannot write the capture: No space left on device");
}

}  // namespace
}  // namespace weft::test
