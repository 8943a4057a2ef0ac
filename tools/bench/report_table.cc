// Every line that is not one of nccl-tests' rows begins with '#', so its parsers keep working.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "build_config.h"
#include "tools/bench/report.h"
#include "tools/bench/setup.h"

namespace weft::bench {
namespace {

using absl::StrFormat;

// As many decimals as fit the column, up to two.
std::string Fitted(double value, int width) {
  std::string text;
  for (int decimals = 2; decimals >= 0; --decimals) {
    text = StrFormat("%*.*f", width, decimals, value);
    if (std::ssize(text) <= width) break;
  }
  return "  " + text;
}

std::string Half(const Report& report, const Trial& trial, const Measurement& half) {
  const double algbw = GigabytesPerSecond(trial, half.time);
  std::string text = Fitted(half.time, 7) + Fitted(algbw, 6) +
                     Fitted(algbw * report.BusFactor(), 6) +
                     StrFormat("  %6s", trial.checks > 0 ? absl::StrCat(half.wrong) : "N/A");
  if (report.options.per_iteration_columns) {
    for (const double value : {half.min, half.max, half.p99, half.cv_percent})
      text += Fitted(value, 7);
  }
  return text;
}

std::string AlgorithmLine(const Row& row) {
  return StrFormat("# algorithm from here on: %s (%s)\n", row.out_of_place.algorithm,
                   row.out_of_place.algorithm_reason);
}

void PrintSummaries(const Report& report, std::ostream& out) {
  out << "#\n# Out of place, for one call. Times are the slowest rank's; wire bytes are the "
         "mean rank's.\n"
      << StrFormat("# %10s  %8s  %6s  %6s  %9s  %9s  %9s  %7s  %12s  %12s", "size", "type", "redop",
                   "root", "algorithm", "p50 (us)", "p99 (us)", "Gb/s", "sent (B)", "received (B)");
  for (const auto& [name, algorithm] : report.peer_algorithms)
    out << StrFormat("  %12s", name + " p50");
  out << (report.peer_algorithms.empty() ? "\n" : "  speedup\n");
  for (const Summary& summary : report.Summaries()) {
    const Trial& trial = summary.trial;
    out << StrFormat("# %10d  %8s  %6s  %6d  %9s", trial.bytes(), TypeName(trial), OpName(trial),
                     trial.root, summary.algorithm)
        << Fitted(summary.p50, 9) << Fitted(summary.p99, 9)
        << Fitted(8 * GigabytesPerSecond(trial, summary.p50), 7)
        << StrFormat("  %12.0f  %12.0f", summary.sent, summary.received);
    for (const auto& [name, algorithm] : report.peer_algorithms) {
      const auto peer = summary.peer_p50.find(name);
      out << (peer == summary.peer_p50.end() ? StrFormat("  %12s", "-") : Fitted(peer->second, 12));
    }
    if (const std::optional<double> speedup = summary.Speedup()) out << Fitted(*speedup, 6) << "x";
    if (summary.peer_p50.empty() && !report.peer_algorithms.empty())
      out << "  (peers cannot run it)";
    out << "\n";
  }
}

}  // namespace

void PrintHeader(const Report& report, std::ostream& out) {
  const CollectiveOptions& options = report.options;
  out << StrFormat("# weft %s: %s on %d ranks, %s\n", WEFT_VERSION,
                   InfoOf(options.collective)->name, options.lab.ranks,
                   DescribeFabric(report.topology, options.lab))
      << StrFormat(
             "# algorithm: %s; iters: %d, warmup iters: %d, agg iters: %d, validation: %d, in "
             "flight: %d\n",
             report.algorithm, options.iterations, options.warmups, options.calls_per_iteration,
             options.checks, options.in_flight);
  for (const auto& [name, algorithm] : report.peer_algorithms) {
    out << "# peer " << name << ": " << algorithm << ", on loopback with no loss\n";
  }
  for (const std::string& note : report.notes) out << "# " << note << "\n";

  std::string names = StrFormat("  %7s  %6s  %6s  %6s", "time", "algbw", "busbw", "#wrong");
  std::string units = StrFormat("  %7s  %6s  %6s  %6s", "(us)", "(GB/s)", "(GB/s)", "");
  if (options.per_iteration_columns) {
    names += StrFormat("  %7s  %7s  %7s  %7s", "i_min", "i_max", "i_p99", "i_cv%");
    units += StrFormat("  %7s  %7s  %7s  %7s", "(us)", "(us)", "(us)", "");
  }
  out << StrFormat("#\n#%51s%23s%*s\n", "", "out-of-place", static_cast<int>(names.size()) - 2,
                   "in-place")
      << StrFormat("# %10s  %12s  %8s  %6s  %6s", "size", "count", "type", "redop", "root") << names
      << names << "\n"
      << StrFormat("# %10s  %12s  %24s", "(B)", "(elements)", "") << units << units << std::endl;
}

void PrintRow(const Report& report, const Row& row, std::ostream& out) {
  const Trial& trial = row.trial;
  if (report.rows.empty() || AlgorithmLine(report.rows.back()) != AlgorithmLine(row))
    out << AlgorithmLine(row);
  out << StrFormat("%12d  %12d  %8s  %6s  %6d", trial.bytes(), trial.count, TypeName(trial),
                   OpName(trial), trial.root)
      << Half(report, trial, row.out_of_place) << Half(report, trial, row.in_place) << std::endl;
  for (const std::string& note : row.Notes()) out << "#   " << note << std::endl;
}

void PrintFooter(const Report& report, std::ostream& out) {
  PrintSummaries(report, out);
  out << StrFormat("#\n# Out of bounds values : %d %s\n", report.Wrong(),
                   report.Wrong() == 0 ? "OK" : "FAILED")
      << StrFormat("# Avg bus bandwidth    : %g\n#", report.AverageBusBandwidth()) << std::endl;
}

}  // namespace weft::bench
