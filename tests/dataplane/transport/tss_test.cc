// Sealing and opening single packets, with each library.
#include <gtest/gtest.h>
#include <openssl/evp.h>

#include "tests/support/sealed_frames.h"

namespace weft::test {
namespace {

constexpr uint32_t kSdi = 0xabcdef;
constexpr Incarnation kSender = 0x1dc0'01020304;
constexpr Path kPath{{0xc0a82a01}, {{0xc0a82a02}}, 0xc001, true};
const PdsRequest kRequest{.clear_psn_offset = -1, .psn = Psn(77), .spdcid = 1};

DomainKeys::Key PublishedKey() {
  DomainKeys::Key key;
  std::ranges::copy(FromHex("34448a064292601b11a0978f56a2d34cf3fc35ede1a6bc04f8db3e5243a2b0ca"),
                    key.begin());
  return key;
}

Wire Derived(std::string_view label, const std::string& context) {
  KeyMaterial material{};
  EXPECT_TRUE(Kdf(PublishedKey(), label, FromHex(context), material));
  return {material.begin(), material.begin() + 44};
}

TEST(Kdf, GivesThePublishedVectors) {
  EXPECT_EQ(Derived("U1", "1dc0 000074e5 c0a82a01"),
            FromHex("151b4ddb30112971ddeff3213000ee74d8f18aac2135601f1e5215e505fed449"
                    "a7c6992c26b0bd5dd5c20e0c"));
  EXPECT_EQ(Derived("U1", "00000000 1dc0 000074e5 20010cb0000000000fc0000000000abc"),
            FromHex("55d1ee8647bd53fad0e5325795af18e7559b7d42a895edf70f9c170341e8f767"
                    "9c96a5752fb5669ccd5ded3f"));
  EXPECT_EQ(Derived("U2", "1dc0 00000000 c0a82a01"),
            FromHex("245e67ab286218530edd53c26ea9ec33c96b35192d0a0eb54d08be281c5d304b"
                    "02d5ee33684201990e1629e0"));
}

// Decrypts a frame by the published format, with OpenSSL alone. Empty if its ICV is wrong.
Wire OraclePlaintext(const Wire& wire, const DomainKeys::Key& domain_key) {
  const uint8_t* tss = &wire[42];
  Wire material(48);
  for (uint8_t block = 1; block <= 3; ++block) {
    const Wire input = {block,   'U',     '1',    0,      tss[8], tss[9], 0, 0,
                        tss[10], tss[11], tss[4], tss[5], tss[6], tss[7], 1, 0x60};
    EVP_Q_mac(nullptr, "CMAC", nullptr, "AES-256-CBC", nullptr, domain_key.data(), 32, input.data(),
              input.size(), &material[16 * (block - 1)], 16, nullptr);
  }
  for (size_t i = 0; i < 12; ++i) material[32 + i] ^= tss[4 + i];
  Wire icv(wire.end() - 16, wire.end());
  Wire plain(wire.size() - 58 - 16);
  int bytes = 0;
  EVP_CIPHER_CTX* context = EVP_CIPHER_CTX_new();
  EVP_DecryptInit(context, EVP_aes_256_gcm(), material.data(), &material[32]);
  EVP_DecryptUpdate(context, nullptr, &bytes, &wire[26], 32);
  EVP_DecryptUpdate(context, plain.data(), &bytes, &wire[58], static_cast<int>(plain.size()));
  EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, 16, icv.data());
  if (EVP_DecryptFinal(context, icv.data(), &bytes) != 1) plain.clear();
  EVP_CIPHER_CTX_free(context);
  return plain;
}

class Tss : public testing::TestWithParam<const Gcm& (*)()>, public BufferOwner {
 protected:
  Wire Seal(Sealer& by, const Wire& payload = {1, 2, 3}) {
    const Message message{{}, {payload}};
    return SealedFrameOf(kPath, {kRequest, &message}, by, *sending);
  }
  Wire SealAt(uint64_t counter, Incarnation incarnation = kSender) {
    Sealer by(incarnation, counter);
    sending = DomainWith(kSdi, KeysAt(kSdi), gcm);
    return Seal(by);
  }

  // Returns the name of the drop, or "".
  std::string_view Open(Wire wire) {
    Envelope envelope;
    MaybeDrop drop = ParseEnvelope(wire, wire.size(), envelope);
    packet = Packet(wire, *this, nullptr);
    if (!drop) drop = receiving->Open(envelope, packet, inbound);
    return drop ? Name(*drop) : "";
  }
  void Release(void* /*token*/) override {}

