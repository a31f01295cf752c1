//! Each operation with its request and reply. All take the runtime and a caller, and state the right that they need.

pub mod capture;
pub mod maintenance;
pub mod memories;
pub mod people;
pub mod prompt;
pub mod recall;
pub mod transfer;
