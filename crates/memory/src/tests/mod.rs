//! Tests of the whole engine that need a simulated disk, clock or judge. The rest run the binary, in `tests/service`.

mod disk_faults;
mod engine;
