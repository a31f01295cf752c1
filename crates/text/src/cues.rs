//! Matches the word lists of `cues.toml` against folded text.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};
use serde::Deserialize;

/// A list of cue words. Each variant is a key of `cues.toml`; a mismatch panics at first use.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cue {
    FirstPerson,
    SecondPerson,
    /// Speaker labels that are chat roles, not names.
    Role,
    /// Interrogatives that make a sentence a question without a question mark.
    Asking,
    /// Chinese interrogatives and particles that a bigram must not span.
    Glue,
    /// Asks for a date or a duration.
    AsksWhen,
    /// Asks for the earliest occurrence.
    AsksFirst,
    /// Asks for the most recent occurrence or the current state.
    AsksLatest,
    /// Next to a date, asks for any event on that date.
    AsksDoings,
    /// High-frequency words that are weak evidence of relevance.
    Everyday,
    Negation,
    /// Expressions that contain a negation word but negate nothing.
    NoNegation,
    SmallTalk,
    /// Courtesy phrases that do not change the meaning of a question.
    Politeness,
    /// Single words whose replacement does not change a text's claim.
    Filler,
    /// English number words.
    Number,
    /// Precedes a cause.
    Because,
    /// Precedes an effect.
    Therefore,
    /// Positive polarity; the opposite of `Against`.
    For,
    /// Negative polarity; the opposite of `For`.
    Against,
    /// Pronouns, relatives and roles that refer to a third party.
    Person,
    Surname,
    /// Chinese forms of address that follow a surname.
    Title,
    /// Words that often start an English note and are not names.
    Opening,
    /// How an agent's note refers to its user.
    TheUser,
    /// Expressions that contain a `TheUser` word but do not refer to the user.
    TheTeam,
    /// Words that describe a password or key and are not one.
    AboutPassword,
    /// Units and measure words that follow a number.
    Unit,
    /// A request not to store the message.
    Unwanted,
    /// Marks hypothetical, fictional or quoted text.
    Unreal,
    /// A request to store the message.
    Remember,
    /// Raises importance.
    Strong,
    /// Lowers importance.
    Slight,
    /// Marks a persistent instruction, anywhere in a sentence.
    Standing,
    /// Marks a persistent instruction, only at the start of a sentence.
    Ruling,
    Health,
    /// Preferences, positive or negative.
    Liking,
    /// Describes a procedure.
    Steps,
    /// The speaker's name, origin and other personal details.
    Identity,
    /// The speaker's relatives, friends and colleagues.
    Kin,
    /// Software terms that tie a text to one project.
    Work,
    /// Time expressions that mark a single event.
    Happened,
    /// Marks a recurring or long-lasting state.
    Habit,
    /// At the start of a clause, marks a one-time request.
    Requesting,
    /// At the start of a clause, marks a question.
    Questioning,
    /// At the start of a sentence, refers back to the previous sentence.
    Continuing,
    /// All words that a scheduler's heartbeat message may contain.
    Heartbeat,
    /// Words of which a heartbeat message must contain at least one.
    Pulse,
    /// Phrases with which an assistant introduces a recalled memory.
    Recalling,
    /// About the assistant's persona or its relationship with the user.
    Bond,
    Elated,
    Glad,
    Focused,
    Tired,
    /// Sadness.
    Low,
    Anxious,
    Irritated,
    Laughing,
    /// Illness, identity details and private affairs, beyond [`Self::Health`] and [`Self::Kin`].
    Private,
    /// Words that make a key private, although they are common in other texts.
    PrivateKey,
}

/// Each regex is compiled on first use, because a short command needs few of them.
type CueLists = HashMap<Cue, (Vec<String>, OnceLock<Regex>)>;

static CUE_LISTS: LazyLock<CueLists> = LazyLock::new(|| {
    let lists: HashMap<Cue, Vec<String>> =
        toml::from_str(include_str!("cues.toml")).expect("each key of cues.toml is a `Cue` with a list of strings");
    lists.into_iter().map(|(cue, words)| (cue, (words, OnceLock::new()))).collect()
});

impl Cue {
    pub fn is_in(self, folded: &str) -> bool {
        self.get_regex().is_match(folded)
    }

    /// Whether `folded` equals one of the cue words.
    pub fn is_whole(self, folded: &str) -> bool {
        self.words().iter().any(|word| word == folded)
    }

    pub fn words(self) -> &'static [String] {
        &CUE_LISTS[&self].0
    }

    /// Whether `folded` starts with one of the cue words.
    pub fn is_prefix_of(self, folded: &str) -> bool {
        self.get_regex().is_match(Input::new(folded).anchored(Anchored::Yes))
    }

    /// Returns the byte range of each match.
    pub fn find_all(self, folded: &str) -> impl Iterator<Item = Range<usize>> {
        self.get_regex().find_iter(folded).map(|regex_match| regex_match.range())
    }

    /// Whether `folded` has a match that the directly preceding words of its clause do not negate.
    pub fn is_affirmed_in(self, folded: &str) -> bool {
        self.find_all(folded).any(|span| {
            let clause = folded[..span.start].rsplit([',', '.', '。', '!', '?', ';']).next().unwrap_or_default();
            let lookbehind_bytes = if folded[span].is_ascii() { 14 } else { 9 };
            count_negations(&clause[clause.ceil_char_boundary(clause.len().saturating_sub(lookbehind_bytes))..])
                .is_multiple_of(2)
        })
    }

    pub fn count(self, folded: &str) -> usize {
        self.get_regex().find_iter(folded).count()
    }

    /// Replaces each match with a space.
    pub fn remove_from(self, folded: &str) -> String {
        self.get_regex().split(folded).map(|span| &folded[span.range()]).collect::<Vec<_>>().join(" ")
    }

    fn get_regex(self) -> &'static Regex {
        let (words, regex) = &CUE_LISTS[&self];
        regex.get_or_init(|| {
            let mut words = words.clone();
            words.sort_by_key(|word| std::cmp::Reverse(word.len()));
            let (spaced, unspaced): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| word.is_ascii());
            let spaced = (!spaced.is_empty()).then(|| format!(r"(?-u:\b)(?:{})(?-u:\b)", spaced.join("|")));
            Regex::new(&unspaced.into_iter().chain(spaced).collect::<Vec<_>>().join("|"))
                .expect("cue words contain no regex syntax")
        })
    }
}

pub(crate) fn count_negations(folded: &str) -> usize {
    let filtered = Cue::NoNegation.remove_from(folded);
    Cue::Negation.count(&filtered) + filtered.matches("n't").count()
}
