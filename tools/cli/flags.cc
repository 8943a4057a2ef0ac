#include "tools/cli/flags.h"

#include "control/fabric/lab_file.h"
#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/settings.h"
#include "proto/chunk.h"

namespace weft {
namespace {

constexpr const char* kLabFileFlag = "--lab";
constexpr const char* kHasFabric = "it shapes a new lab, but WEFT_CONTROLLER names a running one";

absl::StatusOr<LinkKind> ParseLink(const std::string& text) {
  return ParseEnum<LinkKind>(text, "link", kLinkNames);
}

absl::StatusOr<std::string> ParseAlgo(const std::string& text) {
  WEFT_RETURN_IF_ERROR(
      ParseChoice(text, "algorithm", std::array{"auto", "switch", "host"}).status());
  return Plain(text);
}

void TakeLabFile(const CLI::App& app, const std::string& text, LabOptions& lab) {
  int threads = 0;
  if (app.get_option_no_throw(kThreadsFlag) != nullptr && absl::SimpleAtoi(text, &threads)) {
    if (threads == 1) return;
    throw CLI::ValidationError("-t", "a rank has one thread; write -t 1, or -t with a lab file");
  }
  if (lab.controller) throw CLI::ValidationError("-t", kHasFabric);
  absl::StatusOr<Topology> file = ReadLab(text);
  if (!file.ok()) throw CLI::ValidationError(std::string(file.status().message()));
  lab.ranks = std::min<int>(static_cast<int>(file->hosts), kMaxFanIn);
  lab.mtu = file->mtu.value_or(kLargestMtu);
  lab.file = *std::move(file);
}

// CLI11 stores flags in the order that they were added, so later ones override the file.
CLI::Option* AddLabFile(CLI::App& app, LabOptions& lab) {
  const auto store = [&app, &lab](const CLI::results_t& texts) {
    for (const std::string& text : texts) TakeLabFile(app, text, lab);
    return true;
  };
  return app.add_option(std::string("-t,") + kLabFileFlag, store, "A lab file; flags override it")
      ->type_name("FILE")
      ->take_all();
}

CLI::Option* Noting(bool& given, CLI::Option* flag) {
  return flag->each([&given](const std::string&) { given = true; });
}

}  // namespace

CLI::Option* AddMtu(CLI::App& app, size_t& mtu) {
  return AddNumber(app, "--mtu", mtu, kSmallestMtu, kLargestMtu, "The largest IP packet");
}

std::optional<std::string> ControllerFromEnvironment() {
  const char* controller = std::getenv("WEFT_CONTROLLER");
  return controller != nullptr && *controller != '\0' ? std::optional(controller) : std::nullopt;
}

absl::StatusOr<std::string> RequiredController() {
  if (const std::optional<std::string> controller = ControllerFromEnvironment()) return *controller;
  return absl::InvalidArgumentError("WEFT_CONTROLLER is not set; see `weft lab up --help`");
}

std::vector<CLI::Option*> AddTopologyFlags(CLI::App& app, LabOptions& lab) {
  return {
      AddLabFile(app, lab),
      AddParsed(app, "--rate", lab.rate, ParseRate, "", "Bits per second of each link, such as 1G"),
      AddParsed(app, "--delay", lab.delay, ParseDelay, "", "Of each link, each way, such as 1us"),
      Noting(lab.loss_given, AddParsed(app, "--loss", lab.loss, ParseShare, "0%",
                                       "Frames lost on each link, each way")),
      AddParsed(app, "--paths", lab.paths, ParsePaths, "",
                "ecmp, oblivious, bitmap, reps or mixed"),
      AddParsed(app, "--congestion", lab.congestion, ParseCongestion, "", "nscc, rccc or both"),
      Noting(lab.mtu_given, AddMtu(app, lab.mtu))};
}

std::vector<CLI::Option*> AddDaemonFlags(CLI::App& app, LabOptions& lab) {
  return {AddParsed(app, "--link", lab.link, ParseLink, "shm", "shm, udp or veth"),
          app.add_flag("--encrypt", lab.encrypt, "Encrypt the lab's own pod"),
          app.add_flag("--spine-processes", lab.spine_processes,
                       "Give each switch that has no hosts a process, which can die by itself"),
          AddNumber(app, "--seed", lab.seed, 0, INT64_MAX, "Seeds the loss; 0 is a random seed"),
          AddNumber(app, "--start-psn", lab.start_psn, 0, UINT32_MAX,
                    "Every connection's first PSN, to test wrap-around")};
}

void AddBusyPoll(CLI::App& app, LabOptions& lab) {
  app.add_flag("--busy-poll", lab.busy_poll, "Never yield or sleep; give each process a core");
}

void AddLabFlags(CLI::App& app, LabOptions& lab) {
  lab.controller = ControllerFromEnvironment();
  const CLI::Validator own_lab(
      [&lab](const std::string&) { return lab.controller ? kHasFabric : ""; }, "");
  for (const auto& flags : {AddTopologyFlags(app, lab), AddDaemonFlags(app, lab)}) {
    for (CLI::Option* flag : flags) {
      flag->group("The throw-away lab");
      if (!flag->check_name(kLabFileFlag)) flag->check(own_lab);  // TakeLabFile has its own check.
    }
  }
  AddNumber(app, "--ranks", lab.ranks, 1, kMaxFanIn,
            "How many ranks, each a process; with -t, one for each host");
  AddParsed(app, "--deadline", lab.deadline, ParseDeadline, "",
            "How long to wait for a silent rank, such as 30s; 10m unless set");
  AddParsed(app, "--algo", lab.algo, ParseAlgo, "",
            "Where collectives are reduced: auto, switch or host; auto unless set");
  AddBusyPoll(app, lab);
}

}  // namespace weft
