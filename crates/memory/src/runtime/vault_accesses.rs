//! Detects that a turn wrote or read the vault, even if its client does not report it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use jiyi_text::content::extract_content_terms;
use jiyi_text::fold::fold;
use jiyi_text::secrets::{MASK, mask_secrets};
use jiyi_text::sentences::{split_clauses, split_sentences};
use jiyi_text::terms::Term;
use parking_lot::Mutex;

use crate::access::caller::{Caller, Grant};
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;

/// An upper bound on the duration of a turn.
const ACCESS_TTL: Duration = Duration::from_secs(1_800);
const MAX_ACCESSES_PER_SPACE: usize = 1_024;
const MAX_CODES: usize = 256;
const MAX_ANALYSED_BYTES: usize = 2_000;
const MIN_CODE_LENGTH: usize = 4;
/// A number of this many digits is unlikely to occur by chance, unless it is round.
const DISTINCTIVE_DIGIT_COUNT: usize = 6;
/// A text that has this share of a vault memory's terms is about it.
const MIN_TERM_SHARE: f32 = 0.5;

/// The recently written or delivered vault memories of each space, newest first. They are held in RAM only.
#[derive(Default)]
pub struct VaultAccesses(Mutex<HashMap<SpaceName, VecDeque<VaultAccess>>>);

struct VaultAccess {
    grant: Grant,
    session: Option<String>,
    /// Monotonic, so that a change of the wall clock cannot end the protection early.
    at: Instant,
    /// Without those of `codes`.
    terms: Vec<Term>,
    /// Those outside the clauses that hold a secret, since "my bank password is" reveals nothing.
    revealing_terms: Vec<Term>,
    codes: Vec<(String, CodeKind)>,
}

/// What must stand beside a number or a password for it to be a repeat of the secret.
#[derive(Clone, Copy, PartialEq)]
enum CodeKind {
    /// Nothing: it looks random, or is labelled as a secret.
    Distinctive,
    /// Any other term of the memory.
    Short,
    /// Most of its other terms, in the same clause.
    Year,
}

/// Why a turn belongs in the vault.
pub enum VaultUse {
    /// Its session wrote there.
    Written,
    /// It repeats vault memories, which have these codes. Any other secret in it is still to be masked.
    Repeated(HashSet<String>),
}

/// A turn's words.
struct TurnContent {
    folded: String,
    terms: HashSet<Term>,
    tokens: HashSet<String>,
}

impl VaultAccesses {
    pub fn record_access(&self, caller: &Caller, record: &Record, session: Option<&str>) {
        if !record.is_in_vault() {
            return;
        }
        let access = VaultAccess::new(caller.grant(), &record.text, session);
        let mut spaces = self.0.lock();
        spaces.retain(|_, accesses| accesses.front().is_some_and(|newest| newest.at.elapsed() < ACCESS_TTL));
        let accesses = spaces.entry(caller.space().clone()).or_default();
        accesses.truncate(MAX_ACCESSES_PER_SPACE - 1);
        accesses.push_front(access);
    }

    /// A token with no right to the vault is compared only with its own accesses, or it could test guesses.
    pub fn find_use_by_turn(&self, caller: &Caller, session: &str, sides: [&str; 2]) -> Option<VaultUse> {
        if !self.0.lock().contains_key(caller.space()) {
            return None;
        }
        let (turn, mut spaces) = (TurnContent::new(sides), self.0.lock());
        let is_known = |access: &&mut VaultAccess| {
            access.at.elapsed() < ACCESS_TTL && (caller.grant().vault || access.grant == *caller.grant())
        };
        let (mut is_written, mut repeated_codes) = (false, None::<HashSet<String>>);
        for access in spaces.get_mut(caller.space()).into_iter().flatten().filter(is_known) {
            is_written |= access.session.take_if(|own| own == session).is_some();
            if access.is_repeated_by(&turn) {
                repeated_codes.get_or_insert_default().extend(access.codes.iter().map(|(code, _)| code.clone()));
            }
        }
        if is_written { Some(VaultUse::Written) } else { repeated_codes.map(VaultUse::Repeated) }
    }
}

