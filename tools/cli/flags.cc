#include "tools/cli/flags.h"

#include "control/fabric/quantities.h"
#include "dataplane/endpoint/settings.h"
#include "proto/chunk.h"
#include "proto/sizes.h"
#include "tools/cli/values.h"

namespace weft {
namespace {

absl::StatusOr<LinkKind> ParseLink(const std::string& text) {
  for (size_t kind = 0; kind < kLinkNames.size(); ++kind) {
    if (CLI::detail::to_lower(text) == kLinkNames[kind]) return static_cast<LinkKind>(kind);
  }
  return absl::InvalidArgumentError("there is no link \"" + text + "\"; choose shm, udp or veth");
}

}  // namespace

CLI::Option* AddMtu(CLI::App& app, size_t& mtu) {
  return AddNumber(app, "--mtu", mtu, FrameBytes(kPayloadSizes[0]) - kEthernetBytes, 9000,
                   "The largest IP packet");
}

std::optional<std::string> ControllerFromEnvironment() {
  const char* controller = std::getenv("WEFT_CONTROLLER");
  return controller != nullptr && *controller != '\0' ? std::optional(controller) : std::nullopt;
}

void AddLabFlags(CLI::App& app, LabOptions& lab) {
  lab.controller = ControllerFromEnvironment();
  AddNumber(app, "--ranks", lab.ranks, 1, kMaxFanIn, "How many ranks, each a process");
  AddParsed(app, "--deadline", lab.deadline, ParseDeadline, "",
            "How long to wait for a silent rank, such as 30s; 10m unless set");
  app.add_flag("--busy-poll", lab.busy_poll, "Never yield or sleep; give each process a core");
  const CLI::Validator own_lab(
      [&lab](const std::string&) {
        return lab.controller ? "it shapes a new lab, but WEFT_CONTROLLER names a running one" : "";
      },
      "");
  for (CLI::Option* flag :
       {AddParsed(app, "--link", lab.link, ParseLink, "shm", "shm, udp or veth"),
        AddParsed(app, "--loss", lab.loss, ParseShare, "0%", "Frames lost on each link, each way"),
        AddMtu(app, lab.mtu),
        AddNumber(app, "--seed", lab.seed, 0, INT64_MAX, "Seeds the loss; 0 is a random seed"),
        AddNumber(app, "--start-psn", lab.start_psn, 0, UINT32_MAX,
                  "Every connection's first PSN, to test wrap-around")}) {
    flag->check(own_lab)->group("The throw-away lab");
  }
}

}  // namespace weft
