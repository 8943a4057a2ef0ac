#include "tools/bench/team.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "dataplane/base/idle.h"

namespace weft::bench {
namespace {

constexpr Duration kTimeToStart = std::chrono::minutes(2);
constexpr Duration kTimeToEnd = std::chrono::seconds(3);

}  // namespace

absl::StatusOr<Team> Team::Start(const std::string& name, int ranks,
                                 const std::filesystem::path& directory, const Launcher& launch) {
  const std::string path = directory / name;
  WEFT_ASSIGN_OR_RETURN(const MessageSocket listener, MessageSocket::Listen(path));
  WEFT_ASSIGN_OR_RETURN(std::vector<Process> processes, launch(path));
  Team team(name, std::move(processes));
  team.failed_ = true;
  WEFT_RETURN_IF_ERROR(team.Gather(listener, ranks));
  WEFT_RETURN_IF_ERROR(team.Collect(Tag::kHello, Clock::now() + kTimeToStart));
  std::sort(team.ranks_.begin(), team.ranks_.end(),
            [](const Rank& a, const Rank& b) { return a.number < b.number; });
  return team;
}

absl::StatusOr<Team> Team::StartEach(const std::string& name, const std::string& program, int ranks,
                                     const std::filesystem::path& directory,
                                     const RankLauncher& launch) {
  WEFT_ASSIGN_OR_RETURN(const std::filesystem::path path, FindProgram(program));
  return Start(name, ranks, directory,
               [&](const std::string& socket) -> absl::StatusOr<std::vector<Process>> {
                 std::vector<Process> processes;
                 for (int rank = 0; rank < ranks; ++rank) {
                   WEFT_ASSIGN_OR_RETURN(Process process, launch({path, socket}, rank));
                   processes.push_back(std::move(process));
                 }
                 return processes;
               });
}

Team::~Team() {
  if (failed_) return;  // Their keeper ends them, before they can report each other's going.
  ranks_.clear();
  const Time give_up = Clock::now() + kTimeToEnd;
  for (const Process& process : processes_) process.AwaitEnd(give_up);
}

absl::Status Team::Gather(const MessageSocket& listener, size_t ranks) {
  std::vector<pollfd> watched = {{listener.fd(), POLLIN}};
  for (const Process& process : processes_) watched.push_back({process.fd(), POLLIN});
  for (const Time give_up = Clock::now() + kTimeToStart; ranks_.size() < ranks;) {
    if (Clock::now() >= give_up)
      return absl::DeadlineExceededError(name_ + "'s ranks did not start");
    SleepUntil(give_up, watched);
    if (watched[0].revents != 0) {
      WEFT_ASSIGN_OR_RETURN(MessageSocket socket, listener.Accept());
      ranks_.push_back({std::move(socket)});
      continue;
    }
    for (size_t i = 0; i < processes_.size(); ++i) {
      if (watched[i + 1].revents == 0) continue;
      // It may have said why.
      if (absl::Status said = Collect(Tag::kHello, Clock::now()); absl::IsInternal(said))
        return said;
      return absl::AbortedError(
          absl::StrCat("a process of ", name_, " ", processes_[i].Wait().how));
    }
  }
  return absl::OkStatus();
}

absl::Status Team::Ask(const std::string& trial, Time deadline) {
  // A rank that has gone is named when it is read from.
  for (const Rank& rank : ranks_) rank.socket.Send(trial).IgnoreError();
  return Collect(Tag::kTotals, deadline);
}

absl::Status Team::Collect(Tag last, Time deadline) {
  failed_ = true;
  std::vector<pollfd> watched;
  for (const Rank& rank : ranks_) watched.push_back({rank.socket.fd(), POLLIN});
  for (size_t left = ranks_.size(); left > 0;) {
    SleepUntil(deadline, watched);
    for (size_t i = 0; i < ranks_.size(); ++i) {
      if (watched[i].revents == 0) continue;
      WEFT_ASSIGN_OR_RETURN(const Tag tag, Hear(ranks_[i]));
      if (tag != last) continue;
      watched[i] = {.fd = -1};
      --left;
    }
    if (left > 0 && Clock::now() >= deadline) {
      return absl::DeadlineExceededError(name_ + " did not finish within the timeout");
    }
  }
  failed_ = false;
  return absl::OkStatus();
}

absl::StatusOr<Tag> Team::Hear(Rank& rank) {
  const absl::StatusOr<MessageSocket::Message> message = rank.socket.Receive();
  if (!message.ok()) {
    const std::string who = rank.number < 0 ? "a rank" : absl::StrCat("rank ", rank.number);
    return absl::AbortedError(absl::StrCat(who, " of ", name_, " died"));
  }
  const auto tag = static_cast<Tag>(message->text[0]);
  const std::string body = message->text.substr(1);
  std::vector<float>& micros = rank.result.micros;
  switch (tag) {
    case Tag::kHello:
      rank.number = std::stoi(body);
      algorithm_ = body.substr(body.find(' ') + 1);
      break;
    case Tag::kTimes:
      micros.resize(micros.size() + body.size() / sizeof(float));
      body.copy(reinterpret_cast<char*>(micros.data() + micros.size()) - body.size(), body.size());
      break;
    case Tag::kTotals:
      rank.result.totals = body;
      break;
    case Tag::kError:
      return absl::InternalError(name_ == "weft" ? body : absl::StrCat(name_, ": ", body));
  }
  return tag;
}

}  // namespace weft::bench
