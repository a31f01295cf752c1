//! Grades stored turns. Each is marked until it is graded, so the work resumes after a kill.

use std::time::Duration;

use crate::access::rights::Authorized;
use crate::operations::capture::grading::grade_pending_turns;
use crate::runtime::Runtime;
use crate::runtime::model_slot::ModelState;
use crate::workers::supervisor::{run_counted_step, wait_before_retry};

const MODEL_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub fn run_grading_worker(runtime: &Runtime) {
    while let Some(space) = runtime.queues.grading.pop() {
        let grade = || grade_pending_turns(runtime, &Authorized::owner(space.name.clone()));
        // Grading is less accurate without the model, and a turn can be recalled meanwhile.
        if runtime.model.get_status().state == ModelState::Loading {
            runtime.queues.sleep(MODEL_POLL_INTERVAL);
        } else if !run_counted_step(runtime, "grading", |failures| &mut failures.grading, grade) {
            wait_before_retry(runtime);
        }
        runtime.schedule_background_work(&space);
    }
}
