//! Other programs' stores, and files of notes, as memories. A source is only ever read.

mod error;
mod files;
mod fingerprint;
mod item;
mod options;
mod plugins;
mod source;
mod text;

pub use encoding_rs::Encoding;

pub use self::error::{Error, Result};
pub use self::item::{Item, ItemSink};
pub use self::options::{DateOrder, ParseOptions};
pub use self::source::read;
pub use self::text::{decode, open_text};
