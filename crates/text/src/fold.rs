//! Text normalization, so that variant spellings of a word compare equal.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// Folds case, width, traditional Chinese forms and accents on Latin letters, and drops invisible characters.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Fast path: most Chinese text needs no Unicode table lookups.
    let fold_simple_char = |c: char| match c {
        '\0'..='\x7f' | '\u{4e00}'..='\u{9fff}' | '、' | '。' | '“' | '”' | '《'..='】' => Some(c),
        '！'..='～' => char::from_u32(u32::from(c) - u32::from('！') + u32::from('!')),
        _ => None,
    };
    if let Some(folded) =
        text.chars().map(|c| Some(fold_simple_char(c)?.to_ascii_lowercase())).collect::<Option<String>>()
    {
        return fast2s::convert(&folded);
    }
    let mut follows_latin = false;
    let is_kept = |c: &char| {
        let is_accent = follows_latin && ('\u{300}'..='\u{36f}').contains(c);
        follows_latin = is_accent || c.is_ascii_alphabetic();
        !is_accent && !matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{fe00}'..='\u{fe0f}')
    };
    let normalize_apostrophe = |c: char| if c == '’' { '\'' } else { c };
    // NFKD would expand these to letters, which would join the preceding word.
    let text = text.chars().map(|c| if matches!(c, '™' | '℠') { ' ' } else { c });
    fast2s::convert(
        &text.nfkd().default_case_fold().filter(is_kept).map(normalize_apostrophe).nfc().collect::<String>(),
    )
}
