//! What we know of named models that their own files do not say.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::pooling::Pooling;

static CATALOGUE: LazyLock<Catalogue> =
    LazyLock::new(|| toml::from_str(include_str!("catalogue.toml")).expect("the built-in catalogue is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Catalogue {
    defaults: Vec<String>,
    model: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: String,
    pub pooling: Pooling,
    pub window: usize,
    pub query_prefix: Option<String>,
    pub passage_prefix: Option<String>,
}

pub fn defaults() -> &'static [String] {
    &CATALOGUE.defaults
}

/// Matches on the part after the owner, so a mirror's copy or a folder of that name is recognised too.
pub fn find(name: &str) -> Option<&'static Entry> {
    CATALOGUE.model.iter().find(|entry| short_name(&entry.name).eq_ignore_ascii_case(short_name(name)))
}

fn short_name(name: &str) -> &str {
    name.rsplit(['/', '\\']).next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_is_bge_with_cls_pooling_and_a_query_instruction() {
        let entry = find(&defaults()[0]).unwrap();
        assert_eq!(entry.name, "BAAI/bge-small-zh-v1.5");
        assert_eq!(entry.pooling, Pooling::Cls);
        assert!(entry.query_prefix.is_some() && entry.passage_prefix.is_none());
        assert_eq!(find("/opt/models/bge-small-zh-v1.5").unwrap().name, entry.name);
    }
}
