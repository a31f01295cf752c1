//! Rule-based text analysis for Chinese and English. Takes `&str` and returns values, with no model and no I/O.
//!
//! A parameter named `folded` expects the output of [`fold::fold`].

pub mod content;
pub mod cues;
pub mod dates;
pub mod features;
pub mod fold;
pub mod injection;
pub mod length;
pub mod markup;
mod patterns;
pub mod people;
pub mod privacy;
pub mod secrets;
pub mod sentences;
pub mod statements;
pub mod surrogates;
pub mod terms;
pub mod words;
