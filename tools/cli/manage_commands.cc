#include "control/fabric/quantities.h"
#include "dataplane/base/status.h"
#include "tools/cli/commands.h"
#include "tools/manage/certificates.h"
#include "tools/manage/why.h"

namespace weft {
namespace {

absl::StatusOr<Duration> ParseInterval(const std::string& text) {
  WEFT_ASSIGN_OR_RETURN(const Duration interval, ParseTime(text));
  if (interval >= std::chrono::milliseconds(100)) return interval;
  return absl::InvalidArgumentError("under 100ms, a group that runs could seem stalled");
}

class WhyCommand {
 public:
  explicit WhyCommand(CLI::App& app) {
    app.add_option("--pod", options_.pod, "Only this pod's groups")->type_name("NAME");
    AddParsed(app, "--interval", options_.interval, ParseInterval, "",
              "How long to watch; 500ms unless the links' delay needs more")
        ->type_name("TIME");
    app.add_flag("--json", options_.json, "Print JSON alone");
  }

  int operator()() const {
    const absl::StatusOr<std::string> controller = RequiredController();
    return ExitStatus("weft",
                      controller.ok() ? PrintWhy(*controller, options_) : controller.status());
  }

 private:
  WhyOptions options_;
};

class CertsCreateCommand {
 public:
  explicit CertsCreateCommand(CLI::App& app) {
    app.add_option("directory", options_.directory, "Where to put them")->required();
    app.add_option("--name", options_.names,
                   "How clients reach the controller, besides localhost and 127.0.0.1; repeatable")
        ->type_name("HOST_OR_IP")
        ->allow_extra_args(false)
        ->take_all();
    AddNumber(app, "--days", options_.days, 1, 36500, "How long they are valid");
  }

  int operator()() const { return ExitStatus("weft", Run()); }

 private:
  absl::Status Run() const {
    WEFT_RETURN_IF_ERROR(CreateCertificates(options_));
    std::cout
        << "Made certificates for " << options_.days << " days in " << options_.directory.string()
        << ":\n"
        << "  controller/                  for weft-controller --certs\n"
           "  operator/, switch/, member/  for WEFT_CERTS, each with that role's rights\n"
           "  ca/                          the key that signed them, which no program needs\n";
    return absl::OkStatus();
  }

  CertificateOptions options_;
};

}  // namespace

void AddManageCommands(CLI::App& app, Chosen& chosen) {
  AddCommand<WhyCommand>(app, "why", "Say what holds up each group of WEFT_CONTROLLER", chosen);
  CLI::App& certs = *app.add_subcommand("certs", "Certificates for a controller on TCP");
  AddCommand<CertsCreateCommand>(certs, "create", "Make a CA and a certificate for each role",
                                 chosen);
}

}  // namespace weft
