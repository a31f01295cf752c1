//! Progress bars on standard error, drawn from the status so that they work for a service and in process alike.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use jiyi_memory::operations::maintenance::status::Status;
use jiyi_memory::runtime::model_slot::ModelState;

const TICK: Duration = Duration::from_millis(20);
const BYTES: &str = "{msg} [{bar:24}] {bytes}/{total_bytes}, {eta} left";
const ITEMS: &str = "{msg} [{bar:24}] {pos}/{len}, {eta} left";
const WAITING: &str = "{spinner} {msg}";

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Standard error for log lines, which would otherwise tear a bar.
pub struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One line that shows the present step. Where standard error is no terminal, each step is logged instead.
#[derive(Default)]
pub struct Progress {
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn items(&mut self, step: &str, done: u64, total: u64) {
        self.draw(step, ITEMS, done, total);
    }

    pub fn status(&mut self, status: &Status) {
        match (&status.model.reason, &status.model.download) {
            (Some(reason), Some(download)) => self.draw(reason, BYTES, download.done, download.total),
            (Some(reason), None) if status.model.state == ModelState::Loading => self.draw(reason, WAITING, 0, 0),
            _ if status.model.state != ModelState::Ready => self.clear(),
            _ if status.backlog.vectors > 0 => {
                self.items("embedding", status.memories - status.backlog.vectors, status.memories);
            }
            _ if status.backlog.graph > 0 => {
                let total = status.memories.max(status.backlog.graph);
                self.items("linking", total - status.backlog.graph, total);
            }
            _ => self.clear(),
        }
    }

    fn draw(&mut self, step: &str, template: &str, done: u64, total: u64) {
        if self.bar.as_ref().is_none_or(|bar| bar.message() != step) {
            self.clear();
            let style = ProgressStyle::with_template(template).expect("the templates are valid").progress_chars("=> ");
            let bar = ProgressBar::new(total).with_style(style).with_message(step.to_owned()).with_position(done);
            if BARS.is_hidden() {
                tracing::info!("{step}");
            }
            self.bar = Some(BARS.add(bar));
        }
        self.bar.iter().for_each(|bar| bar.update(|state| (state.set_len(total), state.set_pos(done)).0));
    }

    fn clear(&mut self) {
        self.bar.take().iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Shows progress until `is_done`.
pub fn watch(status: impl Fn() -> Result<Status>, mut is_done: impl FnMut(&Status) -> Result<bool>) -> Result<Status> {
    let mut progress = Progress::default();
    loop {
        let status = status()?;
        if is_done(&status)? {
            return Ok(status);
        }
        progress.status(&status);
        std::thread::sleep(TICK);
    }
}

/// Shows progress until nothing is pending. A model that fails to load is an error.
pub fn settle(status: impl Fn() -> Result<Status>) -> Result<Status> {
    watch(status, |status| match status.model.state {
        ModelState::Failed => bail!("{}", status.model.reason.clone().unwrap_or_default()),
        ModelState::Loading => Ok(false),
        ModelState::Ready | ModelState::Off => Ok(status.pending == 0),
    })
}
