//! A full disk and a closed pipe give a message, and leave the old output whole.

use std::process::Command;

use crate::{Folder, Outcome};

fn under_limit(limit: &str, folder: &Folder, line: &str) -> Outcome {
    let command = folder.command(line);
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", &format!("ulimit {limit}; exec \"$@\""), "sh"])
        .arg(command.get_program())
        .args(command.get_args());
    Outcome::of(shell.current_dir(folder.path(".")).env("TMPDIR", folder.path(".")), b"")
}

#[test]
fn a_write_that_fails_leaves_the_old_file_and_no_other() {
    let folder = Folder::new().with("out", "old");
    for line in [
        "compile pair.tir -o out",
        "disasm pair.tir -o out",
        "report pair.tir -o out",
        "run pair.tir -k add --global 1 --arg out:u32:1=out --arg u32:1",
    ] {
        // No file can grow, which is how a full disk looks.
        under_limit("-f 0", &folder, line).fails(1, "out: cannot write: File too large");
        assert_eq!(folder.read("out"), b"old");
        assert_eq!(folder.names("."), ["out", "pair.tir"]);
    }
}

#[test]
fn a_small_compilation_needs_little_address_space() {
    for limit in ["-v 150000", "-d 50000"] {
        assert!(under_limit(limit, &Folder::new(), "compile pair.tir -j1 --stats").ok().contains("add"));
    }
}

#[test]
fn a_closed_pipe_is_a_message() {
    let folder = Folder::new();
    for line in
        ["disasm pair.tir", "compile pair.tir --stats", "info pair.tir", "targets", "man", "--help", "-V"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        // Another test's child may hold the reading end for the moment before it starts its program.
        while std::io::Write::write(&mut &writer, b"x").is_ok() {}
        let output = folder.command(line).stdout(writer).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{line}");
        assert!(
            output.stderr.starts_with(b"error: cannot write to standard output: Broken pipe"),
            "{output:?}"
        );
    }
}

#[test]
fn no_command_writes_over_its_source() {
    let folder = Folder::new();
    for command in ["compile", "report", "disasm", "opt --passes simplify"] {
        folder.run(&format!("{command} pair.tir -o ./pair.tir")).fails(2, "both the input and the output");
    }
    assert_eq!(folder.read("pair.tir"), crate::PAIR.as_bytes());
}
