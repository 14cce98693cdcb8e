//! How each account has been used lately.

use crate::model::{MINUTE, Moment, Nanos};

/// Conversations are counted afresh in each span of this length, so that ended ones drop out.
const EPOCH: Nanos = 5 * MINUTE;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Activity {
    /// How many of its leases are alive.
    pub open: u32,
    pub served: u64,
    /// The serial of its latest request, or zero.
    pub last_serial: u64,
    /// When a reply last came without any window. Another request would then teach nothing either.
    pub silent_at: Option<Moment>,
    epoch: Nanos,
    /// The conversations that had a turn in `epoch`, and in the epoch before it.
    conversations: [u32; 2],
}

impl Activity {
    /// Counts a turn of a conversation whose previous turn on this account was at `previous`.
    pub fn count_turn(&mut self, previous: Option<Moment>, now: Moment) {
        self.conversations = self.conversations_at(now);
        self.epoch = self.epoch.max(epoch(now));
        if previous.map(epoch) != Some(self.epoch) {
            self.conversations[0] = self.conversations[0].saturating_add(1);
        }
    }

    /// About how many conversations are under way on the account.
    pub fn conversations(&self, now: Moment) -> u32 {
        let [current, previous] = self.conversations_at(now);
        current.max(previous)
    }

    fn conversations_at(&self, now: Moment) -> [u32; 2] {
        match epoch(now) - self.epoch {
            ..=0 => self.conversations,
            1 => [0, self.conversations[0]],
            _ => [0, 0],
        }
    }
}

fn epoch(moment: Moment) -> Nanos {
    moment.monotonic / EPOCH
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::model::duration;

    #[test]
    fn a_turn_that_is_counted_late_does_not_begin_the_epoch_again() {
        let at = |monotonic| Moment::new(SystemTime::UNIX_EPOCH, duration(monotonic));
        let mut activity = Activity::default();
        for monotonic in [0, 1, 2, 3, 4, EPOCH, EPOCH - 1, EPOCH + 1] {
            activity.count_turn(None, at(monotonic));
        }
        assert_eq!(activity.conversations(at(EPOCH + 1)), 5);
    }
}
