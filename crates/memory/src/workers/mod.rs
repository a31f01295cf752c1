//! Background threads. Each is supervised: a failure or a panic is counted in status, and the worker continues.

pub mod embedding;
pub mod grading;
pub mod graphs;
pub mod loading;
pub mod maintenance;
pub mod reviews;
pub mod supervisor;
