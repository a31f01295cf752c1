//! Text for a prompt. Whatever users wrote is data in it: one line, inside a frame that it cannot close.

pub(crate) mod block;
pub mod conversation;
pub(crate) mod frame;
pub mod line;