impl VaultUse {
    /// Whether the turn may keep `secret` unmasked.
    pub fn covers_secret(&self, secret: &str) -> bool {
        match self {
            Self::Written => true,
            Self::Repeated(codes) => split_tokens(&fold(secret)).any(|token| codes.contains(token)),
        }
    }
}

impl VaultAccess {
    fn new(grant: &Grant, text: &str, session: Option<&str>) -> Self {
        let mut masked = text.to_owned();
        mask_secrets(&mut masked);
        let (folded, masked) = (fold(text), fold(&masked));
        let unlabelled: HashSet<&str> = split_tokens(&masked).collect();
        let classify = |token: &str| match () {
            _ if token.parse().is_ok_and(|year: u16| (1900..2100).contains(&year)) => Some(CodeKind::Year),
            _ if !unlabelled.contains(token) || looks_random(token) => Some(CodeKind::Distinctive),
            _ => token.contains(|c: char| c.is_ascii_digit()).then_some(CodeKind::Short),
        };
        let codes = split_tokens(&folded).unique().filter_map(|token| Some((token.to_owned(), classify(token)?)));
        let codes = codes.sorted_by_key(|(_, kind)| *kind != CodeKind::Distinctive).take(MAX_CODES).collect_vec();
        let code_terms: HashSet<Term> = codes.iter().flat_map(|(code, _)| extract_content_terms(code)).collect();
        let extract_terms = |is_included: fn(&&str) -> bool| {
            let prefix = &masked[..masked.floor_char_boundary(MAX_ANALYSED_BYTES)];
            let clauses = split_sentences(prefix).flat_map(split_clauses).filter(is_included);
            let terms = clauses.flat_map(|clause| extract_content_terms(&clause.replace(MASK, " ")));
            terms.filter(|term| !code_terms.contains(term)).unique().collect()
        };
        let (terms, revealing_terms) = (extract_terms(|_| true), extract_terms(|clause| !clause.contains(MASK)));
        Self {
            grant: grant.clone(),
            session: session.map(String::from),
            at: Instant::now(),
            terms,
            revealing_terms,
            codes,
        }
    }

    fn is_repeated_by(&self, turn: &TurnContent) -> bool {
        let is_repeated = |(code, kind): &(String, CodeKind)| match kind {
            _ if !turn.tokens.contains(code) => false,
            CodeKind::Distinctive => true,
            CodeKind::Short => self.terms.is_empty() || self.terms.iter().any(|term| turn.terms.contains(term)),
            CodeKind::Year => split_sentences(&turn.folded).flat_map(split_clauses).any(|clause| {
                clause.contains(code)
                    && has_most_terms(&extract_content_terms(clause).into_iter().collect(), &self.terms)
            }),
        };
        self.codes.iter().any(is_repeated) || has_most_terms(&turn.terms, &self.revealing_terms)
    }
}

impl TurnContent {
    fn new(sides: [&str; 2]) -> Self {
        let folded = fold(&sides.join("\n"));
        let terms = extract_content_terms(&folded).into_iter().collect();
        Self { tokens: split_tokens(&folded).map(String::from).collect(), folded, terms }
    }
}

fn has_most_terms(text_terms: &HashSet<Term>, terms: &[Term]) -> bool {
    terms.iter().filter(|term| text_terms.contains(term)).count() as f32
        >= (MIN_TERM_SHARE * terms.len() as f32).max(1.0)
}

/// True for `482193` and `xk29fjq8`, but not for `120000` or `ubuntu2204`.
fn looks_random(token: &str) -> bool {
    let run_count = token.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).count();
    run_count > 3
        || (token.bytes().filter(u8::is_ascii_digit).count() >= DISTINCTIVE_DIGIT_COUNT && !token.ends_with("00"))
}

/// Splits `folded` into the runs of ASCII letters and digits that are long enough to be a code.
fn split_tokens(folded: &str) -> impl Iterator<Item = &str> {
    folded.split(|c: char| !c.is_ascii_alphanumeric()).filter(|token| token.len() >= MIN_CODE_LENGTH)
}
