//! Which memories a shared reply, such as one for a group chat, must leave out.

use jiyi_text::cues::Cue;
use jiyi_text::fold::fold;
use jiyi_text::privacy::has_private_words;

use crate::record::labels::{Privacy, Zone};
use crate::record::stored::Record;

impl Record {
    /// Its zone, if the caller gave one that is private and is not the vault.
    pub fn get_private_zone(&self) -> Option<Zone> {
        self.explicit.zone.filter(|zone| zone.policy().privacy == Privacy::Sensitive)
    }

    /// Moves it to `zone`, a private one, unless it is sensitive already.
    pub fn adopt_private_zone(&mut self, zone: Option<Zone>) {
        if zone.is_some() && !self.has_sensitive_text() {
            self.explicit.zone = zone;
        }
    }

    /// Like [`Self::is_sensitive`], with the sentences that are withheld.
    pub fn has_sensitive_text(&self) -> bool {
        self.is_sensitive(&fold(self.full_text()))
    }

    /// Whether it holds health, identity details or other people's affairs. `folded` is its folded text.
    ///
    /// The words count as well as the zone, because an event or a long note can mention any of these.
    pub fn is_sensitive(&self, folded: &str) -> bool {
        if self.is_private {
            return true;
        }
        let zone = self.zone();
        // What a member says about themselves in a chat is visible in that chat alone.
        if self.named_speaker().is_some() && self.scope.is_some() {
            return matches!(zone, Zone::Relationship | Zone::Vault) || Cue::Kin.is_in(folded);
        }
        let is_persona = zone == Zone::Identity && self.speaker.as_deref() == Some("assistant");
        let is_private_key = |key: &str| {
            let words = fold(key).replace(|c: char| !c.is_alphanumeric(), " ");
            has_private_words(&words) || (Cue::PrivateKey.is_in(&words) && self.scope.is_none())
        };
        !is_persona
            && (zone.policy().privacy != Privacy::Public
                || has_private_words(folded)
                || self.why.as_deref().is_some_and(|why| has_private_words(&fold(why)))
                || self.key.as_deref().is_some_and(is_private_key))
    }
}