  const Gcm& gcm = GetParam()();
  std::unique_ptr<SecureDomain> sending = DomainWith(kSdi, KeysAt(kSdi), gcm);
  std::unique_ptr<SecureDomain> receiving = DomainWith(kSdi, KeysAt(kSdi), gcm);
  Sealer sealer{kSender, 0x74e500000023};
  Packet packet;
  Inbound inbound;
};
INSTANTIATE_TEST_SUITE_P(Libraries, Tss, testing::Values(&Gcm::Fastest, &Gcm::OpenSsl),
                         [](const auto& given) {
                           return given.index == 0 ? "Fastest" : "OpenSsl";
                         });

TEST_P(Tss, EncryptsTheWorkedPacket) {
  constexpr uint32_t kSource = 0xc0a82a01;
  const TssHeader header{.sdi = 1, .epoch = 0x1dc0, .counter = 0x74e500000023};
  Wire aad = FromHex("c0a82a01 c0a82a02 c001 12b9 0060 0000");
  aad.resize(aad.size() + header.bytes());
  WriteTss(header, MutableBytes(aad).last(header.bytes()));
  EXPECT_EQ(aad, FromHex("c0a82a01c0a82a02c00112b900600000080000011dc074e500000023"));

  PacketKey key;
  ASSERT_TRUE(key.Derive(gcm, PublishedKey(), kSource, header));
  const Gcm::Iv iv = key.IvOf(kSource, header);
  EXPECT_EQ(Wire(iv.begin(), iv.end()), FromHex("676eb32d3b70c9b8d5c20e2f"));
  const Wire headers = FromHex(
      "118c ffff 00100000 0001 0000 010b 0001 00000007 0002 0003 0000000000001000 00000009"
      "0000000000000055 0000000000000000 00000004");
  Wire sealed(60 + kIcvBytes);
  ASSERT_TRUE(gcm.Encrypt(key.key, iv, aad, headers, FromHex("deadbeef"), sealed.data()));
  EXPECT_EQ(Wire(sealed.begin(), sealed.begin() + 16), FromHex("45a0024c9815041eced67b4553392f53"));
  EXPECT_EQ(Wire(sealed.end() - 16, sealed.end()), FromHex("56db3b62ac97d6c2e4a899d62f4b2f63"));
}

TEST_P(Tss, APacketOfAnySizeIsWhatTheOracleAndTheReceiverExpect) {
  EXPECT_EQ(TssIn(Seal(sealer)), (TssHeader{false, kSdi, 0x01020304, 0x1dc0, 0x74e500000023}));
  for (const size_t bytes : {0, 1, 7, 8, 9, 15, 16, 17, 255, 1023, 1024, 4097, 8192}) {
    Wire payload(bytes);
    for (size_t i = 0; i < bytes; ++i) payload[i] = i * i + bytes;
    const Message message{{}, {payload}};
    const Wire plain = FrameOf(kPath, {kRequest, &message});
    Wire wire = Seal(sealer, payload);
    EXPECT_EQ(wire.size(), plain.size() + 28);
    EXPECT_EQ(OraclePlaintext(wire, KeyOf(kSdi, 0)), Wire(plain.begin() + 42, plain.end() - 4));

    wire[kUdpChecksumOffset] = 0x5a;  // As from a kernel socket.
    ASSERT_EQ(Open(wire), "") << bytes;
    EXPECT_EQ(std::get<PdsRequest>(inbound.pds.header), kRequest);
    EXPECT_EQ(Wire(inbound.payload.begin(), inbound.payload.end()), payload);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(inbound.payload.data()) % kCacheLineBytes, 0);
    EXPECT_EQ(inbound.incarnation, kSender);
    EXPECT_NE(packet.owner(), this);
  }
}

TEST_P(Tss, NoTruncationOrFlippedBitIsAcceptedOrRemembered) {
  const Wire whole = Seal(sealer);
  for (size_t size = kEnvelopeBytes; size < whole.size(); ++size) {
    Wire wire(whole.data(), whole.data() + size);
    Envelope envelope;
    ASSERT_FALSE(ParseEnvelope(whole, whole.size(), envelope));
    envelope.datagram_bytes = size - kEnvelopeBytes;
    WriteEnvelope(envelope, wire);
    EXPECT_NE(Open(wire), "") << size;
  }
  for (size_t bit = 8 * kEtherTypeOffset; bit < 8 * whole.size(); ++bit) {
    if (bit / 16 == kUdpChecksumOffset / 2) continue;
    Wire wire = whole;
    wire[bit / 8] ^= 1U << bit % 8;
    EXPECT_NE(Open(wire), "") << bit;
  }
  EXPECT_EQ(receiving->sources_known() + receiving->buffers_in_use(), 0);
  EXPECT_EQ(Open(whole), "");
}

TEST_P(Tss, NamesWhatIsWrong) {
  const Message message;
  EXPECT_EQ(Open(FrameOf(kPath, {kRequest, &message})), "not_sealed");
  sending = DomainWith(kSdi - 1, KeysAt(kSdi), gcm);
  EXPECT_EQ(Open(Seal(sealer)), "wrong_domain");
  sending = DomainWith(kSdi, KeysAt(kSdi - 1), gcm);
  EXPECT_EQ(Open(Seal(sealer)), "bad_icv");
  sending = DomainWith(kSdi, KeysAt(kSdi, 2), gcm);
  EXPECT_EQ(Open(Seal(sealer)), "no_key");
  sending = DomainWith(kSdi, {}, gcm);
  EXPECT_EQ(Seal(sealer), Wire());
  EXPECT_EQ(sealer.drops()[Drop::kNoKey], 1);
}

