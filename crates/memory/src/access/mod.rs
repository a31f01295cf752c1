//! Who is calling, and what they may do. Every right is decided here. No I/O.

pub mod caller;
pub mod reservation;
pub mod rights;
