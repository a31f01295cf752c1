/// Keeps the `limit` highest-scoring items of a stream.
pub struct Top<T> {
    items: Vec<(f32, T)>,
    limit: usize,
    floor: f32,
}

impl<T: Ord> Top<T> {
    pub fn new(limit: usize) -> Self {
        Self { items: Vec::new(), limit, floor: f32::NEG_INFINITY }
    }

    /// Whether an item with this score could be kept, so that callers can skip costly checks on the rest.
    pub fn admits(&self, score: f32) -> bool {
        score >= self.floor
    }

    pub fn push(&mut self, score: f32, item: T) {
        if self.admits(score) {
            self.items.push((score, item));
            if self.items.len() > 2 * self.limit {
                self.floor = self.items.select_nth_unstable_by(self.limit, best_first).1.0;
                self.items.truncate(self.limit);
            }
        }
    }

    /// Best first; of equal scores, the greater item first.
    pub fn into_sorted(mut self) -> Vec<(f32, T)> {
        self.items.sort_unstable_by(best_first);
        self.items.truncate(self.limit);
        self.items
    }
}

fn best_first<T: Ord>(a: &(f32, T), b: &(f32, T)) -> std::cmp::Ordering {
    b.0.total_cmp(&a.0).then_with(|| b.1.cmp(&a.1))
}
