// Branches, the execution mask, barriers and waits.
#include "test/emulator/fault.hpp"
#include "test/emulator/wave.hpp"

namespace ops::emulator {
namespace {

template <auto Condition>
constexpr Definition branch{
    [](Wave& wave, const Instruction& instruction) {
        if (Condition(wave)) {
            wave.pc += 4 * static_cast<i16>(instruction.operands[0].value);
        }
    },
    Definition::scalar,
};

template <auto Combine>
constexpr Definition save_exec{
    [](Wave& wave, const Instruction& instruction) {
        const Operand& source = instruction.operands[1];
        const u64 old = wave.exec();
        const u64 lanes =
            wave.size == 64 ? wave.read_scalar<u64>(source) : wave.read_scalar<u32>(source);
        wave.set_mask(reg::exec, Combine(lanes, old));
        wave.set_mask(instruction.operands[0].first, old);
        wave.scc = wave.exec() != 0;
    },
    Definition::scalar,
};

template <Wave::State State>
constexpr Definition enter{
    [](Wave& wave, const Instruction& /*unused*/) { wave.state = State; },
    Definition::hint,
};

template <Counter Wave::* Which>
constexpr Definition wait_on{
    [](Wave& wave, const Instruction& instruction) {
        const u64 left = instruction.operands[0].value;
        if (Which != &Wave::scalar_loads || left == 0) {
            (wave.*Which).wait(left);
        }
    },
    Definition::wait,
};

void wait_on_gfx9_and_gfx11(Wave& wave, const Instruction& instruction) {
    wave.vector_loads.wait(instruction.vmcnt);
    wave.lds_accesses.wait(instruction.lgkmcnt);
    if (instruction.lgkmcnt == 0) wave.scalar_loads.wait(0);
}

/// Two counts of six bits: that of loads or stores in the upper byte, and that of LDS in the lower.
template <bool OfLoads>
void wait_on_two(Wave& wave, const Instruction& instruction) {
    const u64 counts = instruction.operands[0].value;
    if (OfLoads) wave.vector_loads.wait(counts >> 8 & 63);
    wave.lds_accesses.wait(counts & 63);
}

void get_pc(Wave& wave, const Instruction& instruction) {
    wave.write_scalar(instruction.operands[0], wave.pc);
}

void set_pc(Wave& wave, const Instruction& instruction) {
    wave.pc = wave.read_scalar<u64>(instruction.operands[0]);
}

void send_message(Wave& /*wave*/, const Instruction& instruction) {
    if (!instruction.text.ends_with("(MSG_DEALLOC_VGPRS)")) fail("an unknown message");
}

}  // namespace

void define_control(Definitions& table) {
    table.add("s_branch", branch<[](const Wave& /*wave*/) { return true; }>);
    table.add("s_cbranch_scc0", branch<[](const Wave& wave) { return !wave.scc; }>);
    table.add("s_cbranch_scc1", branch<[](const Wave& wave) { return wave.scc; }>);
    table.add("s_cbranch_vccz", branch<[](const Wave& wave) { return wave.mask(reg::vcc) == 0; }>);
    table.add("s_cbranch_vccnz", branch<[](const Wave& wave) { return wave.mask(reg::vcc) != 0; }>);
    table.add("s_cbranch_execz", branch<[](const Wave& wave) { return wave.exec() == 0; }>);
    table.add("s_cbranch_execnz", branch<[](const Wave& wave) { return wave.exec() != 0; }>);
    table.add("s_getpc_b64", {get_pc, Definition::scalar});
    table.add("s_setpc_b64", {set_pc, Definition::scalar});

    const char* const widths = "saveexec_b32 saveexec_b64";
    table.add(widths, save_exec<[](u64 a, u64 exec) { return a & exec; }>, "s_and_");
    table.add(widths, save_exec<[](u64 a, u64 exec) { return a | exec; }>, "s_or_");
    table.add(widths, save_exec<[](u64 a, u64 exec) { return a ^ exec; }>, "s_xor_");
    table.add(widths, save_exec<[](u64 a, u64 exec) { return a & ~exec; }>, "s_andn2_ s_and_not1_");

    table.add("s_barrier s_barrier_wait", enter<Wave::at_barrier>);
    table.add("s_sleep", enter<Wave::sleeping>);
    table.add("s_endpgm", enter<Wave::ended>);

    table.add("s_waitcnt", {wait_on_gfx9_and_gfx11, Definition::wait});
    table.add("s_wait_loadcnt", wait_on<&Wave::vector_loads>);
    table.add("s_wait_dscnt", wait_on<&Wave::lds_accesses>);
    table.add("s_wait_kmcnt", wait_on<&Wave::scalar_loads>);
    table.add("s_wait_loadcnt_dscnt", {wait_on_two<true>, Definition::wait});
    table.add("s_wait_storecnt_dscnt", {wait_on_two<false>, Definition::wait});

    // These serve pipelines and caches, of which there are none here. A barrier is met at its wait.
    table.add(
        "s_nop s_clause s_delay_alu s_wait_alu s_waitcnt_depctr s_set_inst_prefetch_distance "
        "s_waitcnt_vscnt s_wait_storecnt s_wait_samplecnt s_wait_bvhcnt s_barrier_signal "
        "buffer_gl0_inv buffer_gl1_inv global_wb",
        enter<Wave::running>);
    table.add("buffer_inv buffer_invl2 buffer_wbl2 buffer_wbinvl1_vol global_inv",
              {[](Wave& wave, const Instruction& /*unused*/) { wave.vector_loads.issue(); },
               Definition::hint});
    table.add("s_sendmsg", {send_message, Definition::hint});
}

}  // namespace ops::emulator
