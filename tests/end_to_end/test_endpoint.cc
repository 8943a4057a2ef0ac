// An endpoint on libweft's C interface, for the end-to-end tests. It plays the story that its
// arguments name, and exits with 1 and a complaint unless all goes as the header promises.
#include <sys/wait.h>
#include <unistd.h>
#include <weft/transport.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>
#include <thread>

#include "tests/support/exchange.h"

namespace {

weft_endpoint* endpoint = nullptr;
int rank = 0;

void Require(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "rank " << rank << ": " << what << std::endl;
  _exit(1);
}
void Check(weft_result result) { Require(result == WEFT_OK, weft_last_error()); }

weft_address Peer(int number) { return weft_endpoint_address(endpoint, number); }
void Post(const weft_request& request) { Check(weft_post(endpoint, &request)); }

weft_completion Await(weft_endpoint* on = endpoint) {
  weft_completion done{};
  size_t count = 0;
  Check(weft_poll(on, &done, 1, 60'000'000, &count));
  Require(count == 1, "nothing completed");
  return done;
}

weft_completion Do(const weft_request& request, weft_result expected = WEFT_OK) {
  Post(request);
  const weft_completion done = Await();
  Require(done.result == expected, done.error != nullptr ? done.error : "it did not fail");
  return done;
}

uint64_t Register(void* base, size_t length, uint32_t flags = WEFT_READABLE | WEFT_WRITABLE) {
  uint64_t key = 0;
  Check(weft_register(endpoint, base, length, flags, &key));
  return key;
}

// From rank 1 to rank 0.
uint64_t Share(uint64_t word) {
  Do({.verb = rank == 1 ? WEFT_SEND : WEFT_RECEIVE,
      .peer = Peer(1 - rank),
      .buffer = &word,
      .length = sizeof word});
  return word;
}

void Exchange(uint64_t seed, int steps) {
  oracle::Exchange::Io io{.rank = rank, .register_memory = Register, .post = Post};
  for (int peer = 0; peer < weft_endpoint_size(endpoint); ++peer) io.peers.push_back(Peer(peer));
  oracle::Exchange exchange(io, seed, steps);
  // A receive from anyone is always posted, and fails once the others have all left.
  while (!exchange.finished()) exchange.OnCompletion(Await());
  uint64_t resends = 0;
  Check(weft_endpoint_stat(endpoint, WEFT_STAT_RETRANSMISSIONS, &resends));
  weft_endpoint_close(endpoint);
  const std::string verdict = exchange.Verdict();
  Require(verdict.empty(), verdict);
  std::cout << (std::to_string(resends) + " " + std::to_string(exchange.datagrams_received()) +
                "\n");
}

void Refusals() {
  std::array<uint8_t, 48> memory{};
  const uint64_t key = Share(Register(&memory[16], 16, WEFT_WRITABLE | WEFT_IDEMPOTENT));
  std::vector<uint8_t> ones(100'000, 1);
  for (const weft_mode mode : {WEFT_RUD, WEFT_ROD, WEFT_RUDI}) {
    if (rank == 1) break;
    const auto attempt = [&](weft_verb verb, uint64_t with, uint64_t offset, size_t length,
                             weft_result result) {
      Do({.verb = verb,
          .mode = mode,
          .peer = Peer(1),
          .buffer = ones.data(),
          .length = length,
          .key = with,
          .offset = offset},
         result);
    };
    attempt(WEFT_WRITE, key ^ 1, 0, 1, WEFT_ERR_REFUSED);
    attempt(WEFT_WRITE, key, 0, ones.size(), WEFT_ERR_REFUSED);
    attempt(WEFT_WRITE, key, 16, 1, WEFT_ERR_REFUSED);
    attempt(WEFT_WRITE, key, ~uint64_t{0}, 2, WEFT_ERR_REFUSED);
    attempt(WEFT_READ, key, 0, 1, WEFT_ERR_REFUSED);
    attempt(WEFT_WRITE, key, 15, 1, WEFT_OK);
  }
  Do({.verb = rank == 0 ? WEFT_SEND : WEFT_RECEIVE, .peer = Peer(1 - rank)});
  std::array<uint8_t, 48> expected{};
  expected[31] = rank;
  Require(memory == expected, "a refused write landed");
}

// Rank 1 makes no call while rank 0 works on its memory.
void PassiveTarget() {
  constexpr uint64_t kAdditions = 500;
  std::atomic<uint64_t> counter = 0;
  const uint64_t key = Share(Register(&counter, sizeof counter));
  while (rank == 1 && counter < kAdditions) usleep(1000);
  for (uint64_t i = 0, one = 1, old = 0; rank == 0 && i < kAdditions; ++i) {
    Do({.verb = WEFT_FETCH_ATOMIC,
        .peer = Peer(1),
        .buffer = &one,
        .length = sizeof one,
        .key = key,
        .atomic = WEFT_ATOMIC_SUM,
        .type = WEFT_UINT64,
        .result = &old});
    Require(old == i, "an addition was lost or repeated");
  }
}

// Two threads wait in weft_poll while a third posts, here to the endpoint itself.
void Threads() {
  constexpr int kRequests = 1000;
  std::atomic<int> completed = 0;
  const auto poll = [&] {
    while (completed < kRequests) {
      weft_completion done{};
      size_t count = 0;
      Check(weft_poll(endpoint, &done, 1, 200'000, &count));
      completed += count == 1 && done.result == WEFT_OK ? 1 : 0;
    }
  };
  const std::array<std::jthread, 2> pollers = {std::jthread(poll), std::jthread(poll)};
  for (int i = 0; i < kRequests; ++i) {
    if (i % 100 == 0) usleep(5000);
    Post({.verb = WEFT_NO_OP, .peer = Peer(rank)});
  }
}

// Rank 1 meets its fate in the middle of a message. Rank 0 prints why its requests failed.
void Fate(const std::string& fate) {
  const uint64_t peer_process = Share(getpid());
  if (rank == 1) {
    if (fate == "switch") Do({.verb = WEFT_TAGGED_RECEIVE}, WEFT_ERR_FABRIC);
    usleep(300'000);  // So that rank 0's send is waiting, and has heard of any dead switch.
    if (fate == "killed" || fate == "stopped") raise(fate == "killed" ? SIGKILL : SIGSTOP);
    return;
  }
  std::vector<uint8_t> data(1 << 20);
  Post({.verb = WEFT_SEND, .peer = Peer(1), .buffer = data.data(), .length = data.size()});
  if (fate != "stopped") Post({.verb = WEFT_RECEIVE});
  std::cout << "posted" << std::endl;
  for (int i = fate == "stopped" ? 1 : 2; i > 0; --i) {
    const weft_completion done = Await();
    std::cout << done.result << " " << (done.error != nullptr ? done.error : "") << std::endl;
  }
  if (fate == "stopped") kill(static_cast<pid_t>(peer_process), SIGCONT);
}

// Two endpoints of one process, each of which attached alone.
void Alone() {
  weft_endpoint* second = nullptr;
  Check(weft_endpoint_open(&second, 0));
  Require(weft_endpoint_size(second) == 1 && weft_endpoint_address(second, 1) == WEFT_ANY_PEER,
          "not alone");
  uint64_t word = 42;
  Do({.verb = WEFT_SEND,
      .peer = weft_endpoint_address(second, 0),
      .buffer = &word,
      .length = sizeof word});
  uint64_t box = 0;
  const weft_request receive{.verb = WEFT_RECEIVE, .buffer = &box, .length = sizeof box};
  Check(weft_post(second, &receive));
  Require(Await(second).peer == Peer(rank) && box == word, "the message is wrong");

  int posted = 0;
  while (weft_post(second, &receive) == WEFT_OK) ++posted;
  Require(posted == 4096 && weft_post(second, &receive) == WEFT_ERR_BUSY,
          "the limit is not as documented");
  const weft_request outside{.verb = WEFT_NO_OP, .peer = uint64_t{0xc0000201} << 16 | 4793};
  Require(weft_post(second, &outside) == WEFT_ERR_INVALID_ARGUMENT, "it would send out of the lab");
  const pid_t child = fork();
  if (child == 0) _exit(weft_post(second, &receive));
  int status = 0;
  waitpid(child, &status, 0);
  Require(WEXITSTATUS(status) == WEFT_ERR_INVALID_ARGUMENT, "a forked child used the endpoint");
  weft_endpoint_close(second);
}

// Opens a counter to every job, and shows it once it is told to.
void Host() {
  uint64_t counter = 41;
  const uint64_t key =
      Register(&counter, sizeof counter, WEFT_READABLE | WEFT_WRITABLE | WEFT_ANY_JOB);
  std::cout << Peer(0) << " " << key << std::endl;
  std::cin.ignore();
  Check(weft_deregister(endpoint, key));
  std::cout << counter << std::endl;
}

void Visit(weft_address host, uint64_t key) {
  uint64_t one = 1;
  uint64_t before = 0;
  Post({.verb = WEFT_FETCH_ATOMIC,
        .flags = WEFT_OTHER_JOB,
        .peer = host,
        .buffer = &one,
        .length = sizeof one,
        .key = key,
        .atomic = WEFT_ATOMIC_SUM,
        .type = WEFT_UINT64,
        .result = &before});
  std::cout << (Await().result == WEFT_OK ? std::to_string(before) : "nothing") << std::endl;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  Check(weft_endpoint_open_from_env(&endpoint, 0));
  rank = weft_endpoint_rank(endpoint);
  if (words.at(0) == "exchange") Exchange(std::stoull(words.at(1)), std::stoi(words.at(2)));
  if (words[0] == "refusals") Refusals();
  if (words[0] == "passive") PassiveTarget();
  if (words[0] == "threads") Threads();
  if (words[0] == "fate") Fate(words.at(1));
  if (words[0] == "alone") Alone();
  if (words[0] == "host") Host();
  if (words[0] == "visit") Visit(std::stoull(words.at(1)), std::stoull(words.at(2)));
} catch (const std::exception& error) {
  Require(false, error.what());
}
