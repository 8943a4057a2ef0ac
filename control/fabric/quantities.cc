#include "control/fabric/quantities.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>

#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

using std::chrono::nanoseconds;

constexpr double kLeastRate = 1e3;
constexpr double kMostRate = 1e14;
// Other tools take a bare rate in kb/s, Mb/s or Gb/s, so a small one is hardly meant in b/s.
constexpr double kLeastBareRate = 1e6;
constexpr nanoseconds kMostTime = std::chrono::hours(1);
constexpr nanoseconds kMostDelay = std::chrono::seconds(10);

// A number that is not negative, and whatever follows it.
struct Quantity {
  std::string digits;
  int16_t exponent = 0;
  std::string unit;  // In the letter case that it had.

  // Scaled as a decimal, so that 0.1% and 0.001 are the same double. NaN if it is no number.
  double TimesTenTo(int power) const {
    double value = 0;
    return absl::SimpleAtod(absl::StrCat(digits, "e", exponent + power), &value) ? value : NAN;
  }
};

Quantity Split(const std::string& text) {
  // Unicode has two signs for micro.
  const std::string ascii =
      absl::StrReplaceAll(WithPlainSpaces(text), {{"\u00b5", "u"}, {"\u03bc", "u"}});
  absl::string_view rest = absl::StripAsciiWhitespace(ascii);
  const auto take = [&rest](const char* characters) {
    const absl::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
    rest.remove_prefix(taken.size());
    return taken;
  };
  absl::ConsumePrefix(&rest, "+");
  Quantity quantity{.digits = std::string(take("0123456789."))};
  if (absl::ConsumePrefix(&rest, "e") || absl::ConsumePrefix(&rest, "E")) {
    int exponent = 0;
    if (!absl::SimpleAtoi(take("+-0123456789"), &exponent)) return {};
    quantity.exponent = static_cast<int16_t>(std::clamp(exponent, -9999, 9999));
  }
  quantity.unit = absl::StrReplaceAll(rest, {{" ", ""}});
  return quantity;
}

bool IsOneOf(absl::string_view word, std::initializer_list<absl::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// Of a nanosecond.
std::optional<int> PowerOfTimeUnit(const std::string& unit) {
  if (IsOneOf(unit, {"ps", "psec"})) return -3;
  if (IsOneOf(unit, {"ns", "nsec"})) return 0;
  if (IsOneOf(unit, {"us", "usec"})) return 3;
  if (IsOneOf(unit, {"ms", "msec"})) return 6;
  if (IsOneOf(unit, {"s", "sec"})) return 9;
  return std::nullopt;
}

}  // namespace

absl::StatusOr<double> ParseRate(const std::string& text) {
  if (Plain(text) == "unlimited") return 0;
  const Quantity quantity = Split(text);
  const size_t prefix = absl::string_view("kmgt").find(absl::ascii_tolower(quantity.unit[0]));
  const bool has_prefix = prefix != absl::string_view::npos;
  const std::string unit = quantity.unit.substr(has_prefix ? 1 : 0);
  const double rate = quantity.TimesTenTo(has_prefix ? 3 * static_cast<int>(prefix + 1) : 0);
  if (unit.starts_with('B') && !Plain(unit).starts_with("bit")) {
    return BadInput(Quoted(text), " has a capital B, which means bytes; write bits per second, ",
                    "such as 10G or 10Gb/s");
  }
  if (std::isnan(rate) ||
      !IsOneOf(Plain(unit), {"", "b", "bps", "b/s", "bit", "bits", "bit/s", "bits/s"})) {
    return BadInput(Quoted(text), " is not a rate; write one such as 100M, 2.5G or 10Gb/s");
  }
  if (rate == 0) return 0;
  if (quantity.unit.empty() && rate < kLeastBareRate) {
    return BadInput("the rate ", Quoted(text), " has no unit; write one such as 100M or 10G");
  }
  if (rate < kLeastRate || rate > kMostRate) {
    return BadInput("the rate ", Quoted(text), " is out of range; write one from 1k to 100T");
  }
  return rate;
}

absl::StatusOr<nanoseconds> ParseTime(const std::string& text) {
  const Quantity quantity = Split(text);
  const std::optional<int> power = PowerOfTimeUnit(Plain(quantity.unit));
  const double count = quantity.TimesTenTo(power.value_or(0));
  if (std::isnan(count) || (!power && !quantity.unit.empty())) {
    return BadInput(Quoted(text), " is not a time; write one such as 500ns, 1us, 2.5ms or 1s");
  }
  if (!power && count != 0) {
    return BadInput("the time ", Quoted(text), " has no unit; add ns, us, ms or s");
  }
  if (count > static_cast<double>(kMostTime.count())) {
    return BadInput("the time ", Quoted(text), " is over an hour; write a shorter one");
  }
  return nanoseconds(std::llround(count));
}

absl::StatusOr<nanoseconds> ParseDelay(const std::string& text) {
  WEFT_ASSIGN_OR_RETURN(const nanoseconds delay, ParseTime(text));
  if (delay <= kMostDelay) return delay;
  return BadInput(Quoted(text), " is too long for a link; write at most 10s");
}

absl::StatusOr<double> ParseShare(const std::string& text) {
  const Quantity quantity = Split(text);
  const bool percent = quantity.unit == "%";
  const double share = quantity.TimesTenTo(percent ? -2 : 0);
  if (share < 1 && (percent || quantity.unit.empty())) return share;
  const bool lacks_sign = share < 100 && quantity.unit.empty();
  return BadInput(Quoted(text), lacks_sign ? " has no percent sign" : " is not a share below 100%",
                  "; write one such as 1% or, as a share, 0.01");
}

absl::StatusOr<Paths> ParsePaths(const std::string& text) {
  return ParseEnum<Paths>(text, "path selection", kPathsNames);
}

absl::StatusOr<Congestion> ParseCongestion(const std::string& text) {
  return ParseEnum<Congestion>(text, "congestion control", kCongestionNames);
}

std::string DescribeRate(double bits_per_second) {
  if (bits_per_second == 0) return "unlimited";
  constexpr std::array<const char*, 5> kUnits = {"b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s"};
  size_t unit = 0;
  for (; bits_per_second >= 1000 && unit + 1 < kUnits.size(); ++unit) bits_per_second /= 1000;
  return absl::StrCat(bits_per_second, " ", kUnits[unit]);
}

}  // namespace weft
