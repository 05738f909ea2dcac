//! The command on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;

use rustix::fs::OFlags;
use rustix::pty::{self, OpenptFlags};

use super::sandbox::{Sandbox, npy};

/// The screen to read, and the terminal to give to the command.
fn terminal() -> (File, File) {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let path = pty::ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
    let terminal = File::options().write(true).custom_flags(OFlags::NOCTTY.bits() as i32).open(path);
    (screen.into(), terminal.unwrap())
}

/// The exit code, and all that is shown on standard output.
fn shown(sandbox: &Sandbox, line: &str) -> (Option<i32>, String) {
    let (mut screen, mut terminal) = terminal();
    let output = sandbox.command(line).stdout(terminal.try_clone().unwrap()).output().unwrap();
    terminal.write_all(b"$").unwrap();
    let bytes = std::iter::repeat_with(|| {
        let mut byte = [0];
        screen.read_exact(&mut byte).unwrap();
        byte[0]
    });
    (output.status.code(), String::from_utf8(bytes.take_while(|&byte| byte != b'$').collect()).unwrap())
}

#[test]
fn binary_is_refused() {
    let sandbox = Sandbox::with("a.npy", npy("|i1", "(1,)", &[27]));
    for format in ["tbf", "npy", "safetensors"] {
        assert_eq!(shown(&sandbox, &format!("convert a.npy - --to {format}")), (Some(2), String::new()));
    }
}

#[test]
fn labels_are_escaped_there_and_nowhere_else() {
    let sandbox = Sandbox::with("a.json", r#"{"type":"tensor<int8>(k{})","cells":{"é\u001b[2J":1}}"#);
    let (code, text) = shown(&sandbox, "convert a.json - --to literal");
    assert!(code == Some(0) && text.contains("é\\u001b[2J") && !text.contains('\x1b'), "{text:?}");
    assert!(sandbox.run("convert a.json - --to literal").text().contains("é\x1b[2J"));
}
