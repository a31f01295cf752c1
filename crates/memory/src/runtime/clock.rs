//! The source of wall-clock time. Timeouts use the monotonic `Instant` instead.

use jiff::Timestamp;

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

pub struct SystemClock;

/// Always returns the same instant, which makes replies reproducible.
pub struct FixedClock(pub Timestamp);

impl Clock for SystemClock {
    #[expect(clippy::disallowed_methods, reason = "the one read of the system clock")]
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

impl Clock for FixedClock {
    fn now(&self) -> Timestamp {
        self.0
    }
}
