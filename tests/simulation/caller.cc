#include "tests/simulation/caller.h"

namespace weft::test {
namespace {

using enum Collective;

bool Reduces(const ScriptedCall& call) {
  return call.collective == kAllReduce || call.collective == kReduce ||
         call.collective == kReduceScatter;
}

size_t BlockBytes(const ScriptedCall& call) {
  return call.count * (Reduces(call) ? BytesOf(call.type, call.op) : BytesOf(call.type));
}

}  // namespace

Caller::Caller(Time now, Member& member, uint32_t rank, std::vector<int> branch_of_rank)
    : member_(member),
      rank_(rank),
      size_(member.plan().size()),
      seed_(member.plan().members[0].ip.value % 256 - 1),
      branch_of_rank_(std::move(branch_of_rank)),
      last_event_(now) {}

oracle::Tensors Caller::TensorsOf(size_t call) const {
  const ScriptedCall& made = script[call];
  return {made.type, Reduces(made) ? made.op : oracle::Op::kSum, static_cast<int>(size_),
          call * 1000 + seed_, branch_of_rank_};
}

Time Caller::NextCall() const {
  const size_t next = calls_done_ + in_flight_.size();
  if (!status().ok() || next == script.size() || !(in_flight_.empty() || script[next].overlaps) ||
      (may_start && !may_start(next))) {
    return kNever;
  }
  return last_event_ + script[next].pause_before;
}

void Caller::Step(Time now) {
  for (; calls_done_ < member_.calls_finished(); ++calls_done_, in_flight_.pop_front()) {
    wrong_ += CountWrong(calls_done_, in_flight_.front().out);
    last_event_ = now;
  }
  if (!status().ok()) in_flight_.clear();
  while (now >= NextCall()) Start(now, calls_done_ + in_flight_.size());
}

void Caller::Start(Time now, size_t index) {
  const ScriptedCall& call = script[index];
  const Collective kind = call.collective;
  const size_t block = BlockBytes(call);
  const size_t in_blocks = kind == kReduceScatter || kind == kAllToAll ? size_ : 1;
  const size_t out_blocks = kind == kAllGather || kind == kAllToAll ? size_ : 1;
  const bool in_place = call.in_place && kind != kAllToAll;
  Buffers& buffers = in_flight_.emplace_back();
  buffers.first.resize(call.misalignment + block * std::max(in_blocks, in_place ? out_blocks : 0));
  buffers.second.resize(in_place ? 0 : call.misalignment + block * out_blocks);
  uint8_t* in = buffers.first.data() + call.misalignment;
  buffers.out = in_place ? in : buffers.second.data() + call.misalignment;
  if (in_place && kind == kAllGather) in += rank_ * block;
  if (in_place && kind == kReduceScatter) buffers.out += rank_ * block;
  TensorsOf(index).Fill(static_cast<int>(rank_), in, call.count * in_blocks);

  Call made{kind};
  if (kind != kBarrier) {
    made = {kind,
            static_cast<DataType>(call.type),
            Reduces(call) ? static_cast<ReduceOp>(call.op) : ReduceOp(),
            call.count,
            in,
            buffers.out,
            kind == kReduce || kind == kBroadcast ? call.root : 0};
  }
  member_.Start(now, made);
  last_event_ = now;
}

size_t Caller::CountWrong(size_t index, const uint8_t* out) const {
  const ScriptedCall& call = script[index];
  const oracle::Tensors tensors = TensorsOf(index);
  if (call.collective == kBarrier || (call.collective == kReduce && rank_ != call.root)) return 0;
  const bool own_block = call.collective == kReduceScatter || call.collective == kAllToAll;
  const size_t first = own_block ? rank_ * call.count : 0;
  if (Reduces(call)) return tensors.CountWrong(out, call.count, first);

  std::vector<uint8_t> expected(BlockBytes(call));
  size_t wrong = 0;
  for (uint32_t from = 0; from < size_; ++from) {
    if (call.collective == kBroadcast && from != call.root) continue;
    tensors.Fill(static_cast<int>(from), expected.data(), call.count, first);
    for (const uint8_t byte : expected) wrong += byte != *out++ ? 1 : 0;
  }
  return wrong;
}

}  // namespace weft::test
