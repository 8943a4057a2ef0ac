// A user's program on the collectives of libweft, for `weft run`. Each argument names one of the
// scenarios in main. The first thing that is amiss is printed, and the exit status is then 1.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <map>
#include <numeric>
#include <optional>
#include <thread>
#include <weft/weft.hpp>

#include "tests/support/oracle.h"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using std::to_string;
using weft::Comm;

constexpr std::array kWithData = {WEFT_ALLREDUCE,      WEFT_REDUCE,    WEFT_BROADCAST,
                                  WEFT_REDUCE_SCATTER, WEFT_ALLGATHER, WEFT_ALLTOALL};

void Expect(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void ExpectError(weft_result got, weft_result wanted,
                 const std::vector<std::string>& phrases = {}) {
  const std::string text = got == WEFT_OK ? "" : weft_last_error();
  Expect(got == wanted,
         "wanted error " + to_string(wanted) + ", got " + to_string(got) + " " + text);
  const auto missing = std::ranges::find_if(
      phrases, [&](const std::string& phrase) { return text.find(phrase) == std::string::npos; });
  if (missing != phrases.end()) throw std::runtime_error("no \"" + *missing + "\" in: " + text);
}

template <typename Condition>
void SleepUntil(Condition condition, const std::string& otherwise) {
  for (const auto give_up = Clock::now() + 20s; !condition(); std::this_thread::sleep_for(1ms))
    Expect(Clock::now() < give_up, otherwise);
}

bool Reduces(weft_collective collective) {
  return collective == WEFT_ALLREDUCE || collective == WEFT_REDUCE ||
         collective == WEFT_REDUCE_SCATTER;
}

size_t BlocksOf(weft_collective collective, const Comm& comm) {
  const bool one_for_each_rank = collective == WEFT_REDUCE_SCATTER ||
                                 collective == WEFT_ALLGATHER || collective == WEFT_ALLTOALL;
  return one_for_each_rank ? comm.size() : 1;
}

std::vector<int> BranchOfEachRank(const Comm& comm) {
  std::vector<int> branches(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank)
    branches[rank] = weft_comm_branch(comm.get(), rank);
  return branches;
}

struct Shape {
  weft_collective collective = WEFT_ALLREDUCE;
  size_t count = 0;
  weft_datatype type = WEFT_FLOAT32;
  weft_op op = WEFT_SUM;
  int root = 0;
  bool in_place = false;  // All-to-all has no such form, and ignores it.
  size_t misalignment = 0;
  uint64_t seed = 0;
};

// One call, with its buffers between guard bytes, and the oracle's verdict on them.
class Call {
 public:
  Call(const Comm& comm, const Shape& shape)
      : comm_(comm),
        shape_(shape),
        element_(oracle::BytesOf(oracle::Type(shape.type), oracle::Op(shape.op))),
        block_(shape.count * element_),
        tensors_(oracle::Type(shape.type), oracle::Op(shape.op), comm.size(), shape.seed,
                 BranchOfEachRank(comm)) {
    const size_t whole = BlocksOf(shape.collective, comm) * block_;
    const size_t in_bytes = shape.collective == WEFT_ALLGATHER ? block_ : whole;
    out_bytes_ = shape.collective == WEFT_REDUCE_SCATTER ? block_ : whole;
    size_t in_at = kGuardBytes + shape.misalignment;
    size_t out_at = in_at + in_bytes + kGuardBytes + shape.misalignment;
    if (shape.in_place && shape.collective != WEFT_ALLTOALL) {
      out_at = in_at + (out_bytes_ < whole ? comm.rank() * block_ : 0);
      in_at += in_bytes < whole ? comm.rank() * block_ : 0;
    }
    memory_.assign(std::max(in_at + in_bytes, out_at + out_bytes_) + kGuardBytes, 0xa5);
    in_ = &memory_[in_at];
    out_ = &memory_[out_at];
    Fill(comm.rank(), in_, in_bytes / element_, 0);
    before_ = memory_;
    if (shape.collective == WEFT_REDUCE && comm.rank() != shape.root) out_bytes_ = 0;
  }
  Call(const Call&) = delete;

  weft_result Run() { return Make(nullptr); }
  weft_call Start() {
    weft_call call = 0;
    weft::Check(Make(&call));
    return call;
  }

  void Verify() const {
    const std::string name = "collective " + to_string(shape_.collective) + " of " +
                             to_string(shape_.count) + ", type " + to_string(shape_.type) +
                             ", operator " + to_string(shape_.op) + ", root " +
                             to_string(shape_.root) + (shape_.in_place ? ", in place," : "");
    Expect(Reduces(shape_.collective) ? IsReduced() : IsCopied(), name + " is wrong");
    const ptrdiff_t start = out_ - memory_.data();
    const ptrdiff_t end = start + static_cast<ptrdiff_t>(out_bytes_);
    Expect(std::equal(memory_.begin(), memory_.begin() + start, before_.begin()) &&
               std::equal(memory_.begin() + end, memory_.end(), before_.begin() + end),
           name + " wrote outside its output");
  }

  std::string_view output() const { return {reinterpret_cast<const char*>(out_), out_bytes_}; }

 private:
  static constexpr size_t kGuardBytes = 64;
  // The oracle is slow, so tensors repeat. A prime period still shows a misplaced chunk.
  static constexpr size_t kPeriod = 509;

  weft_result Make(weft_call* started) {
    const auto call = [&](auto blocking, auto starting, auto... arguments) {
      return started == nullptr ? blocking(comm_.get(), arguments...)
                                : starting(comm_.get(), arguments..., started);
    };
    const Shape& s = shape_;
    switch (s.collective) {
      case WEFT_ALLREDUCE:
        return call(weft_allreduce, weft_iallreduce, in_, out_, s.count, s.type, s.op);
      case WEFT_REDUCE:
        return call(weft_reduce, weft_ireduce, in_, out_, s.count, s.type, s.op, s.root);
      case WEFT_REDUCE_SCATTER:
        return call(weft_reduce_scatter, weft_ireduce_scatter, in_, out_, s.count, s.type, s.op);
      case WEFT_BROADCAST:
        return call(weft_broadcast, weft_ibroadcast, in_, out_, s.count, s.type, s.root);
      case WEFT_ALLGATHER:
        return call(weft_allgather, weft_iallgather, in_, out_, s.count, s.type);
      case WEFT_ALLTOALL:
        return call(weft_alltoall, weft_ialltoall, in_, out_, s.count, s.type);
      default:
        return call(weft_barrier, weft_ibarrier);
    }
  }

  void Fill(int rank, uint8_t* to, size_t count, size_t first) const {
    for (size_t i = 0; i < std::min(count, kPeriod); ++i)
      tensors_.Fill(rank, to + i * element_, 1, (first + i) % kPeriod);
    for (size_t done = kPeriod; done < count; done += kPeriod)
      std::memcpy(to + done * element_, to, std::min(kPeriod, count - done) * element_);
  }

  bool IsReduced() const {
    const size_t first = shape_.collective == WEFT_REDUCE_SCATTER ? comm_.rank() * shape_.count : 0;
    const size_t head = std::min(out_bytes_ / element_, kPeriod);
    for (size_t i = 0; i < head; ++i) {
      if (tensors_.CountWrong(out_ + i * element_, 1, (first + i) % kPeriod) > 0) return false;
    }
    return std::equal(out_ + head * element_, out_ + out_bytes_, out_);
  }

  bool IsCopied() const {
    const size_t first = shape_.collective == WEFT_ALLTOALL ? comm_.rank() * shape_.count : 0;
    std::vector<uint8_t> expected(block_);
    for (size_t block = 0; block < BlocksOf(shape_.collective, comm_); ++block) {
      const int source =
          shape_.collective == WEFT_BROADCAST ? shape_.root : static_cast<int>(block);
      Fill(source, expected.data(), shape_.count, first);
      if (!std::equal(expected.begin(), expected.end(), out_ + block * block_)) return false;
    }
    return true;
  }

  const Comm& comm_;
  const Shape shape_;
  const size_t element_;
  const size_t block_;
  const oracle::Tensors tensors_;
  std::vector<uint8_t> memory_;
  std::vector<uint8_t> before_;
  uint8_t* in_ = nullptr;
  uint8_t* out_ = nullptr;
  size_t out_bytes_ = 0;
};

void RunAndVerify(const Comm& comm, const Shape& shape) {
  Call call(comm, shape);
  weft::Check(call.Run());
  call.Verify();
}

void EachCollective(const Comm& comm) {
  for (const weft_collective collective : kWithData)
    RunAndVerify(comm, {.collective = collective, .count = 3001, .root = comm.size() - 1});
  comm.Barrier();
}

// Neighbours differ in placement, and each rank has both.
void Counts(const Comm& world) {
  const size_t packet = world.Stat(WEFT_STAT_CHUNK_BYTES) / sizeof(float);
  uint64_t turn = 0;
  for (const weft_collective collective : kWithData) {
    const size_t blocks = BlocksOf(collective, world);
    const size_t window = packet * world.Stat(WEFT_STAT_WINDOW_CHUNKS) / blocks;
    for (const size_t count : {size_t{0}, size_t{1}, packet / blocks + 1, packet - 1, packet,
                               packet + 1, window - 1, window, window + 1, 3 * window + 17}) {
      for (const int placement : {0, 1}) {
        ++turn;
        RunAndVerify(world, {.collective = collective,
                             .count = count,
                             .root = static_cast<int>(turn / 2 % world.size()),
                             .in_place = world.rank() % 2 == placement,
                             .misalignment = (turn + world.rank()) % 5,
                             .seed = turn});
      }
    }
  }
}

void Roots(const Comm& world) {
  uint64_t turn = 0;
  for (int root = 0; root < world.size(); ++root) {
    for (const weft_collective collective : {WEFT_REDUCE, WEFT_BROADCAST}) {
      for (const bool in_place : {false, true})
        RunAndVerify(world, {.collective = collective,
                             .count = 5003,
                             .root = root,
                             .in_place = in_place,
                             .seed = ++turn});
    }
    // What the other ranks pass for the root's buffer is ignored.
    int32_t value = world.rank() + 1;
    int32_t* at_root = world.rank() == root ? &value : nullptr;
    world.Reduce(&value, at_root, 1, root);
    weft::Check(weft_broadcast(world.get(), at_root, &value, 1, WEFT_INT32, root));
    Expect(value == world.size() * (world.size() + 1) / 2, "a null buffer changed the result");
  }
}

// Rank 0 prints a digest of its results, which runs on other algorithms can be compared by.
void Reductions(const Comm& world) {
  uint64_t turn = 0;
  size_t digest = 0;
  for (const oracle::Type type : oracle::kTypes) {
    for (const oracle::Op op : oracle::kOps) {
      const size_t element = oracle::BytesOf(type, op);
      if (!oracle::Supports(type, op) || element == 0) continue;
      for (const weft_collective collective : kWithData) {
        if (!Reduces(collective) && op != oracle::Op::kSum) continue;
        ++turn;
        // Over one packet, which is then full of elements that may widen between switches.
        const size_t count = 8300 / element / BlocksOf(collective, world) + 1;
        Call call(world,
                  {collective, count, weft_datatype(type), weft_op(op),
                   static_cast<int>(turn / 3 % world.size()), turn % 2 == 0, turn % 5, turn});
        weft::Check(call.Run());
        call.Verify();
        digest = digest * 31 + std::hash<std::string_view>()(call.output());
      }
    }
  }
  if (world.rank() == 0) std::cout << "digest: " << digest << "\n";
}

// All ranks are on this machine, and so on one clock.
void Barriers(const Comm& world) {
  for (int late = 0; late < world.size(); ++late) {
    if (world.rank() == late) std::this_thread::sleep_for(10ms);
    int64_t last_entry = Clock::now().time_since_epoch().count();
    world.Barrier();
    const int64_t left = Clock::now().time_since_epoch().count();
    world.AllReduce(&last_entry, &last_entry, 1, WEFT_MAX);
    Expect(left >= last_entry, "left a barrier before rank " + to_string(late) + " entered it");
  }
}

void ManyInFlight(const Comm& world) {
  std::deque<Call> calls;
  for (uint64_t i = 0; i < 300; ++i) {
    calls.emplace_back(world, Shape{.collective = kWithData[i % kWithData.size()],
                                    .count = i % 11 == 0 ? 5000 : i % 7,
                                    .root = static_cast<int>(i / 6 % world.size()),
                                    .in_place = i % 5 < 2,
                                    .seed = i});
  }
  std::vector<weft_call> started;
  for (Call& call : calls) {
    started.push_back(call.Start());
    if (started.size() % 50 == 1) weft::Check(weft_ibarrier(world.get(), nullptr));
  }
  world.Wait(started.back());
  for (const weft_call call : started) Expect(world.Test(call), "calls finished out of order");
  for (const Call& call : calls) call.Verify();
}

// Each call reads what the one before it writes, and only the blocking call at the end waits.
void Chained(const Comm& world) {
  constexpr size_t kCount = 1500;
  constexpr size_t kHops = 100;
  const uint64_t ranks = world.size();
  const size_t whole = ranks * kCount;
  std::vector<std::vector<uint64_t>> stages(5 + kHops, std::vector<uint64_t>(whole));
  std::iota(stages[0].begin(), stages[0].end(), world.rank());
  const auto at = [&](size_t stage) { return stages[stage].data(); };
  world.Start(weft_iallreduce, at(0), at(1), whole, WEFT_UINT64, WEFT_MAX);
  world.Start(weft_ireduce_scatter, at(1), at(2), kCount, WEFT_UINT64, WEFT_SUM);
  world.Start(weft_iallgather, at(2), at(3), kCount, WEFT_UINT64);
  world.Start(weft_ialltoall, at(3), at(4), kCount, WEFT_UINT64);
  for (size_t hop = 0; hop < kHops; ++hop)
    world.Start(weft_ibroadcast, at(4 + hop), at(5 + hop), kCount, WEFT_UINT64,
                static_cast<int>((hop + 1) % ranks));
  uint64_t* last = stages.back().data();
  world.AllReduce(last, last, kCount);
  // The first broadcast picked the block of its root.
  const size_t first = 1 % ranks * kCount;
  for (size_t i = 0; i < kCount; ++i)
    Expect(last[i] == ranks * ranks * (first + i + ranks - 1),
           "a call did not see the output of an earlier one");
}

// Rank 0 keeps out of the library until rank 1 has its result, which takes several windows.
void Sleeping(const Comm& world) {
  const char* signal_file = std::getenv("SIGNAL_FILE");
  Expect(signal_file != nullptr, "SIGNAL_FILE is not set");
  Call call(world,
            {.count = world.Stat(WEFT_STAT_CHUNK_BYTES) * world.Stat(WEFT_STAT_WINDOW_CHUNKS)});
  const weft_call started = call.Start();
  if (world.rank() == 0)
    SleepUntil([&] { return std::filesystem::remove(signal_file); },
               "no progress while the caller slept");
  world.Wait(started);
  if (world.rank() == 1) std::ofstream(signal_file).close();
  call.Verify();
}

void Polling(const Comm& world) {
  const Comm group = world.Split(0);
  Call call(group, {.count = 3001});
  weft_call started = 0;
  if (world.rank() == 0) {
    started = call.Start();
    std::this_thread::sleep_for(20ms);
    Expect(!group.Test(started), "a call finished that the other ranks had not made");
  }
  world.Barrier();
  if (world.rank() != 0) started = call.Start();
  SleepUntil([&] { return group.Test(started); }, "weft_test never said done");
  call.Verify();
}

// `members` are ranks of the world, in the order that the group must have.
void ExpectMembers(const Comm& world, const Comm& group, const std::vector<int>& members) {
  const int own = world.rank();
  std::vector<int> gathered(group.size());
  group.AllGather(&own, gathered.data(), 1);
  Expect(gathered == members && members[group.rank()] == own,
         "a sub-group has the wrong ranks, or order");
}

void Splits(const Comm& world) {
  const int own = world.rank();
  std::vector<int> of_row;
  std::vector<int> of_column;
  for (int rank = 0; rank < world.size(); ++rank) {
    if (rank / 2 == own / 2) of_row.push_back(rank);
    if (rank % 2 == own % 2) of_column.insert(of_column.begin(), rank);
  }
  const Comm row = world.Split(1000 * (own / 2));
  const Comm column = world.Split(own % 2, -own);
  ExpectMembers(world, row, of_row);
  ExpectMembers(world, column, of_column);

  // Groups that overlap are independent, so their ranks may start them in any order.
  Call along(row, {.count = 100'003, .seed = 1});
  Call down(column, {.count = 100'003, .seed = 2});
  const bool row_first = (own + own / 2) % 2 == 0;
  const weft_call started = (row_first ? along : down).Start();
  const weft_call second = (row_first ? down : along).Start();
  EachCollective(world);
  row.Wait(row_first ? started : second);
  column.Wait(row_first ? second : started);
  along.Verify();
  down.Verify();

  const Comm rest = column.Split(column.rank() == 0 ? -1 : 0);
  Expect((rest.get() == nullptr) == (column.rank() == 0), "only a negative color gives no group");
  if (rest.get() == nullptr) return;
  ExpectMembers(world, rest, {of_column.begin() + 1, of_column.end()});
  EachCollective(rest);
}

void Deadline(const Comm& world) {
  const int silent = world.size() - 1;
  const Comm group = world.Split(0, 0, {.deadline_ms = world.rank() == 1 ? 1000U : 60'000U});
  const auto start = Clock::now();
  world.Barrier();
  if (world.rank() != silent) {
    ExpectError(weft_barrier(group.get()), WEFT_ERR_DEADLINE,
                {"deadline of 1s", "rank " + to_string(silent)});
    const auto waited = Clock::now() - start;
    Expect(waited > 900ms && waited < 10s, "the call did not fail at the shortest deadline");
  }
  EachCollective(world);
}

// The last rank keeps the others waiting, and calls only once it is all over.
void Abort(const Comm& world) {
  const Comm group = world.Split(0);
  Call first(group, {.count = 100'003});
  Call second(group, {.count = 1});
  world.Barrier();
  if (world.rank() == 0) {
    const weft_call started = first.Start();
    std::future<void> aborter = std::async(std::launch::async, [&] {
      std::this_thread::sleep_for(100ms);
      group.Abort();
    });
    ExpectError(second.Run(), WEFT_ERR_ABORTED);
    aborter.get();
    ExpectError(weft_wait(group.get(), started), WEFT_ERR_ABORTED);
  } else if (world.rank() < world.size() - 1) {
    ExpectError(first.Run(), WEFT_ERR_RANK_LOST, {"rank 0"});
  }
  EachCollective(world);
  ExpectError(weft_barrier(group.get()), world.rank() == 0 ? WEFT_ERR_ABORTED : WEFT_ERR_RANK_LOST);
  world.Barrier();
}

void Threads(const Comm& world) {
  std::optional<Comm> group = world.Split(0, 0, {.deadline_ms = 20'000});
  weft_comm* const comm = group->get();
  const auto barrier_in_a_while = [comm] {
    std::this_thread::sleep_for(50ms);
    return weft_barrier(comm);
  };
  // The thread whose call is first must return while the other still waits.
  std::future<weft_result> second;
  if (world.rank() == 0) second = std::async(std::launch::async, barrier_in_a_while);
  if (world.rank() != 0) std::this_thread::sleep_for(300ms);
  const weft_call first = group->Start(weft_ibarrier);
  group->Wait(first);
  world.Barrier();
  ExpectError(world.rank() == 0 ? second.get() : weft_barrier(comm), WEFT_OK);

  if (world.rank() == 0) {
    const weft_call lonely = group->Start(weft_ibarrier);
    std::promise<void> running;
    second = std::async(std::launch::async, [&] {
      running.set_value();
      return weft_wait(comm, lonely);
    });
    running.get_future().wait();
    std::this_thread::sleep_for(300ms);
    group.reset();
    Expect(second.get() == WEFT_ERR_ABORTED, "a call outlived its communicator");
  }
  world.Barrier();
}

// The ranks from `first_odd` on make the odd call.
void ExpectMismatch(const Comm& world, const std::string& field, const Shape& usual,
                    const Shape& odd, int first_odd) {
  const Comm group = world.Split(0);
  const std::vector<std::string> phrases = {"disagree on the " + field, "rank 0 called",
                                            "rank " + to_string(first_odd) + " called"};
  ExpectError(Call(group, world.rank() < first_odd ? usual : odd).Run(), WEFT_ERR_MISMATCH,
              phrases);
  ExpectError(weft_barrier(group.get()), WEFT_ERR_MISMATCH, phrases);
  world.Barrier();
}

void Mismatches(const Comm& world) {
  constexpr size_t kCount = 10'000;
  const int last = world.size() - 1;
  const Shape usual{WEFT_ALLREDUCE, kCount};
  ExpectMismatch(world, "collective", usual, {WEFT_REDUCE, kCount}, last);
  ExpectMismatch(world, "collective", usual, {WEFT_ALLTOALL, kCount}, last);
  ExpectMismatch(world, "count", usual, {WEFT_ALLREDUCE, 0}, last);
  ExpectMismatch(world, "count", {WEFT_ALLTOALL, kCount}, {WEFT_ALLTOALL, kCount + 1}, last);
  ExpectMismatch(world, "type", usual, {WEFT_ALLREDUCE, kCount, WEFT_INT32}, last);
  ExpectMismatch(world, "operator", usual, {WEFT_ALLREDUCE, kCount, WEFT_FLOAT32, WEFT_MAX}, last);
  ExpectMismatch(world, "root", {WEFT_BROADCAST, kCount},
                 {.collective = WEFT_BROADCAST, .count = kCount, .root = last}, last);
  // On two equal leaves each agrees within itself, so only a spine can tell.
  ExpectMismatch(world, "count", usual, {WEFT_ALLREDUCE, kCount + 1}, world.size() / 2);
}

constexpr auto kNoType = static_cast<weft_datatype>(0x7f);
constexpr auto kNoOp = static_cast<weft_op>(0x7f);

void MakeInvalidCalls(const Comm& world) {
  weft_comm* comm = world.get();
  const int size = world.size();
  std::vector<float> memory(8 * size + 8);
  float* in = memory.data();
  float* out = in + 4 * size;
  constexpr weft_datatype kType = WEFT_FLOAT32;
  weft_call call = 0;
  weft_comm* other = nullptr;
  uint64_t value = 0;
  int done = 0;
  const weft_call finished = world.Start(weft_ibarrier);
  world.Wait(finished);
  const std::map<std::string, weft_result> results = {
      {"no communicator", weft_allreduce(nullptr, in, out, 4, kType, WEFT_SUM)},
      {"no communicator for a barrier", weft_barrier(nullptr)},
      {"no communicator to abort", weft_comm_abort(nullptr)},
      {"no input", weft_allreduce(comm, nullptr, out, 4, kType, WEFT_SUM)},
      {"no output", weft_allreduce(comm, in, nullptr, 4, kType, WEFT_SUM)},
      {"no output at the root", weft_reduce(comm, in, nullptr, 4, kType, WEFT_SUM, 0)},
      {"no input at the root", weft_broadcast(comm, nullptr, out, 4, kType, 0)},
      {"an unknown type", weft_allreduce(comm, in, out, 4, kNoType, WEFT_SUM)},
      {"an unknown type to copy", weft_allgather(comm, in, out, 4, kNoType)},
      {"an unknown operator", weft_reduce_scatter(comm, in, out, 4, kType, kNoOp)},
      {"a bitwise operator on floats", weft_allreduce(comm, in, out, 4, kType, WEFT_BXOR)},
      {"the same, started", weft_iallreduce(comm, in, out, 4, kType, WEFT_BXOR, &call)},
      {"a negative root", weft_reduce(comm, in, out, 4, kType, WEFT_SUM, -1)},
      {"a root past the last rank", weft_broadcast(comm, in, out, 4, kType, size)},
      {"a count of 2^48", weft_allreduce(comm, in, in, size_t{1} << 48, kType, WEFT_SUM)},
      {"a count whose bytes overflow", weft_allgather(comm, in, in, SIZE_MAX / 2 + 1, kType)},
      {"an overlap", weft_allreduce(comm, in, in + 1, 4, kType, WEFT_SUM)},
      {"an overlap at the root", weft_broadcast(comm, in, in + 1, 4, kType, 0)},
      {"another rank's block as output", weft_reduce_scatter(comm, in, in + 4, 4, kType, WEFT_SUM)},
      {"another rank's block as input", weft_allgather(comm, out + 4, out, 4, kType)},
      {"all-to-all in place", weft_alltoall(comm, in, in, 4, kType)},
      {"waiting for a call never started", weft_wait(comm, finished + 1000)},
      {"testing a call never started", weft_test(comm, finished + 1000, &done)},
      {"nowhere to say done", weft_test(comm, finished, nullptr)},
      {"no parent", weft_comm_split(nullptr, 0, 0, nullptr, &other)},
      {"nowhere to put a sub-group", weft_comm_split(comm, 0, 0, nullptr, nullptr)},
      {"a rank outside its group", weft_comm_init_with(&other, "other", 2, 2, nullptr)},
      {"an unknown statistic", weft_comm_stat(comm, static_cast<weft_stat>(15), &value)},
  };
  for (const auto& [what, result] : results)
    Expect(result == WEFT_ERR_INVALID_ARGUMENT, what + " gave " + to_string(result));
  Expect(weft_comm_branch(comm, -1) == -1 && weft_comm_branch(comm, size) == -1,
         "a rank that does not exist has a branch");
}

// Only rank 0 makes them, so anything that they sent would put it out of step.
void InvalidArguments(const Comm& world) {
  if (world.rank() == 0) {
    MakeInvalidCalls(world);
  } else {
    world.Barrier();
  }
  EachCollective(world);
}

void Capabilities(const Comm&) {
  for (const oracle::Type their_type : oracle::kTypes) {
    for (const oracle::Op their_op : oracle::kOps) {
      const auto type = weft_datatype(their_type);
      const auto op = weft_op(their_op);
      const bool exists = oracle::Supports(their_type, their_op);
      const std::string name = "type " + to_string(type) + " with operator " + to_string(op);
      Expect(weft_element_bytes(type, op) == (exists ? oracle::BytesOf(their_type, their_op) : 0),
             "the size of " + name);
      for (const weft_collective collective : kWithData)
        Expect(weft_supports(collective, type, op) == (exists || !Reduces(collective) ? 1 : 0),
               "the support of " + name);
    }
  }
  for (const weft_collective collective : kWithData) {
    Expect(weft_supports(collective, kNoType, WEFT_SUM) == 0, "an unknown type is supported");
    Expect(weft_supports(collective, WEFT_INT32, kNoOp) == (Reduces(collective) ? 0 : 1),
           "an unknown operator counts only in a reduction");
  }
  Expect(weft_supports(WEFT_BARRIER, kNoType, kNoOp) == 1, "a barrier needs a type");
  Expect(weft_supports(static_cast<weft_collective>(7), WEFT_INT32, WEFT_SUM) == 0,
         "an unknown collective is supported");
}

void Describe(const Comm& world) {
  uint64_t retransmissions = world.Stat(WEFT_STAT_RETRANSMISSIONS);
  world.AllReduce(&retransmissions, &retransmissions, 1);
  if (world.rank() != 0) return;
  std::cout << "algorithm: " << world.algorithm() << "\nreason: " << world.algorithm_reason()
            << "\nretransmissions: " << retransmissions << "\nbranches:";
  for (const int branch : BranchOfEachRank(world)) std::cout << " " << branch;
  std::cout << "\n";
}

}  // namespace

int main(int argc, char** argv) {
  std::string place = "joining";
  try {
    const std::map<std::string, void (*)(const Comm&)> scenarios = {{"counts", Counts},
                                                                    {"roots", Roots},
                                                                    {"reductions", Reductions},
                                                                    {"barriers", Barriers},
                                                                    {"many", ManyInFlight},
                                                                    {"chained", Chained},
                                                                    {"sleeping", Sleeping},
                                                                    {"polling", Polling},
                                                                    {"splits", Splits},
                                                                    {"deadline", Deadline},
                                                                    {"abort", Abort},
                                                                    {"threads", Threads},
                                                                    {"mismatches", Mismatches},
                                                                    {"invalid", InvalidArguments},
                                                                    {"capabilities", Capabilities},
                                                                    {"describe", Describe}};
    const Comm world = Comm::FromEnv();
    for (int i = 1; i < argc; ++i) {
      place = "rank " + to_string(world.rank()) + ", " + argv[i];
      scenarios.at(argv[i])(world);
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << place + ": " + error.what() + "\n";
    return 1;
  }
}
