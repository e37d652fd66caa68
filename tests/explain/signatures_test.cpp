#include <rapidcheck.h>

#include "support/damage.hpp"
#include "support/explanations.hpp"
#include "support/memory_logs.hpp"

namespace oomcast::test {
namespace {

using ::testing::HasSubstr;

const std::string own_table = R"([[signature]]
kind = "licence-expired"
match = ['licen[cs]e .* expired']
summary = "The licence has run out."
advice = "Renew it."

[[signature]]
kind = "none"
match = 'self-test: '

[[signature]]
kind = "gpu-oom"
match = 'arena is full'

[[figure]]
name = "requested"
match = 'wanted {size}'
)";

explain::Signatures signatures_with(std::string_view table) {
  const Scratch scratch;
  scratch.write("own.toml", table);
  return explain::load_signatures({scratch.path("own.toml")});
}

TEST(Signatures, OfAUserAddKindsAndComeFirst) {
  explain::Explainer explainer(signatures_with(utf16(own_table)));
  EXPECT_EQ(explanation_of("License 7 has EXPIRED\n", explainer).problems.at(0).advice, "Renew it.");
  EXPECT_EQ(root_of("self-test: CUDA out of memory\n", explainer), "none");
  EXPECT_EQ(root_of("arena is full: wanted 900 GiB\n", explainer), "gpu-oom-oversized-request 1");
}

TEST(Signatures, WithAMistakeAreRefusedWithItsLine) {
  const auto refusal = [](const std::string& row) {
    return refusal_of([&] { signatures_with("[[signature]]\nkind = 'a'\n" + row); });
  };
  EXPECT_THAT(refusal("match = '(a'"), HasSubstr("own.toml line 3: the pattern of `match` is not valid"));
  EXPECT_THAT(refusal("match = 'a*'"), HasSubstr("matches an empty line"));
  EXPECT_THAT(refusal("mach = 'a'"), HasSubstr("line 3: unknown key 'mach'"));
  EXPECT_THAT(refusal("match = 7"), HasSubstr("must be text"));
  EXPECT_THAT(refusal("match = \"\\d\""), HasSubstr("single quotes"));
  EXPECT_THAT(refusal("match = 'a'\nweight = 'much'"), HasSubstr("line 4: `weight` must be one of warning, fallout"));
  EXPECT_THAT(refusal("match = 'a'"), HasSubstr("`summary` and an `advice`"));
  EXPECT_THAT(refusal(""), HasSubstr("needs a `match`"));
}

TEST(Signatures, OfOomcastNameOnlyKindsThatExist) {
  const explain::Signatures& table = built_in_explainer().signatures();
  for (const explain::Signature& row : table.rows) {
    EXPECT_TRUE(row.kind == explain::harmless_kind || table.kinds.contains(row.kind)) << row.kind;
    for (const std::string& kind : row.text.follows) EXPECT_TRUE(table.kinds.contains(kind)) << kind;
  }
  for (const auto& [name, text] : table.kinds) {
    for (const std::string& kind : text.follows) EXPECT_TRUE(table.kinds.contains(kind)) << kind;
  }
}

TEST(Signatures, ThatAreDamagedAreUsableOrRefusedWithALine) {
  EXPECT_TRUE(rc::check([] {
    const std::string refusal = refusal_of([] {
      explain::Signatures signatures;
      signatures.add(damaged(own_table), "own.toml");
      explain::Explainer explainer(std::move(signatures));
      explanation_of("arena is full: wanted 9 GiB\n", explainer);
    });
    RC_ASSERT(refusal == "(not refused)" || refusal.starts_with("own.toml line "));
  }));
}

}  // namespace
}  // namespace oomcast::test
