//! Bad settings stop the start, and the manual has all the good ones.

use std::process::Command;

use tensorwire::codec::Reason;

use crate::support::assert_mentions;
use crate::support::calls::zeros;
use crate::support::process::{Server, output, serve};

pub fn failure(command: &mut Command) -> String {
    let output = output(command);
    assert!(matches!(output.status.code(), Some(1 | 2)), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_bad_setting_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    let cases = [
        ["--listen", "no port"],
        ["--listen", &taken],
        ["--admin-listen", &taken],
        ["--memory-budget", "lots"],
        ["--memory-budget", "8MiB"],
        ["--max-message-size", "4GiB"],
        ["--window-size", "1GiB"],
        ["--window-size", "1KiB"],
        ["--stall-timeout", "30"],
        ["--stall-timeout", "0s"],
        ["--drain-timeout", "100000000000y"],
        ["--min-rate", "0"],
        ["--max-connections", "0"],
        ["--threads", "0"],
        ["--log-format", "xml"],
        ["--tls-client-ca", "ca.pem"],
    ];
    for flags in cases {
        assert_mentions(failure(&mut serve(&flags)), &[flags[0]]);
    }
    assert_mentions(
        failure(serve(&[]).env("TENSORWIRE_MEMORY_BUDGET", "lots")),
        &["--memory-budget", "256MiB"],
    );
}

#[tokio::test]
async fn an_empty_variable_counts_as_unset() {
    let help = String::from_utf8(output(&mut serve(&["--help"])).stdout).unwrap();
    let names = help
        .split_whitespace()
        .filter(|word| word.starts_with("TENSORWIRE_"))
        .map(|word| word.split('=').next().unwrap());
    let unset: Vec<_> = names.filter(|name| !name.ends_with("LISTEN")).map(|name| (name, "")).collect();
    assert!(unset.len() > 10);
    let server = Server::spawn(serve(&[]).envs(unset));
    server.client().await.encode(zeros(4)).await.unwrap();
    assert!(output(server.probe().env("TENSORWIRE_HEALTH_TIMEOUT", "")).status.success());
}

#[test]
fn every_flag_has_a_variable_and_the_manual_has_every_flag_metric_and_reason() {
    let manual = include_str!("../../../docs/operations.md");
    let help = String::from_utf8(output(&mut serve(&["--help"])).stdout).unwrap();
    assert_mentions(&help, &["127.0.0.1:50051", "127.0.0.1:9464"]);
    let flags: Vec<_> = help
        .lines()
        .filter_map(|line| line.trim().strip_prefix("--")?.split_once(" <"))
        .map(|(flag, _)| flag)
        .collect();
    assert!(flags.len() > 10);
    for flag in flags {
        assert_mentions(&help, &[&format!("TENSORWIRE_{}", flag.to_uppercase().replace('-', "_"))]);
        assert_mentions(manual, &[&format!("`--{flag}`")]);
    }
    let metrics = Server::start(&[]).get("/metrics").1;
    let names = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    let reasons = Reason::ALL.iter().map(|&reason| match reason {
        Reason::OutputTooLarge => "REPLY_TOO_LARGE",
        Reason::MemoryBusy | Reason::SpillBusy => "OVERLOADED",
        _ => reason.name(),
    });
    assert_mentions(manual, &names.chain(reasons).collect::<Vec<_>>());
}
