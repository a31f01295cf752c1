//! The speakers in a space, for matching against the terms of a query.

use foldhash::HashMap;
use jiyi_text::cues::Cue;
use jiyi_text::fold::fold;
use jiyi_text::terms::{Term, analyse, is_unspaced};

/// Each speaker with their record count, by name.
#[derive(Default)]
pub struct SpeakerIndex(HashMap<Box<str>, (Speaker, usize)>);

pub struct Speaker {
    pub name: Box<str>,
    /// The terms of `name`.
    pub terms: Vec<Term>,
    /// "Ada" names Ada Lovelace, but 王小 does not name 王小明.
    needs_every_term: bool,
}

impl SpeakerIndex {
    pub fn insert(&mut self, name: Option<&str>) {
        let Some(name) = name else { return };
        let create_entry = || {
            let folded = fold(name);
            let terms = if Cue::Role.is_whole(&folded) { Vec::new() } else { analyse(&folded).major };
            (
                Speaker {
                    name: name.into(),
                    terms,
                    needs_every_term: folded.contains(|c: char| is_unspaced(c) || c.is_numeric()),
                },
                0,
            )
        };
        self.0.entry(name.into()).or_insert_with(create_entry).1 += 1;
    }

    pub fn remove(&mut self, name: Option<&str>) {
        let Some((name, (_, record_count))) = name.and_then(|name| Some((name, self.0.get_mut(name)?))) else { return };
        *record_count -= 1;
        if *record_count == 0 {
            self.0.remove(name);
        }
    }

    pub fn find_named(&self, has_term: impl Fn(&Term) -> bool) -> impl Iterator<Item = &Speaker> {
        self.0.values().map(|(speaker, _)| speaker).filter(move |speaker| {
            speaker.terms.iter().any(&has_term) && (!speaker.needs_every_term || speaker.terms.iter().all(&has_term))
        })
    }
}
