/// The purpose of a text. It selects the prefix that some models require.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Query,
    Passage,
    Plain,
}
