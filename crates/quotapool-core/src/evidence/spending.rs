//! The pool's own count of what it has spent under a limit.

use std::collections::VecDeque;

use super::rate::Pace;
use crate::model::{
    Carrier, Charge, Limit, Moment, Nanos, Period, SECOND, Unit, from_seconds, seconds,
};

/// This many amounts are kept exactly. Further ones share as many slices of the period, so a count
/// never has more than twice this many entries.
const SLICES: usize = 240;
/// The provider counts a request from its arrival, which is a little after the pool does. Without
/// this margin, the request that takes its place could arrive while it still counts there.
const TRAVEL_MARGIN: Nanos = SECOND / 4;
/// Absorbs the rounding of sums.
pub(super) const EPSILON: f64 = 1e-6;

/// The amounts of one stretch of time. Stretches do not overlap, so a refund finds its slice by time.
#[derive(Clone, Copy, Debug)]
struct Slice {
    /// The monotonic time of its first amount.
    opened: Nanos,
    /// That of its latest amount. It is `None` if another process counted them all.
    latest: Option<Nanos>,
    expires: Moment,
    amount: f64,
}

impl Slice {
    /// A slice lasts as long as its latest amount, which errs on the side of the limit.
    fn join(&mut self, other: Self) {
        self.opened = self.opened.min(other.opened);
        if other.latest >= self.latest {
            (self.latest, self.expires) = (other.latest, other.expires);
        }
        self.amount += other.amount;
    }
}

/// What a request was expected to cost when it was sent, and what it did cost.
#[derive(Clone, Copy)]
pub(crate) struct Settlement {
    pub counted: Charge,
    pub actual: Charge,
    pub sent: Moment,
    pub now: Moment,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Spending {
    /// Oldest first. A refilling limit uses `full_at` instead.
    slices: VecDeque<Slice>,
    /// The sum of `slices`.
    total: f64,
    /// When a refilling limit will have made up for all that was spent.
    full_at: Option<Moment>,
    pace: Pace,
    last_spent: Option<Moment>,
    pub counts_open_requests: bool,
    /// How much longer than its period each amount counts.
    margin: Nanos,
    /// When the count was taken, if it is another process's, and how it came here.
    pub told: Option<(Moment, Carrier)>,
    /// Whether it includes what was saved under this replica's id, which must not be added again.
    pub includes_saved: bool,
}

impl Spending {
    /// Another replica's count, from what its [`live`](Self::live) gave at `then`.
    pub fn of_peer(amounts: Vec<(Nanos, f64)>, then: Moment) -> Self {
        let mut spending = Self::default();
        for (left, amount) in amounts.into_iter().take(2 * SLICES) {
            let (opened, expires) = (then.monotonic, then.shifted(left));
            spending.slices.push_back(Slice { opened, latest: None, expires, amount });
            spending.total += amount;
        }
        spending
    }

    /// Puts the amounts of an `earlier` count ahead of its own.
    pub fn prepend(&mut self, earlier: Self) {
        self.total += earlier.total;
        for slice in earlier.slices.into_iter().rev() {
            let is_full = self.slices.len() >= 2 * SLICES;
            match self.slices.front_mut() {
                Some(oldest) if is_full => oldest.amount += slice.amount,
                _ => self.slices.push_front(slice),
            }
        }
    }

    pub fn spend(&mut self, limit: &Limit, amount: f64, now: Moment) {
        if amount <= 0.0 {
            return;
        }
        self.pace = self.pace(limit, now).plus(amount);
        if !self.has_spent_after(now) {
            self.last_spent = Some(now);
        }
        self.counts_open_requests = limit.period == Period::WhileOpen;
        if let Some(span) = refill_time(limit, amount) {
            let start = self.full_at.filter(|&full_at| now.until(full_at) > 0).unwrap_or(now);
            self.full_at = Some(start.shifted(span));
        } else if let Some(expires) = limit.period.expiry(now) {
            let (opened, expires) = (now.monotonic, expires.shifted(self.margin));
            self.add_slice(limit, Slice { opened, latest: Some(opened), expires, amount }, now);
        }
    }

    fn add_slice(&mut self, limit: &Limit, slice: Slice, now: Moment) {
        while let Some(expired) = self.slices.pop_front_if(|it| now.until(it.expires) <= 0) {
            self.total -= expired.amount;
        }
        self.total += slice.amount;
        // Threads read the clock before they take the pool's lock, so an amount can come late.
        let overtaking = self.slices.iter_mut().rev().take_while(|it| it.latest >= slice.latest);
        if let Some(earliest) = overtaking.last() {
            return earliest.join(slice);
        }
        let count = self.slices.len();
        let width = limit.period.length().unwrap_or_default() / SLICES as Nanos;
        let joins = |last: &Slice| {
            limit.period == Period::WhileOpen
                || last.expires.wall == slice.expires.wall
                || (count >= SLICES && slice.opened - last.opened < width)
                || count >= 2 * SLICES
        };
        match self.slices.back_mut() {
            Some(last) if joins(last) => last.join(slice),
            _ => self.slices.push_back(slice),
        }
    }

