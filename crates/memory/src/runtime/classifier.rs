//! Classifies a statement by its embedding, terms and cues. The training data is `examples.toml`.
//!
//! The classifier is a softmax regression that is fitted on first use. That takes a second, and adapts it to any model.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use itertools::Itertools;
use jiyi_math::normalize;
use jiyi_text::cues::Cue;
use jiyi_text::fold::fold;
use jiyi_text::statements::is_standing_rule;
use jiyi_text::terms::analyse;
use jiyi_text::words::split_words;
use serde::Serialize;
use strum::VariantArray;

use crate::record::inference::Topic;

/// The topics, and then the classes that are not worth keeping.
const CLASS_COUNT: usize = 13;
const EPOCH_COUNT: usize = 24;
const LEARNING_RATE: f32 = 0.25;
const WEIGHT_DECAY: f32 = 0.04;
/// The scales of the three feature groups: the embedding, the terms, and each flag.
const EMBEDDING_NORM: f32 = 2.0;
const TERMS_NORM: f32 = 1.3;
const FLAG_VALUE: f32 = 0.6;
const FEATURE_CUES: [Cue; 17] = [
    Cue::FirstPerson,
    Cue::SecondPerson,
    Cue::Strong,
    Cue::Slight,
    Cue::Health,
    Cue::Liking,
    Cue::Steps,
    Cue::Identity,
    Cue::Kin,
    Cue::Work,
    Cue::Happened,
    Cue::Habit,
    Cue::Asking,
    Cue::Requesting,
    Cue::Questioning,
    Cue::Negation,
    Cue::Number,
];

type ClassScores = [f32; CLASS_COUNT];

/// Each example's class index and text.
static EXAMPLES: LazyLock<Vec<(usize, String)>> = LazyLock::new(|| {
    let lists: BTreeMap<String, Vec<String>> =
        toml::from_str(include_str!("examples.toml")).expect("the examples are valid");
    let mut discard_classes = Topic::VARIANTS.len()..CLASS_COUNT;
    let classes = lists.into_iter().flat_map(|(name, texts)| {
        let topic = serde_json::from_value::<Topic>(name.into()).map(|topic| topic as usize);
        let class = topic.ok().or_else(|| discard_classes.next()).expect("there is room for every class");
        texts.into_iter().map(move |text| (class, text))
    });
    // Sorting by hash is a deterministic shuffle.
    classes.sorted_by_key(|(_, text)| xxhash_rust::xxh3::xxh3_64(text.as_bytes())).collect()
});

/// The classifier that is used when there is no model.
pub(super) static LEXICAL_CLASSIFIER: LazyLock<Classifier> =
    LazyLock::new(|| Classifier::fit(vec![Vec::new(); EXAMPLES.len()]));

pub(super) struct Classifier {
    /// The examples' mean vector.
    centre: Vec<f32>,
    embedding_weights: Vec<ClassScores>,
    lexical_weights: HashMap<u64, ClassScores>,
}

struct Features {
    embedding: Vec<f32>,
    lexical: Vec<(u64, f32)>,
}

/// A statement of a message, with its predicted topic and probability.
#[derive(Clone, Debug, Serialize)]
pub struct GradedStatement {
    pub text: String,
    pub topic: Topic,
    /// The probability that it is worth keeping.
    pub worth: f32,
}

impl Classifier {
    pub fn fit(vectors: Vec<Vec<f32>>) -> Self {
        let dimensions = vectors.first().map_or(0, Vec::len);
        let centre = (0..dimensions)
            .map(|dimension| vectors.iter().map(|vector| vector[dimension]).sum::<f32>() / vectors.len() as f32)
            .collect();
        let mut classifier = Self {
            centre,
            embedding_weights: vec![[0.0; CLASS_COUNT]; dimensions],
            lexical_weights: HashMap::default(),
        };
        let examples = EXAMPLES
            .iter()
            .zip(vectors)
            .map(|((class, text), vector)| (*class, classifier.extract_features(text, vector)))
            .collect_vec();
        for epoch in 0..EPOCH_COUNT {
            let rate = LEARNING_RATE * (1.0 - epoch as f32 / EPOCH_COUNT as f32);
            for (class, features) in &examples {
                let mut errors = classifier.predict_probabilities(features);
                errors[*class] -= 1.0;
                let update_weights = |weights: &mut ClassScores, value: f32| {
                    weights.iter_mut().zip(errors).for_each(|(weight, error)| *weight -= rate * error * value)
                };
                classifier
                    .embedding_weights
                    .iter_mut()
                    .zip(&features.embedding)
                    .for_each(|(weights, value)| update_weights(weights, *value));
                features.lexical.iter().for_each(|(feature, value)| {
                    update_weights(classifier.lexical_weights.entry(*feature).or_default(), *value)
                });
            }
            classifier
                .embedding_weights
                .iter_mut()
                .chain(classifier.lexical_weights.values_mut())
                .flatten()
                .for_each(|weight| *weight *= 1.0 - WEIGHT_DECAY * rate / LEARNING_RATE);
        }
        classifier
    }