TEST_P(Tss, AKeyOpensPacketsOnlyWhileItIsInItsSlot) {
  const Wire old = Seal(sealer);
  sending->SetKeys(KeysAt(kSdi, 2));
  const Wire fresh = Seal(sealer);
  EXPECT_EQ(TssIn(fresh).value_or(TssHeader()).counter, 0x74e500000024);
  receiving->SetKeys(KeysAt(kSdi, 1));
  EXPECT_EQ(Open(old), "");
  EXPECT_EQ(Open(fresh), "");
  receiving->SetKeys(KeysAt(kSdi, 3));
  EXPECT_EQ(Open(old), "no_key");
  receiving->SetKeys(KeysAt(kSdi, 4));
  EXPECT_EQ(Open(old), "bad_icv");
  EXPECT_EQ(Open(fresh), "");
  receiving->SetKeys(KeysAt(kSdi, 7));  // It has missed a step, so the slot was never empty.
  EXPECT_EQ(Open(fresh), "bad_icv");
  EXPECT_EQ(receiving->sources_known(), 0);
}

TEST_P(Tss, PacketsMayCrossARekeyButNotTrailFarBehind) {
  constexpr uint64_t kRekey = uint64_t{5} << 32;
  Sealer by(kSender, kRekey - 1);
  const Wire before = Seal(by);
  const Wire after = Seal(by);
  EXPECT_NE(OraclePlaintext(after, KeyOf(kSdi, 0)), Wire());
  for (const Wire& wire : {after, before, after, before}) EXPECT_EQ(Open(wire), "");

  Wire forged = after;
  forged[kEnvelopeBytes + 10] = 0xff;
  EXPECT_EQ(Open(forged), "bad_icv");
  EXPECT_EQ(Open(SealAt(kRekey - (1 << 30))), "");
  EXPECT_EQ(Open(SealAt(kRekey - (1 << 30) - 1)), "stale_counter");
  EXPECT_EQ(Open(SealAt(0, kSender + 1)), "");
}

TEST_P(Tss, NothingIsSealedAfterTheLastCounter) {
  Sealer by(kSender, kTssCounters - 1);
  EXPECT_EQ(Open(Seal(by)), "");
  sending->SetKeys(KeysAt(kSdi, 2));
  EXPECT_EQ(Seal(by), Wire());
  EXPECT_EQ(by.drops()[Drop::kCounterSpent], 1);
}

TEST_P(Tss, ARotationIsWishedOnceForEachKey) {
  std::vector<size_t> wished_at;
  for (uint32_t packets = 1; packets <= 20; ++packets) {
    DomainKeys keys = KeysAt(kSdi, packets / 5);  // The next key is used from the tenth.
    keys.rotate_after = 3;
    sending->SetKeys(keys);
    Seal(sealer);
    if (sealer.TakeWishes() == std::vector{kSdi}) wished_at.push_back(packets);
  }
  EXPECT_EQ(wished_at, (std::vector<size_t>{3, 12}));
}

TEST_P(Tss, ATrimmedPacketShowsItsHeaderAndLeavesNoTrace) {
  Wire wire = Seal(sealer, Wire(1024));
  Envelope envelope;
  ASSERT_FALSE(ParseEnvelope(wire, wire.size(), envelope));
  envelope.traffic_class = TrafficClass(Dscp::kTrimmed);
  envelope.trimmed_bytes = envelope.datagram_bytes - 32;
  wire.resize(envelope.frame_bytes());
  WriteEnvelope(envelope, wire);
  ASSERT_EQ(Open(wire), "");
  EXPECT_EQ(std::get<PdsRequest>(inbound.pds.header), kRequest);
  EXPECT_TRUE(inbound.payload.empty());
  EXPECT_EQ(receiving->sources_known(), 0);
}

TEST_P(Tss, AFullTableForgetsTheQuietestSource) {
  constexpr Incarnation kBusy = 0, kQuiet = 1;
  const auto hear = [&](Incarnation source, uint64_t counter) {
    return Open(SealAt(counter, source));
  };
  for (Incarnation source = 0; source < SourceTable::kMostSources; ++source) {
    ASSERT_EQ(hear(source, uint64_t{1} << 31), "");
  }
  EXPECT_EQ(hear(kBusy, uint64_t{1} << 31), "");
  EXPECT_EQ(hear(kSender, 0), "");
  EXPECT_EQ(receiving->sources_known(), SourceTable::kMostSources);
  EXPECT_EQ(hear(kBusy, 0), "stale_counter");
  EXPECT_EQ(hear(kQuiet, 0), "");
  EXPECT_EQ(hear(kSender, 1), "");
}

}  // namespace
}  // namespace weft::test
