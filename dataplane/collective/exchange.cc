#include "dataplane/collective/exchange.h"

#include "dataplane/collective/post_chunk.h"

namespace weft {
namespace {

// At one time. With more, the probes of hundreds of ranks would keep a busy switch from catching
// up.
constexpr uint32_t kMostPartners = 8;

}  // namespace

Exchange::Exchange(const GroupPlan& plan, uint32_t rank, Endpoint& endpoint)
    : plan_(plan), rank_(rank), endpoint_(endpoint), partners_(plan.size()) {}

void Exchange::Connect() {
  // All senders together have about two windows on the way to each rank.
  const size_t capacity =
      std::max<size_t>(2 * std::bit_ceil(plan_.window) / std::min(plan_.size(), kMostPartners), 2);
  for (uint32_t rank = 0; rank < partners_.size(); ++rank) {
    if (rank == rank_) continue;
    Partner& partner = partners_[rank];
    partner.channel.emplace(
        endpoint_.Open(plan_.members[rank], {.capacity = capacity, .start_psn = plan_.start_psn})
            .value());
    partner.posted = 0;
    if (partner.received < pieces_) partner.received = 0;
  }
}

void Exchange::Disconnect() {
  for (Partner& partner : partners_) partner.channel.reset();
}

void Exchange::Abort() {
  for (Partner& partner : partners_) {
    if (partner.channel) partner.channel->Abort();
  }
}

void Exchange::Begin(int64_t chunk, const Signature& signature, const Cut& cut) {
  chunk_ = chunk;
  signature_ = signature;
  in_ = cut.in();
  out_ = cut.out();
  block_bytes_ = in_.size() / plan_.size();
  pieces_ = (block_bytes_ + plan_.chunk_bytes - 1) / plan_.chunk_bytes;
  for (uint32_t rank = 0; rank < partners_.size(); ++rank) {
    Partner& partner = partners_[rank];
    partner.posted = partner.received = 0;
    partner.delivered = false;
    awaited_[rank] = true;
  }
}

bool Exchange::Send() {
  bool got_on = false;
  size_t under_way = 0;
  // Each rank starts with another, and comes to itself when its packets are posted.
  for (uint32_t step = 1; step <= partners_.size() && under_way < kMostPartners; ++step) {
    const uint32_t rank = (rank_ + step) % partners_.size();
    if (!awaited_[rank]) continue;
    got_on |= SendTo(rank);
    under_way += partners_[rank].delivered ? 0 : 1;
    awaited_[rank] = !partners_[rank].delivered || partners_[rank].received < pieces_;
  }
  return got_on;
}

bool Exchange::SendTo(uint32_t rank) {
  Partner& partner = partners_[rank];
  if (partner.delivered) return false;
  const Bytes block = in_.subspan(rank * block_bytes_, block_bytes_);
  if (rank == rank_) {
    WriteOutput(block, out_, rank * block_bytes_);
    partner.received = pieces_;
    return partner.delivered = true;
  }
  const size_t before = partner.posted;
  for (size_t& piece = partner.posted; piece < pieces_; ++piece) {
    const Bytes payload = block.subspan(piece * plan_.chunk_bytes, PieceBytes(piece));
    const ChunkHeader header{plan_.job_id,
                             plan_.cid,
                             rank_,
                             static_cast<uint32_t>(chunk_),
                             signature_,
                             Leg::kAcross,
                             static_cast<uint32_t>(piece)};
    if (!PostChunk(*partner.channel, header, payload)) break;
  }
  partner.delivered =
      partner.posted == pieces_ && partner.channel->idle() && !partner.channel->closing();
  return partner.delivered || partner.posted > before;
}

Verdict Exchange::OnPiece(const ChunkHeader& piece, const Delivery& delivery) {
  if (piece.child >= partners_.size() || piece.child == rank_ ||
      plan_.members[piece.child] != delivery.from) {
    return Verdict::Refuse(Drop::kNotMember);
  }
  Partner& partner = partners_[piece.child];
  const int64_t number = piece.NumberNear(chunk_);
  if (number > chunk_) return Verdict::Refuse(Drop::kEarlyChunk);
  // After a move, from a rank that had not heard our last ACK.
  if (number < chunk_ || partner.received == pieces_) return Verdict::Discard(Drop::kStaleChunk);
  if (piece.signature != signature_ || piece.detail >= pieces_ ||
      delivery.payload.size() != PieceBytes(piece.detail)) {
    return Verdict::Refuse(Drop::kBadChunk);
  }
  WriteOutput(delivery.payload, out_,
              piece.child * block_bytes_ + size_t{piece.detail} * plan_.chunk_bytes);
  ++partner.received;
  return Verdict::Store();
}

RankSet Exchange::Silent() const {
  RankSet silent;
  for (size_t rank = 0; rank < partners_.size(); ++rank)
    silent[rank] = partners_[rank].posted > 0 && !partners_[rank].delivered;
  return silent.any() ? silent : awaited_;
}

bool Exchange::broken() const {
  return std::ranges::any_of(partners_, [](const Partner& partner) {
    return partner.channel && partner.channel->closing();
  });
}

}  // namespace weft
