//! A loaded embedding model.

use std::sync::{Arc, OnceLock};

use half::f16;
use jiyi_embed::{Embedder, JobPriority, Role};
use jiyi_text::statements::extract_statements;

use crate::catalog::vectors::{EmbeddedRecord, VectorSpec};
use crate::error::Result;
use crate::record::stored::StoredRecord;
use crate::runtime::classifier::{Classifier, GradedStatement, LEXICAL_CLASSIFIER, list_example_texts};

pub struct Model {
    pub embedder: Embedder,
    pub(super) vector_spec: Arc<VectorSpec>,
    classifier: OnceLock<Classifier>,
}

impl Model {
    pub(super) fn new(embedder: Embedder) -> Self {
        let profile = embedder.profile();
        let vector_spec =
            VectorSpec { fingerprint: profile.fingerprint.clone(), centre: profile.baseline.centre().into() };
        Self { embedder, vector_spec: Arc::new(vector_spec), classifier: OnceLock::new() }
    }

    pub fn fingerprint(&self) -> &str {
        &self.embedder.profile().fingerprint
    }

    /// Returns one vector for each text.
    pub(crate) fn embed_pooled(&self, texts: &[&str], role: Role, priority: JobPriority) -> Result<Vec<Vec<f32>>> {
        Ok(self.embedder.embed(texts, role, priority)?.into_iter().map(|embedding| embedding.into_pooled()).collect())
    }

    pub(crate) fn embed_records(&self, records: &[StoredRecord], priority: JobPriority) -> Result<Vec<EmbeddedRecord>> {
        let passages: Vec<_> = records.iter().map(|stored| stored.record.build_passage()).collect();
        let embeddings = self.embedder.embed(&passages, Role::Passage, priority)?;
        let embedded = records.iter().zip(embeddings).map(|(stored, embedding)| {
            // Rounded as in the store, so that a restart derives identical points and the saved graphs stay valid.
            let values = embedding.chunks.iter().flatten().map(|value| f16::from_f32(*value).to_f32()).collect();
            EmbeddedRecord { seq: stored.seq, passage_hash: stored.record.hash_passage(), values }
        });
        Ok(embedded.collect())
    }

    /// Fits the classifier to this model on first use.
    fn get_classifier(&self) -> Result<&Classifier> {
        if let Some(classifier) = self.classifier.get() {
            return Ok(classifier);
        }
        let classifier = Classifier::fit(self.embed_pooled(&list_example_texts(), Role::Passage, JobPriority::Bulk)?);
        Ok(self.classifier.get_or_init(|| classifier))
    }
}

/// Returns the graded statements of each message. With no model, only lexical features are used.
pub(crate) fn grade_messages(model: Option<&Model>, messages: &[&str]) -> Result<Vec<Vec<GradedStatement>>> {
    let by_message: Vec<Vec<&str>> = messages.iter().map(|message| extract_statements(message)).collect();
    let statements = by_message.concat();
    let (classifier, vectors) = match model {
        _ if statements.is_empty() => return Ok(vec![Vec::new(); messages.len()]),
        Some(model) => (model.get_classifier()?, model.embed_pooled(&statements, Role::Passage, JobPriority::Bulk)?),
        None => (&*LEXICAL_CLASSIFIER, vec![Vec::new(); statements.len()]),
    };
    let mut graded = statements.iter().zip(vectors).map(|(text, vector)| classifier.grade_statement(text, vector));
    Ok(by_message.iter().map(|statements| graded.by_ref().take(statements.len()).collect()).collect())
}
