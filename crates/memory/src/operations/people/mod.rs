//! The people in a user's life: a ledger of what is known about them, and profiles of those who speak.

pub mod context;
pub mod ledger;
pub mod profile;
