//! The signals that rank a memory. Each is a value from 0 to 1, and `ranking.toml` holds their weights.

pub mod direct;
mod scaling;
pub mod support;
