#include <gmock/gmock.h>

#include "base/files.hpp"
#include "support/models.hpp"

namespace oomcast::test {
namespace {

std::string fault_in(std::string_view content) {
  try {
    forecast::decode_model(content);
  } catch (const forecast::BadContent& error) {
    return error.what();
  }
  return "(none)";
}

std::string version_1_model() { return read_file(TEST_DATA "/model-version-1.safetensors", 1U << 20U); }

TEST(ModelFile, OfVersion1OpensWhole) {
  const forecast::Model model = forecast::decode_model(version_1_model());
  EXPECT_EQ(model.id, "31fc31a328f8");
  EXPECT_EQ(model.origin, "trained for 1 steps from seed 1 on generated traces");
  EXPECT_EQ(model.weights.layout.widths, (forecast::Widths{16, 16}));
  EXPECT_EQ(forecast::encode_model(model), version_1_model());
}

TEST(ModelFile, ThatIsBuiltInIsUnder500KB) { EXPECT_LT(forecast::built_in_model_file().size(), 500'000U); }

TEST(ModelFile, ThatIsCutOrHasAnyNumberChangedIsRefused) {
  const std::string whole = version_1_model();
  for (std::size_t size = 0; size < whole.size(); size += 1 + size / 4)
    EXPECT_NE(fault_in(whole.substr(0, size)), "(none)");
  for (std::size_t place = whole.size() - 1; place > 4096; place -= 4000) {
    std::string changed = whole;
    ++changed[place];
    EXPECT_EQ(fault_in(changed), "its numbers do not match its checksum");
  }
  EXPECT_EQ(fault_in(whole + "\n"), "it has extra bytes after its last tensor");
}

TEST(ModelFile, ThatIsWellFormedButUnfitSaysWhy) {
  const auto fault_after = [](const auto& change) {
    auto file = forecast::from_safetensors(version_1_model());
    change(file);
    return fault_in(forecast::to_safetensors(file));
  };
  using File = forecast::TensorFile;
  EXPECT_THAT(fault_after([](File& file) { file.metadata["version"] = "2"; }),
              ::testing::HasSubstr("needs a later oomcast"));
  EXPECT_EQ(fault_after([](File& file) { file.metadata.clear(); }), "it is not one of oomcast's models");
  EXPECT_EQ(fault_after([](File& file) { file.tensors.erase("dense.0.bias"); }), "it lacks the tensor dense.0.bias");
  EXPECT_EQ(fault_after([](File& file) { std::ranges::reverse(file.tensors["gates.0.weight"].shape); }),
            "the tensor gates.0.weight has the wrong shape");
  forecast::Model broken = *built_in_model();
  broken.weights.values.front() = std::numeric_limits<float>::quiet_NaN();
  EXPECT_THAT(fault_in(forecast::encode_model(broken)), ::testing::HasSubstr("out of range"));
}

}  // namespace
}  // namespace oomcast::test
