//! Where results go, and what a failure leaves behind.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;

use super::sandbox::{Sandbox, floats, fortran_npy, npy};

const LITERAL: &str = "tensor<int8>(x[2]):[1, 2]";

#[test]
fn a_late_failure_leaves_the_old_file_and_nothing_else() {
    let mut values = vec![1.0; 500_000];
    values[499_999] = f32::INFINITY;
    let sandbox = Sandbox::with("a.npy", npy("<f4", "(500000,)", &floats(&values)));
    sandbox.write("a.tbf", "old");
    sandbox.run("convert a.npy a.tbf --reject-non-finite").fails(1, &["at [499999]"]);
    assert_eq!(sandbox.read("a.tbf"), b"old");
    assert_eq!(sandbox.list(""), ["a.npy", "a.tbf"]);
}

#[test]
fn a_signal_leaves_the_old_file_and_nothing_else() {
    let sandbox = Sandbox::with("a.tbf", "old");
    let mut child = sandbox.command("convert - a.tbf --from npy").spawn().unwrap();
    // More than a pipe holds, so the command is at work when this returns.
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(&npy("|i1", "(9000000,)", &vec![0; 4 << 20])).unwrap();
    assert_eq!(sandbox.list("").len(), 2);
    sandbox.shell(&format!("kill -TERM {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(sandbox.list(""), ["a.tbf"]);
    assert_eq!(sandbox.read("a.tbf"), b"old");
}

#[test]
fn a_file_converts_onto_itself() {
    let sandbox = Sandbox::with("a.npy", npy("|i1", "(400000,)", &[3; 400_000]));
    sandbox.run("convert a.npy a.npy --element-type float32").bytes();
    assert!(sandbox.read("a.npy") == npy("<f4", "(400000,)", &floats(&vec![3.0; 400_000])));
}

#[test]
fn a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode() {
    let sandbox = Sandbox::with("a.literal", LITERAL);
    sandbox.write("old.hex", "old");
    fs::set_permissions(sandbox.path("old.hex"), Permissions::from_mode(0o604)).unwrap();
    sandbox.shell("umask 027; \"$0\" convert a.literal new.hex; \"$0\" convert a.literal old.hex");
    let mode = |name| fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("new.hex"), mode("old.hex")), (0o640, 0o604));
    assert_eq!(sandbox.read("old.hex"), b"0102\n");
}

#[test]
fn links_are_followed_and_stay_links() {
    let sandbox = Sandbox::with("a.literal", LITERAL);
    fs::create_dir(sandbox.path("links")).unwrap();
    sandbox.write("old", "old");
    for target in ["old", "absent"] {
        let link = format!("links/{target}.hex");
        symlink(format!("../{target}"), sandbox.path(&link)).unwrap();
        sandbox.run(&format!("convert a.literal {link}")).bytes();
        assert!(sandbox.path(&link).is_symlink());
        assert_eq!(sandbox.read(target), b"0102\n");
    }
    symlink("loop.hex", sandbox.path("loop.hex")).unwrap();
    sandbox.run("convert a.literal loop.hex").fails(1, &["cannot write loop.hex"]);
}

#[test]
fn pipes_and_redirections_are_written_directly() {
    let sandbox = Sandbox::with("a.literal", LITERAL);
    sandbox.shell("mkfifo fifo.hex");
    let child = sandbox.command("convert a.literal fifo.hex").spawn().unwrap();
    assert_eq!(sandbox.read("fifo.hex"), b"0102\n");
    assert!(child.wait_with_output().unwrap().status.success());
    assert!(fs::metadata(sandbox.path("fifo.hex")).unwrap().file_type().is_fifo());

    sandbox
        .shell("echo first > log; \"$0\" convert - /dev/stdout --from literal --to hex < a.literal >> log");
    assert_eq!(sandbox.read("log"), b"first\n0102\n");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let sandbox = Sandbox::with("a.npy", npy("|i1", "(2000000,)", &vec![0; 2_000_000]));
    let mut child = sandbox.command("convert a.npy - --to text").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));

    for line in ["inspect a.npy", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(line).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    }
}

#[test]
fn the_file_at_fault_is_named() {
    let sandbox = Sandbox::with("a.literal", LITERAL);
    sandbox.run("convert absent.npy a.tbf").fails(1, &["cannot read absent.npy"]);
    sandbox.run("convert a.literal absent/a.tbf").fails(1, &["cannot write absent/a.tbf"]);
    assert_eq!(sandbox.list(""), ["a.literal"]);
}

#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_the_input() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command("convert - - --from npy --to tbf")
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(&npy("|i1", "(256, 1048576)", &[])).unwrap();
    let row = vec![1; 1 << 20];
    (0..256).for_each(|_| stdin.write_all(&row).unwrap());
    // The command lives until its input is closed.
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    drop(stdin);
    assert!(child.wait().unwrap().success());
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
    assert!(peak.parse::<u64>().unwrap() < 64 << 10, "{peak} KiB");
}

#[cfg(target_os = "linux")]
#[test]
fn a_transpose_beyond_the_machine_is_refused_at_once() {
    let start = fortran_npy("<f4", "(2000000, 500000000)", &vec![0; 1 << 20]);
    let outcome = Sandbox::new().pipe("convert - - --from npy --to tbf", &start);
    outcome.fails(1, &["transposing", "TMPDIR", "it takes 4000000000000000 bytes"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_transpose_goes_through_a_file() {
    let (rows, columns) = (16_001, 768);
    let data: Vec<_> = (0..rows * columns).map(|index| (index % 127) as u8).collect();
    let sandbox = Sandbox::with("f.npy", fortran_npy("|i1", "(16001, 768)", &data));
    let mut child = sandbox.command("convert f.npy - --to tbf --cell-type double").spawn().unwrap();
    let (mut stdout, mut out) = (child.stdout.take().unwrap(), vec![0; 7 * data.len()]);
    stdout.read_exact(&mut out).unwrap();
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    stdout.read_to_end(&mut out).unwrap();
    assert!(child.wait().unwrap().success());
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
    assert!(peak.parse::<usize>().unwrap() << 10 < 6 * data.len(), "{peak} KiB");
    let cells = out[out.len() - 8 * data.len()..].as_chunks().0;
    for index in (0..data.len()).step_by(101) {
        assert_eq!(
            f64::from_be_bytes(cells[index]),
            f64::from(data[index % columns * rows + index / columns])
        );
    }
}

#[test]
fn a_limit_on_the_size_of_files_is_an_error_that_leaves_nothing() {
    let sandbox = Sandbox::with("a.npy", npy("|i1", "(400000,)", &[3; 400_000]));
    sandbox.write("a.tbf", "old");
    sandbox.shell("ulimit -f 16; \"$0\" convert a.npy a.tbf 2> log || test $? = 1");
    assert!(sandbox.read("log").starts_with(b"error: cannot write a.tbf: File too large"));
    assert_eq!(sandbox.read("a.tbf"), b"old");
    assert_eq!(sandbox.list(""), ["a.npy", "a.tbf", "log"]);
}
