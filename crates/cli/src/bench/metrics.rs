use serde::Serialize;

/// Ranking quality in the top k, for one question or as a mean over many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Metrics {
    /// The share of the relevant memories that were found.
    pub recall: f64,
    /// Whether any was.
    pub hit: f64,
    /// One over the first one's rank.
    pub mrr: f64,
    pub ndcg: f64,
}

impl Metrics {
    /// `found` says of each hit, in order, whether it is one of the `relevant` memories.
    pub fn of(found: &[bool], relevant: usize, k: usize) -> Self {
        let ranks: Vec<usize> = (1..=k).zip(found).filter(|(_, found)| **found).map(|(rank, _)| rank).collect();
        let gain = |rank: usize| (rank as f64 + 1.0).log2().recip();
        let gained = ranks.iter().fold(0.0, |sum, &rank| sum + gain(rank));
        Self {
            recall: ranks.len() as f64 / relevant as f64,
            hit: f64::from(!ranks.is_empty()),
            mrr: ranks.first().map_or(0.0, |&rank| (rank as f64).recip()),
            ndcg: gained / (1..=relevant.min(k)).map(gain).sum::<f64>(),
        }
    }

    pub fn mean(all: &[Self]) -> Self {
        let mean = |part: fn(&Self) -> f64| all.iter().map(part).sum::<f64>() / all.len() as f64;
        Self {
            recall: mean(|one| one.recall),
            hit: mean(|one| one.hit),
            mrr: mean(|one| one.mrr),
            ndcg: mean(|one| one.ndcg),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_example() {
        let metrics = Metrics::of(&[false, true, false, true], 3, 10);
        assert_eq!((metrics.recall, metrics.hit, metrics.mrr), (2.0 / 3.0, 1.0, 0.5));
        assert!((metrics.ndcg - (0.6309 + 0.4307) / (1.0 + 0.6309 + 0.5)).abs() < 1e-4);
        assert_eq!(Metrics::of(&[false, true], 1, 1), Metrics::default());
    }
}
