//! The budget and admission, on a paused clock.

use std::time::Duration;

use tokio::time::timeout;

use super::*;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const LONG: Duration = Duration::from_hours(1);

fn budget(mebibytes: u64) -> Arc<Budget> {
    Arc::new(Budget::new(mebibytes * MIB, MIB))
}

fn call(budget: &Arc<Budget>, rank: Rank, bytes: u64) -> Result<Account, Refusal> {
    let account = Account::new(budget.clone(), rank);
    account.charge(&[(Part::Base, bytes)]).map(|()| account)
}

fn stream(budget: &Arc<Budget>, width: Width) -> Result<Account, Refusal> {
    let account = call(budget, Rank::New, 13 * KIB)?;
    if width == Width::Wide {
        account.expect_wide();
    }
    account.admit_stream().map(|()| account)
}

/// All that are admitted before the first is told to retry.
fn fill(admit: impl Fn() -> Result<Account, Refusal>) -> Vec<Account> {
    let admitted = std::iter::repeat_with(&admit).take(100_000).map_while(Result::ok).collect();
    assert_eq!(admit().err().unwrap().reason(), "OVERLOADED");
    admitted
}

#[test]
fn each_kind_of_call_finds_room_when_those_below_it_have_taken_all_they_can() {
    let budget = budget(256);
    let kinds = [
        (Rank::New, MIB, 224),
        (Rank::UnderWay, MIB, 12),
        (Rank::New, 256 * KIB, 32),
        (Rank::New, 64 * KIB, 160),
        (Rank::Probe, 16 * KIB, 128),
    ];
    let admitted = kinds.map(|(rank, bytes, _)| fill(|| call(&budget, rank, bytes)));
    assert_eq!(admitted.each_ref().map(Vec::len), kinds.map(|(_, _, count)| count));
    assert_eq!(budget.used(), 256 * MIB);
    drop(admitted);
    assert_eq!(budget.used(), 0);
}

#[test]
fn what_could_never_fit_is_not_told_to_retry() {
    let budget = budget(256);
    let _other = call(&budget, Rank::New, 200 * MIB).unwrap();
    for rank in [Rank::New, Rank::UnderWay] {
        assert_eq!(call(&budget, rank, 224 * MIB).err().unwrap().reason(), "OVERLOADED");
        assert_eq!(call(&budget, rank, 224 * MIB + 1).err().unwrap().reason(), "MEMORY_LIMIT");
    }
    assert_eq!(call(&budget, Rank::New, 1).unwrap().take(u64::MAX), Err(Shortage::Never));
    assert_eq!(budget.used(), 200 * MIB);
}

#[test]
fn a_share_stays_at_its_largest_until_it_is_trimmed_and_a_check_takes_nothing() {
    let budget = budget(256);
    let account = call(&budget, Rank::New, KIB).unwrap();
    account.charge(&[(Part::Received, 9 * MIB)]).unwrap();
    account.charge(&[(Part::Received, 0), (Part::Result, 4 * MIB)]).unwrap();
    account.check(&[(Part::Work, 100 * MIB)]).unwrap();
    assert_eq!(budget.used(), 9 * MIB + KIB);
    account.trim(&[(Part::Result, 2 * MIB)]);
    assert_eq!(budget.used(), 2 * MIB + KIB);
}

#[test]
fn an_admitted_stream_is_refused_only_what_is_not_flat() {
    let budget = budget(256);
    let streams = fill(|| stream(&budget, Width::Wide));
    let _rest = fill(|| call(&budget, Rank::Probe, KIB));
    let chunk = 256 * KIB + 16;
    let flat = [Part::Backlog, Part::Received, Part::InHand, Part::Inflated, Part::Result, Part::Sending];
    for stream in &streams {
        stream.charge(&flat.map(|part| (part, chunk))).unwrap();
        stream.charge(&[(Part::Parsed, 100)]).unwrap();
        assert_eq!(stream.charge(&[(Part::Received, MIB)]).unwrap_err().reason(), "OVERLOADED");
        assert_eq!(stream.take(MIB), Err(Shortage::Busy));
    }
    assert_eq!(streams.len(), 81);
}

#[tokio::test(start_paused = true)]
async fn narrow_streams_that_all_turn_wide_wait_and_all_get_their_turn() {
    let budget = budget(256);
    let streams = fill(|| stream(&budget, Width::Narrow));
    assert!(streams.len() >= 200);
    let run = async |stream: Account| {
        stream.expect_wide();
        stream.widen().await.unwrap();
        assert!(budget.used() <= 236 * MIB && !stream.must_widen());
        tokio::time::sleep(Duration::from_secs(1)).await;
    };
    let start = tokio::time::Instant::now();
    timeout(LONG, futures_util::future::join_all(streams.into_iter().map(run))).await.unwrap();
    assert!(start.elapsed() > Duration::from_secs(2), "some had to wait");
    assert_eq!(budget.used(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_budget_with_no_room_to_widen_admits_every_stream_as_wide() {
    let budget = budget(16);
    let streams = fill(|| stream(&budget, Width::Narrow));
    assert_eq!(streams.len(), 5);
    for stream in &streams {
        stream.expect_wide();
        timeout(LONG, stream.widen()).await.unwrap().unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_call_under_way_waits_for_room_and_not_for_ever() {
    let budget = budget(256);
    let (slow, new) = (call(&budget, Rank::UnderWay, MIB).unwrap(), call(&budget, Rank::New, MIB).unwrap());
    let (other, result) = (call(&budget, Rank::New, 220 * MIB).unwrap(), [(Part::Result, 16 * MIB)]);
    for (account, wait) in [(&new, Duration::ZERO), (&slow, PATIENCE)] {
        let start = tokio::time::Instant::now();
        assert_eq!(account.charge_patiently(&result).await.unwrap_err().reason(), "OVERLOADED");
        assert!(start.elapsed().abs_diff(wait) <= LOOK_AGAIN);
    }
    let other_ends = async {
        tokio::time::sleep(PATIENCE / 2).await;
        drop(other);
    };
    tokio::join!(slow.charge_patiently(&result), other_ends).0.unwrap();
}

#[test]
fn a_stream_that_was_refused_its_message_is_not_admitted_when_room_comes_free() {
    let budget = budget(256);
    for refused in [Account::charge, Account::check] {
        let (late, other) = (call(&budget, Rank::New, KIB).unwrap(), call(&budget, Rank::New, 223 * MIB));
        assert_eq!(refused(&late, &[(Part::Received, 2 * MIB)]).unwrap_err().reason(), "OVERLOADED");
        drop(other);
        assert_eq!(late.admit_stream().unwrap_err().reason(), "OVERLOADED");
    }
}
