//! Stores the reviews of what searches delivered.

use crate::access::rights::Authorized;
use crate::runtime::Runtime;
use crate::workers::supervisor::run_step;
use crate::write::edit::Edit;
use crate::write::review::apply_reviews;

pub fn run_review_worker(runtime: &Runtime) {
    runtime.queues.reviews.drain(|space, deliveries| {
        let apply_all = move |edit: &mut Edit| {
            deliveries.iter().try_for_each(|delivery| apply_reviews(edit, &delivery.seqs, delivery.at, delivery.grade))
        };
        run_step(runtime, "reviews", || runtime.edit(&Authorized::owner(space), apply_all));
    });
}