    /// Replaces what was counted for a request by what it really cost.
    pub fn settle(&mut self, limit: &Limit, change: &Settlement) {
        if limit.unit == Unit::Concurrent {
            return;
        }
        let Settlement { counted, actual, sent, now } = *change;
        let excess = counted.upfront.minus(actual.upfront).plus(counted.later);
        self.refund(limit, excess.of(limit.unit), sent);
        // Output is charged as it is made, so it counts from the end of the request.
        let extra = actual.upfront.minus(counted.upfront).plus(actual.later);
        self.spend(limit, extra.of(limit.unit), now);
    }

    fn refund(&mut self, limit: &Limit, amount: f64, spent_at: Moment) {
        if amount <= 0.0 {
            return;
        }
        self.pace = self.pace.plus(-amount);
        if let Some(span) = refill_time(limit, amount) {
            self.full_at = self.full_at.map(|full_at| full_at.shifted(-span));
        } else if let Some(slice) =
            self.slices.iter_mut().rfind(|it| it.opened <= spent_at.monotonic)
        {
            let amount = amount.min(slice.amount);
            slice.amount -= amount;
            self.total -= amount;
        }
    }

    /// Whether this is a count of open requests, and some are open.
    pub fn has_open_requests(&self, now: Moment) -> bool {
        self.counts_open_requests && self.live(now).next().is_some()
    }

    /// Counts one request less under a limit on open requests.
    pub fn release_one(&mut self) {
        if let Some(slice) = self.slices.back_mut().filter(|slice| slice.amount >= 1.0) {
            slice.amount -= 1.0;
            self.total -= 1.0;
        }
    }

    /// Lowers the count to `most`, because a reading shows that no more counts. The oldest amounts
    /// go first, since they are the ones that belong to an earlier window.
    pub fn cap(&mut self, limit: &Limit, most: f64, now: Moment) {
        if let Some(span) = refill_time(limit, most) {
            self.full_at = self.full_at.map(|full_at| now.shifted(now.until(full_at).min(span)));
            return;
        }
        for slice in &mut self.slices {
            let dropped = (self.total - most).min(slice.amount);
            if dropped < 0.0 {
                break;
            }
            slice.amount -= dropped;
            self.total -= dropped;
        }
    }

    /// Lets everything expire by `ends`, which a reading gave as the end of the provider's window.
    pub fn expire_by(&mut self, ends: Moment) {
        for slice in self.slices.iter_mut().rev().take_while(|it| it.expires.since(ends) > 0) {
            slice.expires = ends;
        }
    }

    /// How much still counts.
    pub fn spent(&self, limit: &Limit, now: Moment) -> f64 {
        if let Period::Refilling(period) = limit.period {
            let full_in = self.full_at.map_or(0, |full_at| now.until(full_at).max(0));
            return limit.amount as f64 * seconds(full_in) / period.as_secs_f64();
        }
        self.sum(now)
    }

    /// How much still counts, under a limit that does not refill.
    pub fn sum(&self, now: Moment) -> f64 {
        if self.slices.back().is_none_or(|last| now.until(last.expires) <= 0) {
            return 0.0;
        }
        let expired = self.slices.iter().take_while(|slice| now.until(slice.expires) <= 0);
        let spent = self.total - expired.map(|slice| slice.amount).sum::<f64>();
        if spent < EPSILON { 0.0 } else { spent }
    }

    pub fn has_spent_after(&self, then: Moment) -> bool {
        self.last_spent.is_some_and(|last| last.monotonic > then.monotonic)
    }

    /// How much was spent after the monotonic time `then`.
    pub fn spent_after(&self, then: Nanos) -> f64 {
        let later = self.slices.iter().rev().take_while(|slice| slice.opened > then);
        later.map(|slice| slice.amount).sum()
    }

    /// Each amount that still counts, oldest first, with the time until it stops counting.
    pub fn live(&self, now: Moment) -> impl Iterator<Item = (Nanos, f64)> {
        let amounts = self.slices.iter().map(move |it| (now.until(it.expires), it.amount));
        amounts.filter(|&(left, amount)| left > 0 && amount > 0.0)
    }

    /// The same amounts as the start of a count over a rolling period of `length`.
    pub fn rolling(&self, length: Nanos, now: Moment) -> Self {
        let mut spending = Self { margin: TRAVEL_MARGIN, ..self.clone() };
        for slice in &mut spending.slices {
            slice.expires = now.shifted(slice.opened - now.monotonic + length + TRAVEL_MARGIN);
        }
        spending
    }

    pub fn pace(&self, limit: &Limit, now: Moment) -> Pace {
        let gap = self.last_spent.map_or(0, |then| now.since(then));
        self.pace.after(gap, limit.period.length())
    }
}

/// How long a refilling limit takes to bring back `amount`. It is `None` for any other limit.
pub(crate) fn refill_time(limit: &Limit, amount: f64) -> Option<Nanos> {
    let Period::Refilling(period) = limit.period else { return None };
    Some(from_seconds(period.as_secs_f64() * amount / limit.amount as f64))
}
