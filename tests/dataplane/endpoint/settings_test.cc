#include "dataplane/endpoint/settings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

namespace weft {
namespace {

using testing::HasSubstr;

// "rank/size", or the error.
std::string Place(const std::map<std::string, std::string>& variables) {
  const absl::StatusOr<Membership> membership = MembershipFrom([&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? nullptr : found->second.c_str();
  });
  if (!membership.ok()) return std::string(membership.status().message());
  return std::to_string(membership->rank) + "/" + std::to_string(membership->size);
}

TEST(Settings, TheInnermostLauncherGivesTheRank) {
  EXPECT_EQ(Place({{"WEFT_RANK", "1"}, {"WEFT_SIZE", "4"}, {"RANK", "2"}, {"WORLD_SIZE", "3"}}),
            "1/4");
  EXPECT_EQ(
      Place({{"RANK", "5"}, {"WORLD_SIZE", "8"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "2"}}),
      "5/8");
  EXPECT_EQ(
      Place({{"WEFT_SIZE", "2"}, {"OMPI_COMM_WORLD_RANK", "1"}, {"OMPI_COMM_WORLD_SIZE", "2"}}),
      "1/2");
  EXPECT_EQ(Place({{"RANK", "captain"}, {"PMI_RANK", " 0\r"}, {"PMI_SIZE", "1"}}), "0/1");
}

TEST(Settings, MistakesAreNamed) {
  EXPECT_THAT(Place({}), HasSubstr("weft run --ranks"));
  EXPECT_THAT(Place({{"WEFT_RANK", "0"}}), HasSubstr("WEFT_SIZE must be a number"));
}

TEST(Settings, DeadlinesAsPeopleTypeThem) {
  for (const char* text : {"90", "90s", "90 S", "1m30s", "1.5 min", "90 sec", "90000ms\r\n"}) {
    EXPECT_EQ(ParseDeadline(text).value(), std::chrono::seconds(90)) << text;
  }
  for (const char* text : {"", "0", "-1s", "soon", "inf", "nan", "9999h"}) {
    EXPECT_FALSE(ParseDeadline(text).ok()) << text;
  }
}

}  // namespace
}  // namespace weft
