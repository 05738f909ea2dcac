//! What a message is charged as it arrives, on a paused clock.

use tokio::time::advance;

use super::*;
use crate::service::{Budget, Rank};

const MIB: usize = 1 << 20;

fn budget() -> Arc<Budget> {
    Arc::new(Budget::new(256 << 20, 1 << 20))
}

fn inbox(budget: &Arc<Budget>, method: &str) -> Inbox {
    let account = Arc::new(Account::new(budget.clone(), Rank::New));
    Inbox::new(account, Method::of(&format!("/tensorwire.v1.CodecService/{method}")), 16 << 20)
}

fn prefix(len: usize) -> Vec<u8> {
    [&[0], &(len as u32).to_be_bytes()[..]].concat()
}

fn used(budget: &Budget) -> usize {
    budget.used() as usize
}

#[tokio::test(start_paused = true)]
async fn a_length_alone_holds_next_to_nothing() {
    let budget = budget();
    for method in ["Encode", "EncodeStream"] {
        let mut inbox = inbox(&budget, method);
        inbox.push(&[prefix(16 * MIB), vec![0]].concat()).unwrap();
        assert!(used(&budget) < 1000);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fast_message_pays_for_itself_and_its_reply_early_and_gives_that_back_if_it_stops() {
    let budget = budget();
    let mut inbox = inbox(&budget, "Encode");
    inbox.push(&[prefix(16 * MIB), vec![0; MIB]].concat()).unwrap();
    assert_eq!(used(&budget), 2 * (16 * MIB + PREFIX));
    advance(Duration::from_secs(3)).await;
    inbox.review();
    assert!((MIB..2 * MIB).contains(&used(&budget)));
    inbox.push(&vec![0; 15 * MIB]).unwrap();
    assert_eq!(inbox.pop().unwrap().len(), 16 * MIB + PREFIX);
}

#[tokio::test(start_paused = true)]
async fn a_slow_message_holds_about_what_has_come_and_goes_before_new_calls() {
    let budget = budget();
    let (mut slow, others) = (inbox(&budget, "Encode"), Account::new(budget.clone(), Rank::New));
    slow.push(&prefix(16_000_000)).unwrap();
    for second in 1..=80 {
        advance(Duration::from_secs(1)).await;
        others.trim(&[(Part::Base, 0)]);
        slow.review();
        assert!(second < 4 || used(&budget) < second * 250_000 + 300_000);
        if second > 3 {
            others.charge(&[(Part::Base, budget.for_large_calls() - budget.used())]).unwrap();
        }
        slow.push(&vec![0; 200_000]).unwrap();
    }
    assert!(slow.has_messages());
}

#[tokio::test(start_paused = true)]
async fn a_message_that_would_not_fit_now_is_refused_at_its_length() {
    let budget = budget();
    let others = Account::new(budget.clone(), Rank::New);
    others.charge(&[(Part::Base, 200 << 20)]).unwrap();
    assert_eq!(inbox(&budget, "Encode").push(&prefix(15 * MIB)).unwrap_err().reason(), "OVERLOADED");
    inbox(&budget, "Encode").push(&prefix(11 * MIB)).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_stream_of_short_messages_is_packed_and_is_admitted_or_refused_within_a_mebibyte() {
    let budget = budget();
    let message = [prefix(6), vec![7; 6]].concat();
    let mut admitted = inbox(&budget, "EncodeStream");
    (0..90_000).for_each(|_| admitted.push(&message).unwrap());
    assert!(
        admitted.blocks.iter().map(Vec::capacity).sum::<usize>() == admitted.held()
            && admitted.blocks.len() < 130
    );
    assert!(used(&budget) < MIB + MIB / 8);

    let others = Account::new(budget.clone(), Rank::New);
    others.charge(&[(Part::Base, (223 << 20) - budget.used())]).unwrap();
    let mut refused = inbox(&budget, "EncodeStream");
    assert!(
        (0..90_000).any(|_| refused.push(&message).is_err_and(|refusal| refusal.reason() == "OVERLOADED"))
    );
}
