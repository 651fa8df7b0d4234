// What a reduction saves for its gradient.
#include <algorithm>
#include <string>
#include <vector>

#include "test/support/trial.hpp"

namespace ops::test {
namespace {

std::vector<Variant> variants_that_save() {
    std::vector<Variant> all = variants_in({OPS_F32, OPS_BF16});
    std::erase_if(all, [](const Variant& each) {
        const schema::Parameter* saved = each.operation->find("saved");
        const bool is_reduction = each.operation->find("dims") != nullptr;
        return !is_reduction || saved == nullptr || !saved->is_written || saved->words == 0;
    });
    return all;
}

class Saving : public testing::TestWithParam<Variant> {
  protected:
    /// `var_mean` has that of `var`.
    static Variant gradient() {
        const std::string name(GetParam().operation->name);
        const std::vector<Variant> all = variants_in({GetParam().typed->dtype});
        return *std::ranges::find(all, name.substr(0, name.find("_mean")) + "_backward",
                                  [](const Variant& each) { return each.operation->name; });
    }
};

TEST_P(Saving, ChangesNoResultAndServesTheGradient) {
    for (const std::string flags : {"--shape 300x7 --dim 1", "--shape 2x4104 --dim 1",
                                    "--shape 600x16 --dim 0", "--shape 70x5x3 --dim 0,2"}) {
        const Trial plain{GetParam().case_of(flags)};
        const Values x = Tensors(plain).memory.front().read();
        const auto without = check_instances(plain);
        for (auto [name, outputs] :
             check_instances({GetParam().case_of(flags + " --saved"), {{"x", x}}})) {
            SCOPED_TRACE(name);
            Trial back{gradient().case_of(flags + " --saved"),
                       {{"x", x}, {"saved", outputs.at("saved")}}};
            back.instance = "strided";
            check_instances(back);
            outputs.erase("saved");
            EXPECT_EQ(outputs, without.at(name));
        }
    }
}

INSTANTIATE_TEST_SUITE_P(, Saving, testing::ValuesIn(variants_that_save()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ops::test
