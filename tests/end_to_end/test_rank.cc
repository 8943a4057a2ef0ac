// A rank on libweft's C interface, for the end-to-end tests. It obeys one command for each argument
// or, with none, for each line of its input, and answers "ok", "wrong N" or "error CODE TEXT".
// With arguments it answers only to complain, and then exits with 1.
//
//   allreduce COUNT [TYPE OP IN_PLACE MISALIGNMENT]   checked against the oracle
//   spin COUNT      all-reduces until STOP_FILE exists, and says "spinning" after the first
//   matrix          the counts that matter, over all types, operators and placements
//   repeat N        small all-reduces and barriers in a row
//   survive COUNT [PID PERCENT]   an all-reduce in place, in which rank 0 kills that process when
//                   it has sent that much, and says "killed"
//   barrier | fork | destroy | abort | exit | memory | retransmissions | cpus | where
//   on RANK COMMAND
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

#include <array>
#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>
#include <utility>

#include "tests/support/oracle.h"

namespace {

using oracle::Op;
using oracle::Type;

constexpr std::array<Type, 4> kTypes = {Type::kFloat32, Type::kBfloat16, Type::kFloat16,
                                        Type::kInt32};
constexpr size_t kGuardBytes = 64;
constexpr uint8_t kGuard = 0xa5;

weft_comm* comm = nullptr;
uint64_t calls = 0;

std::string Answer(weft_result result) {
  return result == WEFT_OK ? "ok" : "error " + std::to_string(result) + " " + weft_last_error();
}

uint64_t Stat(weft_stat stat) {
  uint64_t value = 0;
  weft_comm_stat(comm, stat, &value);
  return value;
}

oracle::Tensors NextTensors(Type type, Op op) {
  std::vector<int> branches(weft_comm_size(comm));
  for (int rank = 0; rank < weft_comm_size(comm); ++rank)
    branches[rank] = weft_comm_branch(comm, rank);
  return {type, op, weft_comm_size(comm), ++calls, branches};
}

std::string AllReduce(size_t count, Type type, Op op, bool in_place, size_t misalignment) {
  const oracle::Tensors tensors = NextTensors(type, op);
  const size_t start = kGuardBytes + misalignment;
  const size_t bytes = count * oracle::BytesOf(type);
  std::vector<uint8_t> output(start + bytes + kGuardBytes, kGuard);
  std::vector<uint8_t> input(in_place ? 0 : output.size());
  uint8_t* out = &output[start];
  uint8_t* in = in_place ? out : &input[start];
  tensors.Fill(weft_comm_rank(comm), in, count);
  const std::vector<uint8_t> input_before = input;

  const weft_result result = weft_allreduce(comm, in, out, count, static_cast<weft_datatype>(type),
                                            static_cast<weft_op>(op));
  if (result != WEFT_OK) return Answer(result);
  const bool tidy = out[-1] == kGuard && out[bytes] == kGuard && input == input_before;
  const size_t wrong = tensors.CountWrong(out, count) + (tidy ? 0 : 1);
  return wrong == 0 ? "ok" : "wrong " + std::to_string(wrong) + " of " + std::to_string(count);
}

std::string Matrix() {
  size_t turn = 0;
  for (const Type type : kTypes) {
    const size_t packet = Stat(WEFT_STAT_CHUNK_BYTES) / oracle::BytesOf(type);
    const size_t window = packet * Stat(WEFT_STAT_WINDOW_CHUNKS);
    std::vector<size_t> counts = {0, 1, 2, 13, 251, packet - 1, packet, packet + 1};
    // The oracle costs each rank as much as all ranks' data, and 16-bit floats the most.
    if (weft_comm_size(comm) <= 3 || type == Type::kFloat32) {
      counts.insert(counts.end(), {7919, window - 1, window, window + 1, 2 * window + 17});
    }
    for (const size_t count : counts) {
      for (const Op op : {Op::kSum, ++turn % 2 == 0 ? Op::kMin : Op::kMax}) {
        const bool in_place = (turn + weft_comm_rank(comm) + (op == Op::kSum ? 1 : 0)) % 2 == 0;
        std::string answer = AllReduce(count, type, op, in_place, (turn + calls) % 5);
        if (answer != "ok") return answer;
      }
    }
  }
  return "ok";
}

std::string Repeat(size_t times) {
  std::string answer = "ok";
  for (size_t i = 0; i < times && answer == "ok"; ++i) {
    answer = i % 7 == 0 ? Answer(weft_barrier(comm))
                        : AllReduce(i % 5, kTypes[i % kTypes.size()], Op::kSum, i % 2 == 0, 0);
  }
  return answer;
}

std::string Spin(size_t count) {
  std::vector<int32_t> values(count);
  for (bool first = true;; first = false) {
    // Rank 0's numbers, which show any chunk that is lost or counted twice.
    for (size_t i = 0; i < count; ++i)
      values[i] = weft_comm_rank(comm) == 0 ? static_cast<int32_t>(i) : 1;
    values[0] = access(std::getenv("STOP_FILE"), F_OK) == 0 ? 1 : 0;
    const weft_result result =
        weft_allreduce(comm, values.data(), values.data(), count, WEFT_INT32, WEFT_SUM);
    if (result != WEFT_OK) return Answer(result);
    for (size_t i = 1; i < count; ++i) {
      if (values[i] != static_cast<int32_t>(i) + weft_comm_size(comm) - 1) return "wrong";
    }
    if (first) std::cout << "spinning" << std::endl;
    if (values[0] > 0) return "ok";
  }
}

// The tensor repeats with a prime period, since the oracle is slow.
std::string Survive(size_t count, pid_t victim, size_t percent) {
  constexpr size_t kPeriod = 4099;
  const oracle::Tensors tensors = NextTensors(Type::kFloat32, Op::kSum);
  static std::vector<uint32_t> values;
  values.resize(count);
  auto* bytes = reinterpret_cast<uint8_t*>(values.data());
  tensors.Fill(weft_comm_rank(comm), bytes, kPeriod);
  for (size_t i = kPeriod; i < count; i += kPeriod)
    std::copy_n(values.data(), std::min(kPeriod, count - i), &values[i]);

  const uint64_t strike_at = Stat(WEFT_STAT_BYTES_SENT) + 4 * count * percent / 100;
  weft_call call = 0;
  weft_result result = weft_iallreduce(comm, bytes, bytes, count, WEFT_FLOAT32, WEFT_SUM, &call);
  if (victim != 0 && weft_comm_rank(comm) == 0) {
    int done = 0;
    while (result == WEFT_OK && done == 0 && Stat(WEFT_STAT_BYTES_SENT) < strike_at) {
      result = weft_test(comm, call, &done);
      sched_yield();
    }
    std::cout << (done == 0 && kill(victim, SIGKILL) == 0 ? "killed" : "missed") << std::endl;
  }
  if (result == WEFT_OK) result = weft_wait(comm, call);
  if (result != WEFT_OK) return Answer(result);
  const bool repeats = std::memcmp(bytes, &values[kPeriod], 4 * (count - kPeriod)) == 0;
  return repeats && tensors.CountWrong(bytes, kPeriod) == 0 ? "ok" : "wrong";
}

// One child misuses the communicator and exits; another just outlives its parent for a while.
std::string Fork() {
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = weft_barrier(comm) == WEFT_ERR_INVALID_ARGUMENT;
    weft_comm_destroy(comm);
    std::exit(refused ? 0 : 1);
  }
  int status = 0;
  if (wait(&status) != child || status != 0 || wait(&status) != -1) return "wrong children";
  if (fork() == 0) {
    close(STDOUT_FILENO);
    _exit(static_cast<int>(sleep(4)));
  }
  return "ok";
}

