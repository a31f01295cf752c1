//! What enters a prompt: the facts block, the context of a message, and a conversation's latest messages.

pub mod compress;
pub mod context;
pub mod facts;
mod facts_choice;
mod facts_snapshot;
pub mod session;
