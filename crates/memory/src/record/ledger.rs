//! The ledger fields of a memory. Its text includes the person and the kind, so that recall needs no other field.

use jiyi_text::terms::is_unspaced;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::record::labels::Kind;
use crate::record::time::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LedgerEntry {
    /// A name or an id.
    pub person: String,
    /// What to call them, if `person` is an id.
    pub name: Option<String>,
    pub kind: EntryKind,
    pub status: EntryStatus,
    pub due: Option<Time>,
    pub reminded_at: Option<Time>,
    /// When it became `done` or `broken`.
    pub closed_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    Like,
    Dislike,
    #[default]
    Fact,
    Event,
    Promise,
    Note,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EntryStatus {
    #[default]
    Active,
    Done,
    Broken,
    Cancelled,
}

impl EntryKind {
    /// The English and the Chinese label.
    pub fn labels(self) -> [&'static str; 2] {
        [
            ["likes", "喜欢"],
            ["dislikes", "不喜欢"],
            ["fact", "事实"],
            ["event", "经历"],
            ["promise", "约定"],
            ["note", "备注"],
        ][self as usize]
    }

    pub fn memory_kind(self) -> Kind {
        match self {
            Self::Like | Self::Dislike => Kind::Preference,
            Self::Event => Kind::Episodic,
            Self::Fact | Self::Promise | Self::Note => Kind::Semantic,
        }
    }
}

impl LedgerEntry {
    pub fn display_name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.person)
    }

    /// Returns the memory's text: a prefix with the person, kind and status, then `content`.
    pub fn format_text(&self, content: &str) -> String {
        self.format_prefix(content.contains(is_unspaced)) + content
    }

    /// Returns `text` without the prefix that [`Self::format_text`] adds.
    pub fn extract_content<'a>(&self, text: &'a str) -> &'a str {
        [true, false]
            .into_iter()
            .find_map(|is_chinese| text.strip_prefix(&self.format_prefix(is_chinese)))
            .unwrap_or(text)
    }

    fn format_prefix(&self, is_chinese: bool) -> String {
        let language_index = usize::from(is_chinese);
        let status = [["", ""], [", done", "，已完成"], [", broken", "，未兑现"], [", cancelled", "，已取消"]]
            [self.status as usize][language_index];
        let (name, kind) = (self.display_name(), self.kind.labels()[language_index]);
        if is_chinese { format!("{name}（{kind}{status}）") } else { format!("{name} ({kind}{status}) ") }
    }
}
