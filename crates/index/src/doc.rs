/// A document id. Callers keep ids dense, and may reuse an id after its document is removed.
pub type Doc = u32;
