#include "dataplane/port/eal.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <sys/un.h>

#include <cstdio>
#include <cstdlib>

#include "dataplane/base/cpus.h"

namespace weft {
namespace {

constexpr size_t kOwnNeedsMebibytes = 32;

// Otherwise DPDK would not start at all.
bool TelemetrySocketFits() {
  const char* directory = std::getenv("RUNTIME_DIRECTORY");
  const std::string longest =
      absl::StrCat(directory != nullptr ? directory : "", "/dpdk/rte/dpdk_telemetry.v2:99");
  return longest.size() < sizeof(sockaddr_un::sun_path);
}

}  // namespace

absl::Status StartEal(const EalConfig& config) {
  const std::vector<int> cpus = config.cpu ? std::vector{*config.cpu} : AllowedCpus();
  std::vector<std::string> arguments = {
      "weft",
      absl::StrCat("--lcores=0@(", absl::StrJoin(cpus, ","), ")"),
      absl::StrCat("-m", (config.memory_bytes >> 20) + kOwnNeedsMebibytes),
      "--no-huge",
      "--no-pci",
      "--no-shconf",
      config.telemetry && TelemetrySocketFits() ? "--telemetry" : "--no-telemetry",
      "--log-level=*:error"};
  for (const std::string& vdev : config.vdevs) arguments.push_back("--vdev=" + vdev);
  std::vector<char*> argv;
  argv.reserve(arguments.size());
  for (std::string& argument : arguments) argv.push_back(argument.data());

  rte_openlog_stream(stderr);  // Its default is stdout and syslog.
  if (rte_eal_init(static_cast<int>(argv.size()), argv.data()) < 0) {
    return DpdkError("cannot start DPDK", rte_errno);
  }
  return absl::OkStatus();
}

absl::Status DpdkError(const std::string& what, int error) {
  return absl::InternalError(absl::StrCat(what, ": ", rte_strerror(std::abs(error))));
}

}  // namespace weft
