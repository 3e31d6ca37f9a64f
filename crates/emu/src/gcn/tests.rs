//! Runs the cases of `cases.s`. Each is a kernel's body, and after the last `; ` what it must give.
//!
//! The body finds its local id in `v0` and a buffer of 512 bytes in `s[8:9]`. It gives the values of `v1` in
//! the first lanes, or a fault whose text holds the given words.

use treepie_launch::{Argument, Grid, Launch, Memory};

use crate::Program;

const ITEMS: u32 = 128;

fn run(body: &str) -> Result<Vec<u32>, String> {
    let source = format!(
        "k: s_load_dwordx2 s[8:9], s[4:5], 0
        s_add_u32 s0, s0, s7
        v_lshlrev_b32 v15, 2, v0
        s_waitcnt 0
        {body}
        s_waitcnt 0
        global_store_dword v15, v1, s[8:9]
        s_endpgm
        .amdhsa_kernel k
        .amdhsa_group_segment_fixed_size 512
        .amdhsa_kernarg_size 8
        .amdhsa_private_segment_fixed_size 16
        .amdhsa_user_sgpr_private_segment_buffer 1
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_sgpr_private_segment_wavefront_offset 1
        .amdhsa_float_denorm_mode_32 3
        .amdhsa_next_free_vgpr 16
        .amdhsa_next_free_sgpr 32
        .end_amdhsa_kernel
        .amdgpu_metadata
        amdhsa.kernels: [{{ .name: k, .symbol: k.kd, .kernarg_segment_size: 8, .max_flat_workgroup_size: {ITEMS},
          .sgpr_count: 38, .vgpr_count: 16, .args: [{{ .offset: 0, .size: 8, .value_kind: global_buffer }}] }}]
        .end_amdgpu_metadata"
    );
    let mut memory = Memory::new();
    let program = Program::load(&treepie_gcn_isa::assemble(&source).unwrap().write(), &mut memory).unwrap();
    let buffer = memory.allocate("out", 4 * u64::from(ITEMS)).unwrap();
    let mut launch =
        Launch::new(Grid::new(&[ITEMS.into()], &[ITEMS]), vec![Argument::Buffer(buffer.address())]);
    (launch.options.check_undefined, launch.options.step_limit) = (true, 1000);
    program.kernels[0].launch(&memory, &launch).map_err(|error| error.to_string())?;
    Ok(buffer.to_vec().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

#[test]
fn each_case_gives_its_values_or_its_fault() {
    for case in include_str!("cases.s").split("\n\n") {
        let (body, expected) = case.trim().rsplit_once("; ").unwrap();
        match run(body) {
            Ok(values) => {
                let shown: Vec<_> = values
                    .iter()
                    .take(expected.split(' ').count())
                    .map(|value| format!("{value:x}"))
                    .collect();
                assert_eq!(shown.join(" "), expected, "{case}");
            }
            Err(fault) => {
                assert!(expected.contains(' ') && fault.contains(expected), "{case}\ngave: {fault}")
            }
        }
    }
}
