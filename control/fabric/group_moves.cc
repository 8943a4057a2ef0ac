// Where a group is reduced, and how it gets there.
#include <absl/strings/str_cat.h>

#include "control/fabric/group.h"
#include "dataplane/base/status.h"
#include "proto/error.h"

namespace weft {
namespace {

// After it, the members are told whom their move is waiting for.
constexpr Duration kTimeToHalt = std::chrono::milliseconds(500);

}  // namespace

void Group::Form(Time now) {
  if (record_.endpoints()) return Install(now);
  const control::SwitchUp::Hello& hello = home_->lab.hello();
  const std::vector ports(plan().peers().begin(), plan().peers().end());
  const absl::StatusOr<Sizing> sizing = SizeGroup(hello.port(), ports, hello.profile());
  if (!sizing.ok()) return Fail(now, sizing.status());
  plan().set_chunk_bytes(sizing->chunk_bytes);
  const Placer& placer = home_->placer;
  const Tree tree = placer.TreeFor(plan());
  plan().mutable_branches()->Add(tree.branches.begin(), tree.branches.end());
  const auto shrink_until = [&](const auto& fits) {
    for (plan().set_window(sizing->window); !fits(placer.Measure(tree, plan()));
         plan().set_window(plan().window() - 1)) {
      if (plan().window() == 1) return false;
    }
    return true;
  };
  // A smaller window in a switch beats a whole one on the hosts. There it takes one with which it
  // can come back.
  const bool sized =
      record_.algorithm() != control::HOST &&
      (shrink_until(
           [&](const Placement& wanted) { return placer.CheckRoom(wanted, pod_, {}).ok(); }) ||
       record_.algorithm() == control::SWITCH ||
       shrink_until([&](const Placement& wanted) { return placer.CouldFit(wanted, pod_); }));
  if (!sized) plan().set_window(sizing->window);
  Place(now);
}

absl::StatusOr<Placement> Group::Choose() const {
  const Placer& placer = home_->placer;
  if (record_.algorithm() == control::HOST) return absl::CancelledError("the hosts were asked for");
  if (!Works(Placement::kMain)) {
    return absl::UnavailableError(placer.NameOf(Placement::kMain) +
                                  (home_->lab.main().connected() ? " stopped answering" : " died"));
  }
  const Placement wanted = placer.Measure(placer.TreeFor(record_.plan()), record_.plan());
  if (wanted.tree.roots.empty())
    return absl::UnavailableError("no switch that is up joins the ranks' leaves");
  WEFT_RETURN_IF_ERROR(placer.CheckRoom(wanted, pod_, placement_));
  return wanted;
}

// A silent switch that the group cannot do without is waited for.
bool Group::Works(NodeId process) const {
  const bool needed = process == Placement::kMain &&
                      (record_.endpoints() || record_.algorithm() == control::SWITCH ||
                       !home_->lab.IsDirectFor(pod_));
  return needed ? home_->lab.main().connected() : home_->placer.Works(process);
}

bool Group::RanksAreConnected() const {
  if (home_->lab.IsDirectFor(pod_)) return true;
  return home_->lab.main().connected() && (!home_->placer.has_spines_apart() ||
                                           !home_->placer.TreeFor(record_.plan()).roots.empty());
}

bool Group::IsBroken() const {
  const auto works = [&](NodeId process) { return Works(process); };
  return !std::ranges::all_of(placement_.rooms, works,
                              [](const auto& room) { return room.first; }) ||
         !std::ranges::all_of(installing_, works) || !RanksAreConnected();
}

bool Group::CouldDoBetter() const {
  if (first_departure_ || !(on_hosts() || home_->placer.has_spines_apart())) return false;
  const absl::StatusOr<Placement> wanted = Choose();
  return wanted.ok() && wanted->tree.roots != placement_.tree.roots;
}

void Group::Review(Time now, const absl::Status& loss) {
  if (state_ >= State::kFailing) return;
  const bool lab_is_up = home_->lab.main().connected();
  if (!lab_is_up && (record_.endpoints() || (forming() && !home_->lab.IsDirectFor(pod_)))) {
    cause_ = loss;
    return Conclude(now);
  }
  if (record_.endpoints() || forming()) return;
  if (!lab_is_up) plan().set_attach_again(true);
  if (!loss.ok() && (state_ != State::kRunning || IsBroken())) why_ = loss;
  if (state_ == State::kStranded ||
      (state_ == State::kInstalling && (IsBroken() || CouldDoBetter())))
    return Place(now);
  if (state_ == State::kHalting && !loss.ok()) TellToHalt(why_);
  if (state_ != State::kRunning) return;
  if (IsBroken()) return Move(now, why_);
  if (CouldDoBetter()) Move(now, absl::DeadlineExceededError("a better place became free"));
}

void Group::Reintroduce() {
  if (state_ != State::kRunning || record_.endpoints()) return;
  *home_->lab.main().Tell().mutable_install() = record_;
}

void Group::OnStuck(Time now, uint32_t rank, uint32_t cid) {
  if (state_ != State::kRunning || record_.endpoints() || cid != plan().cid()) return;
  Move(now, absl::UnavailableError(absl::StrCat("a connection of rank ", rank, " failed")));
}

void Group::Move(Time now, absl::Status why) {
  why_ = std::move(why);
  if (present_ != joined_) {
    // What it has contributed cannot be sent again.
    return Fail(now, absl::AbortedError(absl::StrCat(first_departure_->error().message(), "; then ",
                                                     why_.message())));
  }
  state_ = State::kHalting;
  timer_ = now + kTimeToHalt;
  round_ = cids_.Next();
  halted_.reset();
  first_missing_ = kLastChunk;
  TellToHalt(why_);
}

void Group::TellToHalt(const absl::Status& cause) {
  control::MemberDown message;
  message.mutable_halt()->set_round(round_);
  *message.mutable_halt()->mutable_cause() = ToError(cause);
  Tell(present_, message);
}

void Group::OnHalted(Time now, uint32_t rank, const control::MemberUp::Halted& halted) {
  if (record_.endpoints()) return;
  if (state_ == State::kRunning)
    return Move(now, absl::UnavailableError("the controller restarted during a move"));
  if (state_ != State::kHalting || halted.round() != round_) return;
  halted_[rank] = true;
  first_missing_ = std::clamp<int64_t>(halted.first_missing(), 0, first_missing_);
  if (halted_ == present_) Place(now);
}

void Group::Place(Time now) {
  Vacate();
  if (state_ != State::kForming) {
    cids_.Return(plan().cid());
    plan().set_cid(cids_.Next());
    cids_.Take(plan().cid());
  }
  plan().set_first_chunk(first_missing_);
  Placer& placer = home_->placer;
  const absl::StatusOr<Placement> chosen = Choose();
  if (chosen.ok()) {
    placer.Take(placement_ = *chosen, pod_);
    placer.LeaseSites(placement_.tree, plan());
    plan().set_switches(placer.NamesIn(placement_.tree));
    plan().set_reason(absl::StrCat("it has room in ", plan().switches(),
                                   why_.ok() ? "" : "; it moved when ", why_.message()));
  } else if (record_.algorithm() != control::SWITCH && RanksAreConnected()) {
    const int stripes = std::min<int>(plan().peers_size(), static_cast<int>(plan().window()));
    plan().mutable_roots()->Add(plan().peers().begin(), plan().peers().begin() + stripes);
    plan().set_switches(home_->lab.IsDirectFor(pod_) ? "" : placer.NameOf(Placement::kMain));
    plan().set_reason(std::string(chosen.status().message()));
  } else {
    return Strand(now,
                  absl::IsResourceExhausted(chosen.status()) || why_.ok() ? chosen.status() : why_);
  }
  Install(now);
}

// Its members stay halted. Their calls fail at the deadline, unless a way opens first.
void Group::Strand(Time now, const absl::Status& cause) {
  if (!formed_)
    return Fail(now, absl::IsCancelled(cause) ? absl::UnavailableError("no switch joins the ranks")
                                              : cause);
  timer_ = kNever;
  const bool news = std::exchange(state_, State::kStranded) != State::kStranded;
  if (news) *home_->lab.main().Tell().mutable_install() = record_;
  if (!news && plan().reason() == cause.message()) return;
  plan().set_reason(std::string(cause.message()));
  TellToHalt(cause);
}

void Group::Install(Time now) {
  state_ = State::kInstalling;
  timer_ = formed_ ? kNever : now + deadline();
  recorded_ = true;
  *home_->lab.main().Tell().mutable_install() = record_;
  if (Works(Placement::kMain)) installing_.insert(Placement::kMain);
  for (const auto& [node, room] : placement_.rooms) {
    if (node == Placement::kMain) continue;
    SwitchProcess& spine = home_->placer.ProcessOf(node);
    *spine.Tell().mutable_install() = record_;
    installing_.insert(node);
    ++spine.groups_by_sdi[record_.sdi()];
    if (pod_.keys) pod_.keys->Add(now, kFirstSpine + node);
  }
  if (installing_.empty()) Start();
}

void Group::OnInstalled(Time now, NodeId process, const control::SwitchUp::Done& done) {
  if (state_ != State::kInstalling || done.cid() != plan().cid()) return;
  if (const absl::Status status = ToStatus(done.error()); !status.ok()) return Fail(now, status);
  installing_.erase(process);
  if (installing_.empty()) Start();
}

void Group::Start() {
  state_ = State::kRunning;
  timer_ = kNever;
  moves_ += std::exchange(formed_, true) ? 1 : 0;
  control::MemberDown message;
  *message.mutable_formed() = record_.plan();
  Tell(present_, message);
  plan().set_attach_again(false);
}

// The main process keeps its aggregators until it is told of the next, or of the group's end.
void Group::Vacate() {
  for (const auto& [node, room] : placement_.rooms) {
    if (node == Placement::kMain) continue;
    SwitchProcess& spine = home_->placer.ProcessOf(node);
    spine.Tell().set_remove_group(record_.id());
    if (--spine.groups_by_sdi[record_.sdi()] > 0) continue;
    spine.groups_by_sdi.erase(record_.sdi());
    if (pod_.keys) pod_.keys->Remove(kFirstSpine + node);
  }
  home_->placer.Release(std::exchange(placement_, {}), pod_);
  home_->placer.ReturnSites(plan());
  installing_.clear();
}

void Group::Adopt(Time now) {
  for (size_t rank = 0; rank < size(); ++rank) joined_[rank] = present_[rank] = ready_[rank] = true;
  state_ = State::kRunning;
  formed_ = recorded_ = true;
  plan().set_attach_again(false);
  bool whole = record_.endpoints() || !plan().roots().empty();
  if (!plan().roots().empty() && AddressOf(plan().roots(0)) != AddressOf(plan().peers(0))) {
    placement_ = home_->placer.Measure(home_->placer.TreeIn(plan()), plan());
    // Switches that are apart drop their groups when they meet a new controller.
    whole = std::erase_if(placement_.rooms,
                          [](const auto& room) { return room.first != Placement::kMain; }) == 0;
    home_->placer.Take(placement_, pod_);
    home_->placer.HoldSites(plan());
  }
  // The others may not have heard before the restart.
  for (const auto& departure : std::exchange(*record_.mutable_departures(), {}))
    OnDeparture(now, departure);
  if (!whole && state_ == State::kRunning)
    Move(now, absl::UnavailableError("the controller restarted"));
}

}  // namespace weft
