//! Every operation, declared once: format, result types, source types, flags, then names and numbers.
//!
//! Memory operations list their sources as address, data, base and offset. Graphics, images, global
//! data share, scalar atomics and the trap handler's operations are left out.

use crate::opcode::{Flags, Format, Info, Type};

macro_rules! operations {
    ($($format:ident $results:tt $sources:tt $flags:tt { $($name:ident $number:literal),* $(,)? })*) => {
        /// An operation, under its mnemonic.
        #[expect(non_camel_case_types, reason = "the names are the assembler's")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op { $($($name,)*)* }

        pub(crate) static TABLE: &[Info] = &[$($(Info {
            op: Op::$name,
            name: stringify!($name),
            format: Format::$format,
            number: $number,
            results: operations!(@types $results),
            sources: operations!(@types $sources),
            flags: operations!(@flags $flags),
        },)*)*];
    };
    (@types [$($type:ident)*]) => { &[$(Type::$type),*] };
    (@flags ($($flag:ident)*)) => { Flags::empty()$(.union(Flags::$flag))* };
}

operations! {
    Sop2 [B32] [B32 B32] (WRITES_SCC COMMUTES) {
        s_add_u32 0, s_add_i32 2, s_min_i32 6, s_min_u32 7, s_max_i32 8, s_max_u32 9, s_and_b32 12,
        s_or_b32 14, s_xor_b32 16, s_nand_b32 22, s_nor_b32 24, s_xnor_b32 26, s_absdiff_i32 42,
    }
    Sop2 [B32] [B32 B32] (WRITES_SCC) {
        s_sub_u32 1, s_sub_i32 3, s_andn2_b32 18, s_orn2_b32 20, s_lshl_b32 28, s_lshr_b32 30,
        s_ashr_i32 32, s_bfe_u32 37, s_bfe_i32 38, s_lshl1_add_u32 46, s_lshl2_add_u32 47,
        s_lshl3_add_u32 48, s_lshl4_add_u32 49,
    }
    Sop2 [B32] [B32 B32] (READS_SCC WRITES_SCC) { s_addc_u32 4, s_subb_u32 5 }
    Sop2 [B32] [B32 B32] (READS_SCC) { s_cselect_b32 10 }
    Sop2 [B64] [B64 B64] (READS_SCC) { s_cselect_b64 11 }
    Sop2 [B64] [B64 B64] (WRITES_SCC) {
        s_and_b64 13, s_or_b64 15, s_xor_b64 17, s_andn2_b64 19, s_orn2_b64 21, s_nand_b64 23,
        s_nor_b64 25, s_xnor_b64 27,
    }
    Sop2 [B64] [B64 B32] (WRITES_SCC) { s_lshl_b64 29, s_lshr_b64 31, s_bfe_u64 39 }
    Sop2 [B64] [I64 B32] (WRITES_SCC) { s_ashr_i64 33, s_bfe_i64 40 }
    Sop2 [B64] [B32 B32] () { s_bfm_b64 35 }
    Sop2 [B32] [B32 B32] (COMMUTES) { s_mul_i32 36, s_mul_hi_u32 44, s_mul_hi_i32 45 }
    Sop2 [B32] [B32 B32] () { s_bfm_b32 34, s_pack_ll_b32_b16 50, s_pack_lh_b32_b16 51, s_pack_hh_b32_b16 52 }

    Sopk [B32] [] (IMMEDIATE) { s_movk_i32 0, s_getreg_b32 17 }
    Sopk [B32] [] (IMMEDIATE ACCUMULATES READS_SCC) { s_cmovk_i32 1 }
    Sopk [] [B32] (IMMEDIATE WRITES_SCC) {
        s_cmpk_eq_i32 2, s_cmpk_lg_i32 3, s_cmpk_gt_i32 4, s_cmpk_ge_i32 5, s_cmpk_lt_i32 6, s_cmpk_le_i32 7,
        s_cmpk_eq_u32 8, s_cmpk_lg_u32 9, s_cmpk_gt_u32 10, s_cmpk_ge_u32 11, s_cmpk_lt_u32 12,
        s_cmpk_le_u32 13,
    }
    Sopk [B32] [] (IMMEDIATE ACCUMULATES WRITES_SCC) { s_addk_i32 14 }
    Sopk [B32] [] (IMMEDIATE ACCUMULATES) { s_mulk_i32 15 }
    Sopk [] [B32] (IMMEDIATE) { s_setreg_b32 18 }
    SopkLiteral [] [B32] (IMMEDIATE) { s_setreg_imm32_b32 20 }
    Sopk [B64] [] (IMMEDIATE) { s_call_b64 21 }

    Sop1 [B32] [B32] () {
        s_mov_b32 0, s_brev_b32 8, s_ff0_i32_b32 14, s_ff1_i32_b32 16, s_flbit_i32_b32 18, s_flbit_i32 20,
        s_sext_i32_i8 22, s_sext_i32_i16 23,
    }
    Sop1 [B64] [B64] () { s_mov_b64 1, s_brev_b64 9, s_swappc_b64 30 }
    Sop1 [B32] [B32] (READS_SCC ACCUMULATES) { s_cmov_b32 2 }
    Sop1 [B64] [B64] (READS_SCC ACCUMULATES) { s_cmov_b64 3 }
    Sop1 [B32] [B32] (WRITES_SCC) {
        s_not_b32 4, s_wqm_b32 6, s_bcnt0_i32_b32 10, s_bcnt1_i32_b32 12, s_quadmask_b32 40, s_abs_i32 48,
    }
    Sop1 [B64] [B64] (WRITES_SCC) { s_not_b64 5, s_wqm_b64 7, s_quadmask_b64 41 }
    Sop1 [B32] [B64] (WRITES_SCC) { s_bcnt0_i32_b64 11, s_bcnt1_i32_b64 13 }
    Sop1 [B32] [B64] () { s_ff0_i32_b64 15, s_ff1_i32_b64 17, s_flbit_i32_b64 19 }
    Sop1 [B32] [I64] () { s_flbit_i32_i64 21 }
    Sop1 [B32] [B32] (ACCUMULATES) { s_bitset0_b32 24, s_bitset1_b32 26 }
    Sop1 [B64] [B32] (ACCUMULATES) { s_bitset0_b64 25, s_bitset1_b64 27 }
    Sop1 [B64] [] () { s_getpc_b64 28 }
    Sop1 [] [B64] (ENDS_BLOCK) { s_setpc_b64 29 }
    Sop1 [B64] [B64] (READS_EXEC WRITES_EXEC WRITES_SCC) {
        s_and_saveexec_b64 32, s_or_saveexec_b64 33, s_xor_saveexec_b64 34, s_andn2_saveexec_b64 35,
        s_orn2_saveexec_b64 36, s_nand_saveexec_b64 37, s_nor_saveexec_b64 38, s_xnor_saveexec_b64 39,
        s_andn1_saveexec_b64 51, s_orn1_saveexec_b64 52, s_andn1_wrexec_b64 53, s_andn2_wrexec_b64 54,
    }
    Sop1 [B32] [B32] (READS_M0) { s_movrels_b32 42, s_movreld_b32 44 }
    Sop1 [B64] [B64] (READS_M0) { s_movrels_b64 43, s_movreld_b64 45 }
    Sop1 [] [B32] (WRITES_M0) { s_set_gpr_idx_idx 50 }
    Sop1 [B64] [B32] () { s_bitreplicate_b64_b32 55 }

    Sopc [] [B32 B32] (WRITES_SCC) {
        s_cmp_eq_i32 0, s_cmp_lg_i32 1, s_cmp_gt_i32 2, s_cmp_ge_i32 3, s_cmp_lt_i32 4, s_cmp_le_i32 5,
        s_cmp_eq_u32 6, s_cmp_lg_u32 7, s_cmp_gt_u32 8, s_cmp_ge_u32 9, s_cmp_lt_u32 10, s_cmp_le_u32 11,
        s_bitcmp0_b32 12, s_bitcmp1_b32 13,
    }
    Sopc [] [B64 B32] (WRITES_SCC) { s_bitcmp0_b64 14, s_bitcmp1_b64 15 }
    Sopc [] [B32] (IMMEDIATE WRITES_M0) { s_set_gpr_idx_on 17 }
    Sopc [] [B64 B64] (WRITES_SCC) { s_cmp_eq_u64 18, s_cmp_lg_u64 19 }

    Sopp [] [] (IMMEDIATE) { s_nop 0, s_waitcnt 12, s_sethalt 13, s_sleep 14, s_setprio 15, s_trap 18 }
    Sopp [] [] (ENDS_BLOCK) { s_endpgm 1 }
    Sopp [] [] (IMMEDIATE BRANCHES ENDS_BLOCK) { s_branch 2 }
    Sopp [] [] (IMMEDIATE BRANCHES READS_SCC) { s_cbranch_scc0 4, s_cbranch_scc1 5 }
    Sopp [] [] (IMMEDIATE BRANCHES READS_VCC) { s_cbranch_vccz 6, s_cbranch_vccnz 7 }
    Sopp [] [] (IMMEDIATE BRANCHES READS_EXEC) { s_cbranch_execz 8, s_cbranch_execnz 9 }
    Sopp [] [] () { s_wakeup 3, s_barrier 10, s_icache_inv 19, s_set_gpr_idx_off 28 }
    Sopp [] [] (IMMEDIATE WRITES_M0) { s_set_gpr_idx_mode 29 }

    Smem [B32] [B64] () { s_load_dword 0 }
    Smem [B64] [B64] () { s_load_dwordx2 1 }
    Smem [B128] [B64] () { s_load_dwordx4 2 }
    Smem [B256] [B64] () { s_load_dwordx8 3 }
    Smem [B512] [B64] () { s_load_dwordx16 4 }
    Smem [B32] [B128] () { s_buffer_load_dword 8 }
    Smem [B64] [B128] () { s_buffer_load_dwordx2 9 }
    Smem [B128] [B128] () { s_buffer_load_dwordx4 10 }
    Smem [B256] [B128] () { s_buffer_load_dwordx8 11 }
    Smem [B512] [B128] () { s_buffer_load_dwordx16 12 }
    Smem [] [B64 B32] (STORES) { s_store_dword 16 }
    Smem [] [B64 B64] (STORES) { s_store_dwordx2 17 }
    Smem [] [B64 B128] (STORES) { s_store_dwordx4 18 }
    Smem [] [] () { s_dcache_inv 32, s_dcache_wb 33, s_dcache_inv_vol 34, s_dcache_wb_vol 35 }
    Smem [B64] [] () { s_memtime 36, s_memrealtime 37 }

    Vop1 [] [] (SHORT_ONLY) { v_nop 0 }
    Vop1 [B32] [B32] () { v_mov_b32 1, v_not_b32 43, v_bfrev_b32 44, v_ffbh_u32 45, v_ffbl_b32 46, v_ffbh_i32 47 }
    Vop1 [B32] [B32] (SHORT_ONLY SCALAR_RESULT) { v_readfirstlane_b32 2 }
    Vop1 [B32] [B32] (SHORT_ONLY ACCUMULATES) { v_swap_b32 81 }
    Vop1 [B32] [F64] () { v_cvt_i32_f64 3, v_cvt_u32_f64 21, v_frexp_exp_i32_f64 48 }
    Vop1 [F64] [B32] () { v_cvt_f64_i32 4, v_cvt_f64_u32 22 }
    Vop1 [F32] [B32] () {
        v_cvt_f32_i32 5, v_cvt_f32_u32 6, v_cvt_off_f32_i4 14, v_cvt_f32_ubyte0 17, v_cvt_f32_ubyte1 18,
        v_cvt_f32_ubyte2 19, v_cvt_f32_ubyte3 20,
    }
    Vop1 [B32] [F32] () {
        v_cvt_u32_f32 7, v_cvt_i32_f32 8, v_cvt_rpi_i32_f32 12, v_cvt_flr_i32_f32 13, v_frexp_exp_i32_f32 51,
    }
    Vop1 [F16] [F32] () { v_cvt_f16_f32 10 }
    Vop1 [F32] [F16] () { v_cvt_f32_f16 11 }
    Vop1 [F32] [F64] () { v_cvt_f32_f64 15 }
    Vop1 [F64] [F32] () { v_cvt_f64_f32 16 }
    Vop1 [F64] [F64] () {
        v_trunc_f64 23, v_ceil_f64 24, v_rndne_f64 25, v_floor_f64 26, v_rcp_f64 37, v_rsq_f64 38,
        v_sqrt_f64 40, v_frexp_mant_f64 49, v_fract_f64 50,
    }
    Vop1 [F32] [F32] () {
        v_fract_f32 27, v_trunc_f32 28, v_ceil_f32 29, v_rndne_f32 30, v_floor_f32 31, v_exp_f32 32,
        v_log_f32 33, v_rcp_f32 34, v_rcp_iflag_f32 35, v_rsq_f32 36, v_sqrt_f32 39, v_sin_f32 41,
        v_cos_f32 42, v_frexp_mant_f32 52,
    }
    Vop1 [F16] [B16] () { v_cvt_f16_u16 57, v_cvt_f16_i16 58 }
    Vop1 [B16] [F16] () {
        v_cvt_u16_f16 59, v_cvt_i16_f16 60, v_frexp_exp_i16_f16 67, v_cvt_norm_i16_f16 77,
        v_cvt_norm_u16_f16 78,
    }
    Vop1 [F16] [F16] () {
        v_rcp_f16 61, v_sqrt_f16 62, v_rsq_f16 63, v_log_f16 64, v_exp_f16 65, v_frexp_mant_f16 66,
        v_floor_f16 68, v_ceil_f16 69, v_trunc_f16 70, v_rndne_f16 71, v_fract_f16 72, v_sin_f16 73,
        v_cos_f16 74,
    }
    Vop1 [B16] [B32] () { v_sat_pk_u8_i16 79 }

    Vop2 [B32] [F32 F32 Mask] () { v_cndmask_b32 0 }
    Vop2 [F32] [F32 F32] (COMMUTES) { v_add_f32 1, v_mul_legacy_f32 4, v_mul_f32 5, v_min_f32 10, v_max_f32 11 }
    Vop2 [F32] [F32 F32] () { v_sub_f32 2, v_subrev_f32 3 }
    Vop2 [B32] [B32 B32] (COMMUTES SATURATES) { v_mul_i32_i24 6, v_mul_u32_u24 8, v_add_u32 52 }
    Vop2 [B32] [B32 B32] (COMMUTES) {
        v_mul_hi_i32_i24 7, v_mul_hi_u32_u24 9, v_min_i32 12, v_max_i32 13, v_min_u32 14, v_max_u32 15,
        v_and_b32 19, v_or_b32 20, v_xor_b32 21,
    }
    Vop2 [B32] [B32 B32] () { v_lshrrev_b32 16, v_ashrrev_i32 17, v_lshlrev_b32 18 }
    Vop2 [B32] [B32 B32] (SATURATES) { v_sub_u32 53, v_subrev_u32 54 }
    Vop2 [F32] [F32 F32] (COMMUTES ACCUMULATES) { v_mac_f32 22 }
    Vop2Factor [F32] [F32 F32 F32] () { v_madmk_f32 23 }
    Vop2Addend [F32] [F32 F32 F32] () { v_madak_f32 24 }
    Vop2 [B32 Mask] [B32 B32] (COMMUTES SATURATES) { v_add_co_u32 25 }
    Vop2 [B32 Mask] [B32 B32] (SATURATES) { v_sub_co_u32 26, v_subrev_co_u32 27 }
    Vop2 [B32 Mask] [B32 B32 Mask] (COMMUTES SATURATES) { v_addc_co_u32 28 }
    Vop2 [B32 Mask] [B32 B32 Mask] (SATURATES) { v_subb_co_u32 29, v_subbrev_co_u32 30 }
    Vop2 [F16] [F16 F16] (COMMUTES) { v_add_f16 31, v_mul_f16 34, v_max_f16 45, v_min_f16 46 }
    Vop2 [F16] [F16 F16] () { v_sub_f16 32, v_subrev_f16 33 }
    Vop2 [F16] [F16 F16] (COMMUTES ACCUMULATES) { v_mac_f16 35 }
    Vop2Factor [F16] [F16 F16 F16] () { v_madmk_f16 36 }
    Vop2Addend [F16] [F16 F16 F16] () { v_madak_f16 37 }
    Vop2 [B16] [B16 B16] (COMMUTES SATURATES) { v_add_u16 38 }
    Vop2 [B16] [B16 B16] (SATURATES) { v_sub_u16 39, v_subrev_u16 40 }
    Vop2 [B16] [B16 B16] (COMMUTES) { v_mul_lo_u16 41, v_max_u16 47, v_max_i16 48, v_min_u16 49, v_min_i16 50 }
    Vop2 [B16] [B16 B16] () { v_lshlrev_b16 42, v_lshrrev_b16 43, v_ashrrev_i16 44 }
    Vop2 [F16] [F16 B16] () { v_ldexp_f16 51 }

    Vopc [Mask] [F32 B32] () { v_cmp_class_f32 16 }
    Vopc [Mask] [F64 B32] () { v_cmp_class_f64 18 }
    Vopc [Mask] [F16 B32] () { v_cmp_class_f16 20 }
    Vopc [Mask] [F32 B32] (WRITES_EXEC) { v_cmpx_class_f32 17 }
    Vopc [Mask] [F64 B32] (WRITES_EXEC) { v_cmpx_class_f64 19 }
    Vopc [Mask] [F16 B32] (WRITES_EXEC) { v_cmpx_class_f16 21 }
    Vopc [Mask] [F16 F16] (CONDITIONAL) { v_cmp_f16 32 }
    Vopc [Mask] [F32 F32] (CONDITIONAL) { v_cmp_f32 64 }
    Vopc [Mask] [F64 F64] (CONDITIONAL) { v_cmp_f64 96 }
    Vopc [Mask] [B16 B16] (CONDITIONAL) { v_cmp_i16 160, v_cmp_u16 168 }
    Vopc [Mask] [B32 B32] (CONDITIONAL) { v_cmp_i32 192, v_cmp_u32 200 }
    Vopc [Mask] [I64 I64] (CONDITIONAL) { v_cmp_i64 224 }
    Vopc [Mask] [B64 B64] (CONDITIONAL) { v_cmp_u64 232 }
    Vopc [Mask] [F16 F16] (CONDITIONAL WRITES_EXEC) { v_cmpx_f16 48 }
    Vopc [Mask] [F32 F32] (CONDITIONAL WRITES_EXEC) { v_cmpx_f32 80 }
    Vopc [Mask] [F64 F64] (CONDITIONAL WRITES_EXEC) { v_cmpx_f64 112 }
    Vopc [Mask] [B16 B16] (CONDITIONAL WRITES_EXEC) { v_cmpx_i16 176, v_cmpx_u16 184 }
    Vopc [Mask] [B32 B32] (CONDITIONAL WRITES_EXEC) { v_cmpx_i32 208, v_cmpx_u32 216 }
    Vopc [Mask] [I64 I64] (CONDITIONAL WRITES_EXEC) { v_cmpx_i64 240 }
    Vopc [Mask] [B64 B64] (CONDITIONAL WRITES_EXEC) { v_cmpx_u64 248 }

    Vop3 [F32] [F32 F32 F32] () {
        v_mad_legacy_f32 448, v_mad_f32 449, v_fma_f32 459, v_min3_f32 464, v_max3_f32 467, v_med3_f32 470,
        v_div_fixup_f32 478,
    }
    Vop3 [B32] [B32 B32 B32] (SATURATES) {
        v_mad_i32_i24 450, v_mad_u32_u24 451, v_sad_u8 473, v_sad_hi_u8 474, v_sad_u16 475, v_sad_u32 476,
        v_msad_u8 484,
    }
    Vop3 [B32] [B32 B32 B32] () {
        v_bfe_u32 456, v_bfe_i32 457, v_bfi_b32 458, v_lerp_u8 461, v_alignbit_b32 462, v_alignbyte_b32 463,
        v_min3_i32 465, v_min3_u32 466, v_max3_i32 468, v_max3_u32 469, v_med3_i32 471, v_med3_u32 472,
        v_perm_b32 493, v_xad_u32 499, v_lshl_add_u32 509, v_add_lshl_u32 510, v_add3_u32 511,
        v_lshl_or_b32 512, v_and_or_b32 513, v_or3_b32 514,
    }
    Vop3 [B32] [F32 B32 B32] () { v_cvt_pk_u8_f32 477 }
    Vop3 [F64] [F64 F64 F64] () { v_fma_f64 460, v_div_fixup_f64 479 }
    Vop3 [F32 Mask] [F32 F32 F32] () { v_div_scale_f32 480 }
    Vop3 [F64 Mask] [F64 F64 F64] () { v_div_scale_f64 481 }
    Vop3 [F32] [F32 F32 F32] (READS_VCC) { v_div_fmas_f32 482 }
    Vop3 [F64] [F64 F64 F64] (READS_VCC) { v_div_fmas_f64 483 }
    Vop3 [B64 Mask] [B32 B32 B64] (SATURATES) { v_mad_u64_u32 488 }
    Vop3 [B64 Mask] [B32 B32 I64] (SATURATES) { v_mad_i64_i32 489 }
    Vop3 [F16] [F16 F16 F16] () { v_mad_legacy_f16 490, v_fma_legacy_f16 494, v_div_fixup_legacy_f16 495 }
    Vop3 [B16] [B16 B16 B16] (SATURATES) { v_mad_legacy_u16 491, v_mad_legacy_i16 492 }
    Vop3 [B32] [B16 B16 B32] (SELECTS_HALVES SATURATES) { v_mad_u32_u16 497, v_mad_i32_i16 498 }
    Vop3 [F16] [F16 F16 F16] (SELECTS_HALVES) {
        v_min3_f16 500, v_max3_f16 503, v_med3_f16 506, v_mad_f16 515, v_fma_f16 518, v_div_fixup_f16 519,
    }
    Vop3 [B16] [B16 B16 B16] (SELECTS_HALVES SATURATES) {
        v_min3_i16 501, v_min3_u16 502, v_max3_i16 504, v_max3_u16 505, v_med3_i16 507, v_med3_u16 508,
        v_mad_u16 516, v_mad_i16 517,
    }
    Vop3 [F64] [F64 F64] (COMMUTES) { v_add_f64 640, v_mul_f64 641, v_min_f64 642, v_max_f64 643 }
    Vop3 [F64] [F64 B32] () { v_ldexp_f64 644, v_trig_preop_f64 658 }
    Vop3 [B32] [B32 B32] (COMMUTES) { v_mul_lo_u32 645, v_mul_hi_u32 646, v_mul_hi_i32 647 }
    Vop3 [F32] [F32 B32] () { v_ldexp_f32 648 }
    Vop3 [B32] [B32 B32] (SCALAR_RESULT) { v_readlane_b32 649 }
    Vop3 [B32] [B32 B32] (ACCUMULATES) { v_writelane_b32 650 }
    Vop3 [B32] [B32 B32] () {
        v_bcnt_u32_b32 651, v_mbcnt_lo_u32_b32 652, v_mbcnt_hi_u32_b32 653, v_bfm_b32 659,
        v_cvt_pk_u16_u32 663, v_cvt_pk_i16_i32 664,
    }
    Vop3 [B64] [B32 B64] () { v_lshlrev_b64 655, v_lshrrev_b64 656 }
    Vop3 [B64] [B32 I64] () { v_ashrrev_i64 657 }
    Vop3 [B32] [F32 F32] () { v_cvt_pknorm_i16_f32 660, v_cvt_pknorm_u16_f32 661, v_cvt_pkrtz_f16_f32 662 }
    Vop3 [B32] [B32 B32] (SATURATES) { v_add_i32 668, v_sub_i32 669 }
    Vop3 [B16] [B16 B16] (SELECTS_HALVES SATURATES) { v_add_i16 670, v_sub_i16 671 }
    Vop3 [B32] [F16 F16] (SELECTS_HALVES) { v_cvt_pknorm_i16_f16 665, v_cvt_pknorm_u16_f16 666, v_pack_b32_f16 672 }

    Vop3p [B16x2] [B16x2 B16x2 B16x2] (SATURATES) { v_pk_mad_i16 0, v_pk_mad_u16 9 }
    Vop3p [B16x2] [B16x2 B16x2] (SATURATES) {
        v_pk_mul_lo_u16 1, v_pk_add_i16 2, v_pk_sub_i16 3, v_pk_lshlrev_b16 4, v_pk_lshrrev_b16 5,
        v_pk_ashrrev_i16 6, v_pk_max_i16 7, v_pk_min_i16 8, v_pk_add_u16 10, v_pk_sub_u16 11,
        v_pk_max_u16 12, v_pk_min_u16 13,
    }
    Vop3p [F16x2] [F16x2 F16x2 F16x2] () { v_pk_fma_f16 14 }
    Vop3p [F16x2] [F16x2 F16x2] () { v_pk_add_f16 15, v_pk_mul_f16 16, v_pk_min_f16 17, v_pk_max_f16 18 }
    Vop3p [F32] [F16 F16 F16] (MIXED) { v_mad_mix_f32 32 }
    Vop3p [F16] [F16 F16 F16] (MIXED ACCUMULATES) { v_mad_mixlo_f16 33, v_mad_mixhi_f16 34 }

    Ds [] [B32 B32] (STORES) {
        ds_add_u32 0, ds_sub_u32 1, ds_rsub_u32 2, ds_inc_u32 3, ds_dec_u32 4, ds_min_i32 5, ds_max_i32 6,
        ds_min_u32 7, ds_max_u32 8, ds_and_b32 9, ds_or_b32 10, ds_xor_b32 11, ds_write_b32 13,
        ds_min_f32 18, ds_max_f32 19, ds_add_f32 21, ds_write_b8 30, ds_write_b16 31,
        ds_write_b8_d16_hi 84, ds_write_b16_d16_hi 85,
    }
    Ds [] [B32 B32 B32] (STORES) { ds_mskor_b32 12, ds_cmpst_b32 16 }
    Ds [] [B32 B32 B32] (STORES TWO_OFFSETS) { ds_write2_b32 14, ds_write2st64_b32 15 }
    Ds [B32] [B32 B32] (STORES) {
        ds_add_rtn_u32 32, ds_sub_rtn_u32 33, ds_rsub_rtn_u32 34, ds_inc_rtn_u32 35, ds_dec_rtn_u32 36,
        ds_min_rtn_i32 37, ds_max_rtn_i32 38, ds_min_rtn_u32 39, ds_max_rtn_u32 40, ds_and_rtn_b32 41,
        ds_or_rtn_b32 42, ds_xor_rtn_b32 43, ds_wrxchg_rtn_b32 45, ds_min_rtn_f32 50, ds_max_rtn_f32 51,
        ds_add_rtn_f32 53,
    }
    Ds [B32] [B32 B32 B32] (STORES) { ds_mskor_rtn_b32 44, ds_cmpst_rtn_b32 48 }
    Ds [B32] [B32] () { ds_read_b32 54, ds_read_i8 57, ds_read_u8 58, ds_read_i16 59, ds_read_u16 60, ds_swizzle_b32 61 }
    Ds [B64] [B32] (TWO_OFFSETS) { ds_read2_b32 55, ds_read2st64_b32 56 }
    Ds [B32] [B32 B32] () { ds_permute_b32 62, ds_bpermute_b32 63 }
    Ds [] [B32 B64] (STORES) {
        ds_add_u64 64, ds_sub_u64 65, ds_rsub_u64 66, ds_inc_u64 67, ds_dec_u64 68, ds_min_i64 69,
        ds_max_i64 70, ds_min_u64 71, ds_max_u64 72, ds_and_b64 73, ds_or_b64 74, ds_xor_b64 75,
        ds_write_b64 77, ds_min_f64 82, ds_max_f64 83,
    }
    Ds [] [B32 B64 B64] (STORES) { ds_mskor_b64 76, ds_cmpst_b64 80 }
    Ds [] [B32 B64 B64] (STORES TWO_OFFSETS) { ds_write2_b64 78, ds_write2st64_b64 79 }
    Ds [B32] [B32] () {
        ds_read_u8_d16 86, ds_read_u8_d16_hi 87, ds_read_i8_d16 88, ds_read_i8_d16_hi 89,
        ds_read_u16_d16 90, ds_read_u16_d16_hi 91,
    }
    Ds [B64] [B32 B64] (STORES) {
        ds_add_rtn_u64 96, ds_sub_rtn_u64 97, ds_rsub_rtn_u64 98, ds_inc_rtn_u64 99, ds_dec_rtn_u64 100,
        ds_min_rtn_i64 101, ds_max_rtn_i64 102, ds_min_rtn_u64 103, ds_max_rtn_u64 104, ds_and_rtn_b64 105,
        ds_or_rtn_b64 106, ds_xor_rtn_b64 107, ds_wrxchg_rtn_b64 109, ds_min_rtn_f64 114, ds_max_rtn_f64 115,
    }
    Ds [B64] [B32 B64 B64] (STORES) { ds_mskor_rtn_b64 108, ds_cmpst_rtn_b64 112 }
    Ds [B64] [B32] () { ds_read_b64 118 }
    Ds [B128] [B32] (TWO_OFFSETS) { ds_read2_b64 119, ds_read2st64_b64 120 }
    Ds [] [B32 B96] (STORES) { ds_write_b96 222 }
    Ds [] [B32 B128] (STORES) { ds_write_b128 223 }
    Ds [B96] [B32] () { ds_read_b96 254 }
    Ds [B128] [B32] () { ds_read_b128 255 }

    Memory [B32] [B64] () {
        load_ubyte 16, load_sbyte 17, load_ushort 18, load_sshort 19, load_dword 20, load_ubyte_d16 32,
        load_ubyte_d16_hi 33, load_sbyte_d16 34, load_sbyte_d16_hi 35, load_short_d16 36, load_short_d16_hi 37,
    }
    Memory [B64] [B64] () { load_dwordx2 21 }
    Memory [B96] [B64] () { load_dwordx3 22 }
    Memory [B128] [B64] () { load_dwordx4 23 }
    Memory [] [B64 B32] (STORES) {
        store_byte 24, store_byte_d16_hi 25, store_short 26, store_short_d16_hi 27, store_dword 28,
    }
    Memory [] [B64 B64] (STORES) { store_dwordx2 29 }
    Memory [] [B64 B96] (STORES) { store_dwordx3 30 }
    Memory [] [B64 B128] (STORES) { store_dwordx4 31 }
    Memory [B32] [B64 B32] (STORES ATOMIC) {
        atomic_swap 64, atomic_add 66, atomic_sub 67, atomic_smin 68, atomic_umin 69, atomic_smax 70,
        atomic_umax 71, atomic_and 72, atomic_or 73, atomic_xor 74, atomic_inc 75, atomic_dec 76,
    }
    Memory [B32] [B64 B64] (STORES ATOMIC) { atomic_cmpswap 65 }
    Memory [B64] [B64 B64] (STORES ATOMIC) {
        atomic_swap_x2 96, atomic_add_x2 98, atomic_sub_x2 99, atomic_smin_x2 100, atomic_umin_x2 101,
        atomic_smax_x2 102, atomic_umax_x2 103, atomic_and_x2 104, atomic_or_x2 105, atomic_xor_x2 106,
        atomic_inc_x2 107, atomic_dec_x2 108,
    }
    Memory [B64] [B64 B128] (STORES ATOMIC) { atomic_cmpswap_x2 97 }
    Cache [] [] () { buffer_wbinvl1 62, buffer_wbinvl1_vol 63 }
}
