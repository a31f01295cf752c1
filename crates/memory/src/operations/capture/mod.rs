//! Conversations become memories: a turn is stored at once, and what is worth keeping is promoted from it later.

mod echo;
pub mod grading;
pub mod judge;
pub mod mood;
mod promotion;
mod resend;
pub mod turns;
