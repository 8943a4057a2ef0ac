// Hostile peers of an endpoint for messages: one that makes up its headers, and one that damages
// those of an honest conversation. Nothing may crash, spin, or touch memory that it was not given.
#include "tests/fuzz/damage.h"
#include "tests/simulation/message_node.h"
#include "tests/support/victim.h"

namespace weft::test {
namespace {

template <typename T>
T SmallOrAny(FuzzedDataProvider& input) {
  return input.ConsumeBool() ? input.ConsumeIntegral<T>() : input.ConsumeIntegral<uint8_t>() * 16;
}

void FuzzHeaders(FuzzedDataProvider& input) {
  Victim victim;
  while (input.remaining_bytes() > 0) {
    const auto choice = input.ConsumeIntegral<uint8_t>();
    if (choice % 8 == 0) {
      victim.messenger.Post({.verb = choice < 128 ? WEFT_RECEIVE : WEFT_TAGGED_RECEIVE,
                             .buffer = victim.PartOf(Victim::kReceive).data(),
                             .length = Victim::kPart,
                             .ignore = ~uint64_t{0}});
      continue;
    }
    const Wire payload(input.ConsumeIntegral<uint8_t>() * 8, 1);
    SesRequest header{.opcode = static_cast<Opcode>(input.ConsumeIntegralInRange(0, 16)),
                      .initiator_error = choice > 250,
                      .has_header_data = (choice & 8) != 0,
                      .end_of_message = (choice & 16) != 0,
                      .start_of_message = (choice & 32) != 0,
                      .message_id = static_cast<uint16_t>(choice >> 6),
                      .job_id = Victim::kJob,
                      .buffer_offset = SmallOrAny<uint64_t>(input),
                      .match_bits = victim.keys[choice % 3],
                      .request_length = SmallOrAny<uint32_t>(input)};
    if (!header.start_of_message) {
      header.payload_length = payload.size();
      header.message_offset = SmallOrAny<uint32_t>(input);
    }
    const AtomicExtension atomic{static_cast<AtomicOp>(input.ConsumeIntegralInRange(0, 21)),
                                 static_cast<AtomicType>(input.ConsumeIntegralInRange(0, 12))};
    victim.Feed(header, payload, static_cast<Mode>(input.ConsumeIntegralInRange(0, 3)), atomic);
    victim.messenger.OnTime({});
    if (!victim.Unharmed()) std::abort();
  }
}

void FuzzConversation(FuzzedDataProvider& input) {
  Network network(1, {});
  const FabricProfile fabric{
      .trimming = true, .congestion = static_cast<Congestion>(input.ConsumeIntegralInRange(0, 2))};
  const uint32_t sdi = input.ConsumeBool() ? 2 : 0;
  std::vector<std::unique_ptr<SimPort>> ports;
  std::deque<MessageNode> nodes;
  for (uint32_t ip = 1; ip <= 2; ++ip) {
    SimPort& port = *ports.emplace_back(network.MakePort({ip}));
    network.Attach(
        {ip}, port,
        nodes.emplace_back(
            TransportConfig{.address = {{ip}}, .fabric = fabric, .sdi = sdi, .incarnation = ip},
            Messenger::Config{{kJob, 1024}, std::chrono::milliseconds(20)}, port));
    nodes.back().station().SetKeys(KeysAt(sdi));
  }
  Wire region(2500);
  const uint64_t key =
      nodes[1].messenger().Register(region, WEFT_READABLE | WEFT_WRITABLE | WEFT_IDEMPOTENT);
  // Each buffer is freed as its request completes, so that a sanitizer sees any later touch.
  std::map<void*, Wire> buffers;
  for (MessageNode& node : nodes)
    node.on_completion = [&](const weft_completion& done) { buffers.erase(done.context); };
  const auto post = [&](MessageNode& node, weft_request request) {
    Wire buffer(request.length);
    request.buffer = request.context = request.result = buffer.data();
    request.compare = request.buffer;
    if (!CheckRequest(request, 1024).ok()) return;
    buffers[request.context] = std::move(buffer);
    node.Post(request);
  };
  Sabotage(network, input);
  for (int step = 0; step < 6; ++step) {
    const auto choice = input.ConsumeIntegral<uint8_t>();
    const auto verb = static_cast<weft_verb>(input.ConsumeIntegralInRange(0, 8));
    post(nodes[IsReceive(verb) ? 1 : 0],
         {.verb = verb,
          .mode = static_cast<weft_mode>(choice % 4),
          .flags = static_cast<uint32_t>(choice >> 2 & 3),
          .peer = nodes[IsReceive(verb) ? 0 : 1].address(),
          .length = choice < 128 ? 8 : region.size(),
          .key = key,
          .atomic = (choice & 16) != 0 ? WEFT_ATOMIC_CSWAP : WEFT_ATOMIC_SUM,
          .type = WEFT_UINT64});
    if ((choice & 32) != 0) network.RunFor(std::chrono::microseconds(20));
  }
  network.RunFor(std::chrono::milliseconds(5));
  nodes[1].messenger().Close(network.now());
  region = Wire();
  network.RunFor(std::chrono::milliseconds(30));
}

}  // namespace
}  // namespace weft::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.ConsumeBool() ? weft::test::FuzzHeaders(input) : weft::test::FuzzConversation(input);
  return 0;
}
