#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/command_line.hpp"
#include "base/text.hpp"

namespace oomcast {
namespace {

TEST(Properties, PrintableTextIsAFixedPointOfTheSameLength) {
  EXPECT_TRUE(rc::check([](const std::string& text) {
    const std::string safe = printable(text);
    return safe.size() == text.size() && printable(safe) == safe;
  }));
}

TEST(Properties, TheValueOfASecretOptionNeverShows) {
  EXPECT_TRUE(rc::check([](std::vector<std::string> command, const std::string& rest, bool joined) {
    const std::string secret = "hunter2" + rest + "hunter2";
    command.emplace_back(joined ? "--password=" + secret : "--password");
    if (!joined) command.push_back(secret);
    return display_command(command).find("hunter2") == std::string::npos;
  }));
}

}  // namespace
}  // namespace oomcast
