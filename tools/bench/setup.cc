#include "tools/bench/setup.h"

#include <unistd.h>

#include <fstream>

#include "control/fabric/user_input.h"
#include "tools/lab/description.h"

namespace weft::bench {

absl::Status CheckMemory(double bytes, const std::string& buffers) {
  const double machine =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (bytes < 0.9 * machine) return absl::OkStatus();
  return BadInput(buffers, " need ", bytes / 0x1p30, " GiB, and this machine has ",
                  machine / 0x1p30, "; ask for less");
}

absl::Status CheckWritable(const std::string& path) {
  // Appending leaves an earlier result whole until there is a new one.
  if (path.empty() || std::ofstream(path, std::ios::app)) return absl::OkStatus();
  return BadInput(SystemError("cannot write " + path).message());
}

absl::Status WriteFile(const std::string& path, const std::function<void(std::ostream&)>& print) {
  if (path.empty()) return absl::OkStatus();
  std::ofstream file(path);
  print(file);
  return file ? absl::OkStatus() : SystemError("cannot write " + path);
}

absl::StatusOr<Team> StartWeft(const Lab& lab, const std::string& program, int ranks,
                               const std::filesystem::path& directory) {
  return Team::StartEach("weft", program, ranks, directory,
                         [&](std::vector<std::string> argv, int rank) {
                           return lab.StartRank(std::move(argv), rank);
                         });
}

std::string DescribeFabric(const Topology* topology, LinkKind link) {
  if (topology == nullptr) return "the fabric of WEFT_CONTROLLER";
  return absl::StrCat("a lab on this machine: ", DescribeLab(*topology, link), ", CRC-32C");
}

}  // namespace weft::bench
