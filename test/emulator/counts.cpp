#include "test/emulator/counts.hpp"

#include <initializer_list>

namespace ops::emulator {

Pipeline pipeline_of(std::string_view mnemonic) {
    const auto is = [&](std::initializer_list<std::string_view> starts) {
        return std::ranges::any_of(starts, [&](auto start) { return mnemonic.starts_with(start); });
    };
    if (is({"v_exp", "v_log", "v_rcp", "v_rsq", "v_sqrt"})) return Pipeline::transcendental;
    if (is({"v_"})) return Pipeline::vector;
    if (is({"s_wait", "s_nop", "s_barrier", "s_sleep", "s_delay", "s_clause"})) {
        return Pipeline::none;
    }
    if (is({"s_"})) return Pipeline::scalar;
    return is({"ds_"}) ? Pipeline::lds : Pipeline::memory;
}

}  // namespace ops::emulator
