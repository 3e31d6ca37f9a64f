//! Which values and jumps are divergent. In each case, a line that ends in `; D` holds a divergent value or jump, and
//! one that ends in `; U` a uniform one.

use treepie_ir::Op;
use treepie_ir::text::parse_file;
use treepie_opt::Divergence;

fn check(body: &str) {
    let head =
        "kernel @k(%out: buffer, %n: b32) {\n%id = system(lane)\n%lanes = ult %id, 3\n%all = ult %n, 3";
    let text = format!("{head}{body}}}");
    let module = parse_file("case", &text).unwrap();
    let function = &module.functions[0];
    let divergence = Divergence::new(function);
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| line.contains(';')) {
        let is_on_line =
            |&inst: &_| module.place(function[inst].location).is_some_and(|place| place.line == number);
        let inst = function.insts().find(is_on_line).unwrap();
        let is_jump = matches!(function[inst].op, Op::If | Op::Break);
        let found = if is_jump { divergence.is_divergent_jump(inst) } else { divergence.is_divergent(inst) };
        assert_eq!(found, line.ends_with('D'), "{line}");
    }
}

#[test]
fn a_counter_is_uniform_inside_a_loop_that_lanes_leave_apart_but_not_after_it() {
    check(
        "
        %last = loop 'l (%i = 0) {
          %done = ieq %i, %id       ; D
          if %done {                ; D
            break 'l %i             ; D
          }
          %next = iadd %i, 1        ; U
          if %all {                 ; U
            break 'l 0              ; D
          }
          continue %next
        }
        %after = imul %last, 7      ; D
        ",
    );
}

#[test]
fn a_jump_past_waiting_lanes_is_divergent() {
    check(
        "
        block 'outer {
          block 'inner {
            if %lanes { break 'inner }
            if %all {               ; U
              break 'outer          ; D
            }
          }
        }
        ",
    );
}

#[test]
fn lanes_that_have_met_again_or_left_for_further_out_do_not_hinder_a_jump() {
    check(
        "
        %x = loop 'l (%i = 0) {
          if %lanes { store(global) %out, 0, %i }
          if %all {
            break 'l %i             ; U
          }
          continue %n
        }
        %y = iadd %x, 1             ; U
        block 'inner {
          if %lanes {
            return                  ; D
          }
          if %all {
            break 'inner            ; U
          }
        }
        ",
    );
}

#[test]
fn divergence_comes_round_a_loop() {
    check(
        "
        loop 'l (%a = 0, %b = 0, %c = 0) {
          %x = iadd %a, 1           ; D
          %y = iadd %c, 1           ; U
          if %all { break 'l }
          continue %b, %id, %y
        }
        ",
    );
}

#[test]
fn subgroup_operations_and_memory_have_rules_of_their_own() {
    check(
        "
        %votes = ballot %lanes                          ; U
        %first = read_first %id                         ; U
        %sum = reduce(iadd) %id                         ; U
        %part = reduce(iadd cluster=4) %n               ; D
        %scan = inclusive_scan(iadd) %n                 ; D
        %one = shuffle %id, %n                          ; U
        %each = shuffle %id, %id                        ; D
        %same: b32 = load(global) %out, %n              ; U
        %own: b32 = load(private) %n, 0                 ; D
        %old = atomic(add global relaxed) %out, 0, %n   ; D
        ",
    );
}
