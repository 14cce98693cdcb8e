//! Threads read the clock before they take the pool's lock, so calls reach it out of order.

use jiff::tz::TimeZone;
use proptest::collection::vec;
use proptest::prelude::{ProptestConfig, Strategy, any, prop_assert, prop_assert_eq, proptest};
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use quotapool_core::model::{Limit, Period};
use quotapool_core::{Lease, Moment, Unit};

use crate::declared::per;
use crate::fixture::*;

const LIMIT: u64 = 1000;

fn limited(period: Period) -> Rig {
    let unit = if period == Period::WhileOpen { Unit::Concurrent } else { Unit::Requests };
    Rig::of(config([account("a").limits(&[Limit { unit, period, ..per(LIMIT, 0.0) }])], on()))
}

fn lease_at(rig: &Rig, now: Moment) -> Lease {
    rig.pool.select(&request(), now).expect("the account has room")
}

fn counted(rig: &Rig) -> usize {
    (LIMIT as f64 - rig.remaining("a")[0]) as usize
}

/// For each request: when its thread read the clock, in seconds after the start, and whether the
/// request is sent. There are enough for a count to join some of them.
fn calls() -> impl Strategy<Value = Vec<(f64, bool)>> {
    let call = (select(vec![0, 1, 5, 400]), select(vec![0, 0, 1, 3, 20]), any::<bool>());
    vec(call, 1..700).prop_map(|calls| {
        let mut millis = 20;
        let timed = calls.into_iter().map(|(gap, lateness, is_sent)| {
            millis += gap;
            (f64::from(millis - lateness) / 1000.0, is_sent)
        });
        timed.collect()
    })
}

/// Takes every lease, and then gives back those of the requests that are not sent.
fn play(rig: &Rig, calls: &[(f64, bool)]) -> Vec<Lease> {
    let leases = calls.iter().map(|&(at, is_sent)| (lease_at(rig, rig.now() + secs(at)), is_sent));
    let (sent, unsent): (Vec<_>, Vec<_>) = leases.partition(|&(_, is_sent)| is_sent);
    unsent.into_iter().for_each(|(lease, _)| lease.abandon());
    sent.into_iter().map(|(lease, _)| lease).collect()
}

#[test]
fn two_requests_that_swapped_places_are_both_given_back() {
    for period in [Period::Rolling(secs(HOUR)), Period::Day(TimeZone::UTC)] {
        let mut rig = limited(period);
        play(&rig, &[(0.002, false), (0.001, false)]);
        rig.pass(1.0);
        assert_eq!(counted(&rig), 0);
    }
}

#[test]
fn a_late_request_does_not_end_the_count_of_the_one_before_it() {
    let mut rig = limited(Period::Rolling(secs(60.0)));
    let _open = play(&rig, &[(2.0, true), (1.0, true)]);
    rig.pass(61.5);
    assert!(counted(&rig) >= 1);
    rig.pass(0.5);
    assert_eq!(counted(&rig), 0);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(48)
    })]

    #[test]
    fn exactly_the_requests_that_were_sent_count(
        period in select(vec![Period::Rolling(secs(HOUR)), Period::Day(TimeZone::UTC), Period::WhileOpen]),
        calls in calls(),
    ) {
        let mut rig = limited(period);
        let sent = play(&rig, &calls);
        rig.pass(300.0);
        prop_assert_eq!(counted(&rig), sent.len());
    }

    #[test]
    fn each_request_counts_for_its_whole_period_and_not_much_longer(calls in calls()) {
        let mut rig = limited(Period::Rolling(secs(300.0)));
        let _open = play(&rig, &calls);
        let sent_after = |then| calls.iter().filter(|&&(at, is_sent)| is_sent && at > then).count();
        rig.pass(300.0);
        for quarter in 1..40 {
            rig.pass(0.25);
            let expired_until = f64::from(quarter) / 4.0;
            // A slice is a 240th of the period, which is 1.25 s.
            let allowed = sent_after(expired_until)..=sent_after(expired_until - 1.3);
            prop_assert!(allowed.contains(&counted(&rig)), "{} after {expired_until} s", counted(&rig));
        }
    }
}