std::string StatusField(const std::string& name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name) {
  }
  status >> word;
  return word;
}

std::string Obey(std::istream& words) {
  std::string verb;
  size_t number = 0;
  words >> verb >> number;
  if (verb == "on") return static_cast<int>(number) == weft_comm_rank(comm) ? Obey(words) : "ok";
  if (verb == "allreduce") {
    int type = WEFT_FLOAT32;
    int op = WEFT_SUM;
    bool in_place = false;
    size_t misalignment = 0;
    words >> type >> op >> in_place >> misalignment;
    return AllReduce(number, static_cast<Type>(type), static_cast<Op>(op), in_place, misalignment);
  }
  if (verb == "survive") {
    pid_t victim = 0;
    size_t percent = 0;
    words >> victim >> percent;
    return Survive(number, victim, percent);
  }
  if (verb == "where") {
    return weft_comm_algorithm(comm) + (" " + std::to_string(Stat(WEFT_STAT_STRIPES))) + " " +
           weft_comm_algorithm_reason(comm);
  }
  if (verb == "matrix") return Matrix();
  if (verb == "repeat") return Repeat(number);
  if (verb == "spin") return Spin(number);
  if (verb == "barrier") return Answer(weft_barrier(comm));
  if (verb == "fork") return Fork();
  if (verb == "memory") return StatusField("VmRSS:");
  if (verb == "cpus") return StatusField("Cpus_allowed_list:");
  if (verb == "retransmissions") return Stat(WEFT_STAT_RETRANSMISSIONS) > 0 ? "ok" : "wrong none";
  if (verb == "abort") std::abort();
  if (verb == "exit") std::exit(0);
  if (verb != "destroy") return "error unknown command " + verb;
  weft_comm_destroy(std::exchange(comm, nullptr));
  return "ok";
}

}  // namespace

int main(int argc, char** argv) {
  std::string answer = Answer(weft_comm_init_from_env(&comm));
  if (argc == 1) {
    std::cout << answer << std::endl;
    for (std::string line; std::getline(std::cin, line);) {
      std::istringstream words(line);
      std::cout << Obey(words) << std::endl;
    }
    return 0;
  }
  for (int i = 1; i < argc && answer == "ok"; ++i) {
    std::istringstream words(argv[i]);
    answer = Obey(words);
  }
  if (answer == "ok") return 0;
  std::cerr << answer + "\n";
  return 1;
}
