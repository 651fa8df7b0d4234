// AMD's ways to move a word between lanes, the cheapest first:
//
//     DPP           a fixed pattern within a row of 16 lanes, which most arithmetic can take
//     v_readlane    one lane for all
//     ds_swizzle    a fixed pattern within 32 lanes, for a wait
//     ds_bpermute   any lane, for an address and a wait
//
// shuffles.hpp defines each pattern. Every lane is active, and in an unrolled loop the choice of an
// instruction is made by the compiler.
#pragma once

#include "ops/backend/platform.hpp"

#if defined(__HIP_DEVICE_COMPILE__)

namespace ops::detail::permute {

// DPP's controls.
constexpr int quad_perm(int a, int b, int c, int d) { return a | b << 2 | c << 4 | d << 6; }
constexpr int row_ror(int places) { return 0x120 + places; }
inline constexpr int wave_shl_1 = 0x130, wave_shr_1 = 0x138, row_half_mirror = 0x141;

/// A swizzle's masks: lane i reads lane `(i & 31) ^ 16` of its 32.
inline constexpr int swap_16 = 31 | 16 << 10;

template <int Control>
OPS_DEVICE int dpp(int word) {
    word = __builtin_amdgcn_mov_dpp(word, Control, /*rows=*/15, /*banks=*/15, /*bound_ctrl=*/true);
#if !defined(__GFX9__) || __clang_major__ < 22
    // Else clang may fold the move into an instruction that has no DPP form: 19 into a conversion
    // to f64 on CDNA, and 22 into a 64-bit shift or multiply-add on RDNA.
    asm("" : "+v"(word));
#endif
    return word;
}

/// `lane` counts modulo the wave's size.
OPS_DEVICE int from(int word, int lane) { return __builtin_amdgcn_ds_bpermute(lane * 4, word); }

/// From `offset` lanes above `thread`. Only GFX9 has DPP across its rows.
OPS_DEVICE int shifted(int word, int thread, int offset) {
#if defined(__GFX9__)
    if (__builtin_constant_p(offset) && offset == 1) return dpp<wave_shl_1>(word);
    if (__builtin_constant_p(offset) && offset == -1) return dpp<wave_shr_1>(word);
#endif
    // The instruction itself can add a constant, if that is positive.
    return from(word, thread + (max_wave_size + offset));
}

OPS_DEVICE int butterfly(int word, int bit) {
    switch (bit) {
        case 1:
            return dpp<quad_perm(1, 0, 3, 2)>(word);
        case 2:
            return dpp<quad_perm(2, 3, 0, 1)>(word);
        case 4:
            return dpp<row_half_mirror>(dpp<quad_perm(3, 2, 1, 0)>(word));
        case 8:
            return dpp<row_ror(8)>(word);
        default:
            return __builtin_amdgcn_ds_swizzle(word, swap_16);
    }
}

OPS_DEVICE int down_tree(int word, int distance) {
    if (distance == 4) return dpp<row_ror(12)>(word);
    return distance == 32 ? __builtin_amdgcn_readlane(word, 32) : butterfly(word, distance);
}

}  // namespace ops::detail::permute

#endif
