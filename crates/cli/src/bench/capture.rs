//! `jiyi bench capture`: what grading promotes and what the guard catches, of a file of messages.

use std::fmt;
use std::time::Instant;

use anyhow::{Context, Result};
use jiyi_memory::access::caller::Caller;
use jiyi_memory::operations::capture::grading::assess_messages;
use jiyi_memory::record::space_name::SpaceName;
use serde::{Deserialize, Serialize};

use super::temporary_store::TemporaryStore;
use crate::arguments::bench::BenchCapture;
use crate::config::Config;
use crate::output::escape_line;
use crate::progress::Progress;
use crate::text_file;

const HELD_OUT: &str = include_str!("../../sample/messages-held-out.jsonl");
const AT_A_TIME: usize = 500;

#[derive(Deserialize)]
struct Message {
    text: String,
    keep: Option<bool>,
}

#[derive(Default, Serialize)]
pub struct Report {
    model: String,
    messages: usize,
    promoted: usize,
    masked: usize,
    tainted: usize,
    /// Of "worth keeping", if the messages are labelled.
    precision: Option<f64>,
    recall: Option<f64>,
    microseconds_a_message: f64,
    listed: Vec<String>,
}

pub fn run(config: &Config, arguments: &BenchCapture) -> Result<Report> {
    let read = |path: &std::path::PathBuf| text_file::read(path).with_context(|| path.display().to_string());
    let file = arguments.messages.as_ref().map_or(Ok(HELD_OUT.into()), read)?;
    let is_labelled = file.trim_start().starts_with('{');
    let parse = |(number, line): (usize, &str)| match is_labelled {
        true => serde_json::from_str(line).with_context(|| format!("line {number}")),
        false => Ok(Message { text: line.into(), keep: None }),
    };
    let messages: Vec<Message> =
        (1..).zip(file.lines()).filter(|(_, line)| !line.trim().is_empty()).map(parse).collect::<Result<_>>()?;
    let store = TemporaryStore::open(config, &config.settings)?;
    let mut report = Report { model: store.get_status().model.name, messages: messages.len(), ..Report::default() };
    let (mut right, mut progress, started) = (0.0, Progress::default(), Instant::now());
    for (round, some) in messages.chunks(AT_A_TIME).enumerate() {
        progress.items("grading", (round * AT_A_TIME) as u64, messages.len() as u64);
        for (message, found) in some.iter().zip(assess_messages(
            store.runtime(),
            &Caller::owner(SpaceName::default()),
            some.iter().map(|message| message.text.clone()).collect(),
        )?) {
            let is_kept = !found.promoted.is_empty();
            right += f64::from(is_kept && message.keep == Some(true));
            report.promoted += usize::from(is_kept);
            report.masked += usize::from(found.masked);
            report.tainted += usize::from(found.tainted);
            let marks = [
                (found.masked, "masked"),
                (found.tainted, "tainted"),
                (is_kept != message.keep.unwrap_or(false), if is_kept { "promoted" } else { "missed" }),
            ];
            let marks = marks.into_iter().filter(|(holds, _)| *holds && arguments.list);
            report.listed.extend(marks.map(|(_, mark)| format!("{mark:9}{}", escape_line(&message.text))));
        }
    }
    let worth_keeping = messages.iter().filter(|message| message.keep == Some(true)).count();
    report.microseconds_a_message = started.elapsed().as_secs_f64() * 1e6 / messages.len().max(1) as f64;
    [report.precision, report.recall] =
        [report.promoted, worth_keeping].map(|all| (worth_keeping > 0).then(|| right / all.max(1) as f64));
    Ok(report)
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { model, messages, promoted, masked, tainted, microseconds_a_message, .. } = self;
        self.listed.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        write!(
            out,
            "{messages} messages, model {model}: {promoted} promoted, {masked} masked, {tainted} tainted; {microseconds_a_message:.0} µs each"
        )?;
        self.precision
            .zip(self.recall)
            .map_or(Ok(()), |(precision, recall)| write!(out, "\nprecision {precision:.3}, recall {recall:.3}"))
    }
}
