#include "dataplane/collective/call.h"

#include "dataplane/collective/fold.h"
#include "dataplane/collective/stream_copy.h"

namespace weft {
namespace {

// An output this large would not stay in the cache anyway.
constexpr size_t kStreamFromBytes = size_t{4} << 20;

// So that a chunk still fits one packet when it is widened to partials, or joined with the others.
size_t StepOf(const Call& call, const GroupPlan& plan) {
  if (call.collective == Collective::kAllGather)
    return std::bit_floor(plan.chunk_bytes / plan.size());
  if (!InfoOf(call.collective)->reduces || plan.branches.empty()) return plan.chunk_bytes;
  return plan.chunk_bytes / PartialBytes(call.type, call.op) * call.element_bytes();
}

}  // namespace

Bytes Call::Input(uint32_t rank, uint32_t size) const {
  if (collective == Collective::kBroadcast && rank != root) return {};
  const bool for_each =
      collective == Collective::kReduceScatter || collective == Collective::kAllToAll;
  return {static_cast<const uint8_t*>(in), block_bytes() * (for_each ? size : 1)};
}

MutableBytes Call::Output(uint32_t rank, uint32_t size) const {
  if (collective == Collective::kReduce && rank != root) return {};
  const bool of_each = collective == Collective::kAllGather || collective == Collective::kAllToAll;
  return {static_cast<uint8_t*>(out), block_bytes() * (of_each ? size : 1)};
}

bool Overlap(Bytes a, Bytes b) {
  const auto start = [](Bytes bytes) { return reinterpret_cast<uintptr_t>(bytes.data()); };
  return std::max(start(a), start(b)) < std::min(start(a) + a.size(), start(b) + b.size());
}

void WriteOutput(Bytes from, MutableBytes out, size_t offset) {
  if (out.size() >= kStreamFromBytes) return StreamCopy(from, out.data() + offset);
  CopyBytes(from, out.data() + offset);
}

Cut::Cut(const Call& call, const GroupPlan& plan, uint32_t rank)
    : in_(call.Input(rank, plan.size())),
      out_(call.Output(rank, plan.size())),
      length_(in_.size()),
      step_(StepOf(call, plan)),
      keep_to_(out_.size()),
      destroys_input_(InfoOf(call.collective)->reduces && Overlap(in_, out_)) {
  switch (call.collective) {
    case Collective::kReduceScatter:
      keep_from_ = rank * out_.size();
      keep_to_ += keep_from_;
      break;
    case Collective::kBroadcast:
      length_ = out_.size();
      gives_ = rank == call.root;
      copies_own_ = gives_ && call.in != call.out;
      if (gives_) keep_to_ = 0;
      break;
    case Collective::kAllGather:
      parts_ = plan.size();
      break;
    case Collective::kAllToAll:  // Its one chunk only shows that every rank has called it.
      length_ = 0;
      break;
    default:
      break;
  }
  if (length_ > step_) chunks_ = static_cast<int64_t>((length_ + step_ - 1) / step_);
}

Share Cut::ShareOf(int64_t chunk) const {
  const size_t from = Kept(Begin(chunk));
  const size_t to = Kept(End(chunk));
  if (to - from == End(chunk) - Begin(chunk)) return {};
  if (from == to) return Share::None();
  return {static_cast<uint16_t>(from - Begin(chunk)), static_cast<uint16_t>(to - Begin(chunk))};
}

size_t Cut::ResultBytes(int64_t chunk) const {
  return parts_ * (Kept(End(chunk)) - Kept(Begin(chunk)));
}

void Cut::Place(int64_t chunk, Bytes result, std::span<const uint32_t> fold_order) const {
  if (copies_own_) return WriteOutput(Contribution(chunk), out_, Begin(chunk));
  if (parts_ == 1) return WriteOutput(result, out_, Kept(Begin(chunk)) - keep_from_);
  const size_t each = End(chunk) - Begin(chunk);
  for (size_t part = 0; part < parts_; ++part)
    WriteOutput(result.subspan(part * each, each), out_, fold_order[part] * length_ + Begin(chunk));
}

}  // namespace weft