    pub fn grade_statement(&self, text: &str, vector: Vec<f32>) -> GradedStatement {
        let (probabilities, folded) = (self.predict_probabilities(&self.extract_features(text, vector)), fold(text));
        let best_topic = Topic::VARIANTS
            .iter()
            .copied()
            .max_by(|a, b| probabilities[*a as usize].total_cmp(&probabilities[*b as usize]));
        let keep_probability: f32 = probabilities[..Topic::VARIANTS.len()].iter().sum();
        // An explicit request to remember is strong evidence. 每次 and "always" are weaker, because they also occur in
        // casual remarks.
        let odds_factor = match () {
            _ if Cue::Standing.is_in(&folded) || Cue::Remember.is_prefix_of(&folded) => 20.0,
            _ if is_standing_rule(&folded) || Cue::Health.is_in(&folded) => 3.0,
            _ => 1.0,
        };
        GradedStatement {
            text: text.into(),
            topic: best_topic.unwrap_or(Topic::Work),
            worth: odds_factor * keep_probability / (odds_factor * keep_probability + 1.0 - keep_probability),
        }
    }

    fn extract_features(&self, text: &str, mut embedding: Vec<f32>) -> Features {
        embedding.iter_mut().zip(&self.centre).for_each(|(value, centre)| *value -= centre);
        let embedding = normalize(embedding).into_iter().map(|value| EMBEDDING_NORM * value).collect();

        let folded = fold(text);
        let (analysis, words) = (analyse(&folded), split_words(&folded).collect_vec());
        let hash_word = |position: &str, word: Option<&&str>| {
            xxhash_rust::xxh3::xxh3_64(format!("{position} {}", word.unwrap_or(&"")).as_bytes())
        };
        let terms = analysis.major.into_iter().chain(analysis.minor).unique().collect_vec();
        let weight = TERMS_NORM / (terms.len().max(1) as f32).sqrt();
        let flags = FEATURE_CUES.iter().map(|cue| cue.is_in(&folded));
        let flags = flags.chain([
            true,
            is_standing_rule(&folded),
            folded.contains(char::is_numeric),
            words.len() < 4,
            words.len() < 7,
            words.len() > 14,
        ]);
        let flags = (0..)
            .zip(flags)
            .filter(|(_, is_set)| *is_set)
            .map(|(number, _)| number)
            .chain([hash_word("first", words.first()), hash_word("last", words.last())]);
        Features {
            embedding,
            lexical: terms.into_iter().map(|term| (term, weight)).chain(flags.map(|flag| (flag, FLAG_VALUE))).collect(),
        }
    }

    fn predict_probabilities(&self, features: &Features) -> ClassScores {
        let lexical_inputs =
            features.lexical.iter().filter_map(|(feature, value)| Some((self.lexical_weights.get(feature)?, value)));
        let mut scores = [0.0; CLASS_COUNT];
        for (weights, value) in self.embedding_weights.iter().zip(&features.embedding).chain(lexical_inputs) {
            scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * value);
        }
        let max_score = scores.into_iter().fold(f32::MIN, f32::max);
        let exponentials = scores.map(|score| (score - max_score).exp());
        exponentials.map(|exponential| exponential / exponentials.iter().sum::<f32>())
    }
}

impl GradedStatement {
    /// A positive `valence` lowers the threshold slightly. A negative one raises it, except for essential topics.
    pub(crate) fn should_promote(&self, valence: f32) -> bool {
        let is_essential = matches!(self.topic, Topic::Health | Topic::Preference | Topic::Instruction);
        self.worth >= 0.5 - 0.1 * if is_essential { valence.max(0.0) } else { valence }
    }
}

/// In the order in which [`Classifier::fit`] expects their vectors.
pub(super) fn list_example_texts() -> Vec<&'static str> {
    EXAMPLES.iter().map(|(_, text)| text.as_str()).collect()
}
