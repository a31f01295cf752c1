/// A term's hash. At 64 bits, a collision between two terms of one space is negligibly rare.
pub type Term = u64;

/// Selects the field of `Analysis` that receives a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TermClass {
    Major,
    Minor,
}
