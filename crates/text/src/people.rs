//! Rule-based detection of the people that a text mentions.

use std::collections::BTreeSet;

use crate::cues::Cue;
use crate::sentences::split_sentences;
use crate::terms::{analyse, is_unspaced};

/// One of these followed by a surname is a name.
const NICKNAME_PREFIXES: &str = "小老阿";
/// A full name is recognized only at the start of a clause or after one of these characters.
const NAME_BOUNDARY_CHARS: &str = "和跟与同给对向找帮让请叫被是问";

/// Returns the relatives, roles and probable names in `text`, whose folded form is `folded`. Favours recall, because
/// a false positive only prevents two texts from being merged.
pub fn find_people(text: &str, folded: &str) -> BTreeSet<String> {
    let mut people: BTreeSet<String> = Cue::Person.find_all(folded).map(|span| folded[span].to_owned()).collect();
    for surname in Cue::Surname.find_all(folded) {
        let (before, after) = (folded[..surname.start].chars().next_back(), &folded[surname.end..]);
        let is_name_boundary =
            before.is_none_or(|before| !before.is_alphanumeric() || NAME_BOUNDARY_CHARS.contains(before));
        if before.is_some_and(|before| NICKNAME_PREFIXES.contains(before)) || Cue::Title.is_prefix_of(after) {
            people.insert(folded[surname].into());
        } else if is_name_boundary && let Some(next) = after.chars().next().filter(|next| is_unspaced(*next)) {
            people.insert(format!("{}{next}", &folded[surname]));
        }
    }
    for (offset, prefix) in folded.match_indices(|c| NICKNAME_PREFIXES.contains(c)) {
        let is_name_boundary = folded[..offset]
            .chars()
            .next_back()
            .is_none_or(|c| !c.is_alphanumeric() || NAME_BOUNDARY_CHARS.contains(c));
        people.extend(folded[offset + prefix.len()..].chars().next().filter(|_| is_name_boundary).map(String::from));
    }
    let capitalised_words =
        split_sentences(text).flat_map(|sentence| sentence.split(|c: char| !c.is_ascii_alphabetic())).filter(|word| {
            word.starts_with(|c: char| c.is_ascii_uppercase())
                && word[1..].starts_with(|c: char| c.is_ascii_lowercase())
        });
    // The first word of a sentence is always capitalised, but one with a verb suffix is rarely a name.
    let is_name = |word: &String| {
        !analyse(word).major.is_empty() && folded.contains(word) && !Cue::Opening.is_whole(word) && !is_inflected(word)
    };
    people.extend(capitalised_words.map(str::to_ascii_lowercase).filter(is_name));
    people
}

fn is_inflected(word: &str) -> bool {
    word.len() > 5 && ["ed", "ing"].iter().any(|suffix| word.ends_with(suffix))
}
