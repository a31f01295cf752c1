//! Each session's latest messages, in RAM only.

use std::cmp::Reverse;
use std::collections::VecDeque;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::record::lifecycle::Seq;
use crate::record::space_name::SpaceName;
use crate::record::time::Time;
use crate::settings::Settings;

/// Above this, the sessions that have been idle longest are dropped.
const MAX_TOTAL_BYTES: usize = 32 << 20;
/// What a message costs in addition to its text.
const MESSAGE_OVERHEAD_BYTES: usize = 256;

#[derive(Default)]
pub struct WorkingMemory(Mutex<Sessions>);

#[derive(Default)]
struct Sessions {
    messages: HashMap<(SpaceName, String), VecDeque<SessionMessage>>,
    /// An upper bound, which is recomputed whenever it passes the limit.
    total_bytes: usize,
}

#[derive(Clone)]
pub struct SessionMessage {
    pub at: Time,
    pub role: String,
    pub content: MessageContent,
}

#[derive(Clone)]
pub enum MessageContent {
    Text(String),
    /// A side of a captured turn. It is read from the store, so that forgetting it applies here too.
    Captured(Seq),
}

impl WorkingMemory {
    pub fn add_messages(
        &self,
        settings: &Settings,
        now: Timestamp,
        space: &SpaceName,
        session: &str,
        messages: impl Iterator<Item = SessionMessage>,
    ) {
        let sessions = &mut *self.0.lock();
        let queue = sessions.messages.entry((space.clone(), session.into())).or_default();
        queue.extend(messages.inspect(|message| sessions.total_bytes += message.measure_bytes()));
        queue.drain(..queue.len().saturating_sub(settings.working_messages));
        sessions.total_bytes += MESSAGE_OVERHEAD_BYTES;
        if sessions.total_bytes > MAX_TOTAL_BYTES {
            sessions.evict(get_expiry_cutoff(settings, now));
        }
    }

    /// Returns the messages that have not expired, oldest first.
    pub fn list_messages(
        &self,
        settings: &Settings,
        now: Timestamp,
        space: &SpaceName,
        session: &str,
    ) -> Vec<SessionMessage> {
        let (cutoff, queue) =
            (get_expiry_cutoff(settings, now), self.0.lock().messages.get(&(space.clone(), session.into())).cloned());
        queue.into_iter().flatten().filter(|message| message.at.instant >= cutoff).collect()
    }

    pub fn remove_session(&self, space: &SpaceName, session: &str) {
        self.0.lock().messages.remove(&(space.clone(), session.into()));
    }

    pub fn remove_expired(&self, settings: &Settings, now: Timestamp) {
        self.0.lock().evict(get_expiry_cutoff(settings, now));
    }
}

impl Sessions {
    /// Frees down to half of the limit, so that this is seldom needed.
    fn evict(&mut self, cutoff: Timestamp) {
        let mut sessions: Vec<_> = self.messages.drain().collect();
        sessions.sort_by_key(|(_, queue)| Reverse(queue.back().map(|message| message.at.instant)));
        self.total_bytes = 0;
        for (session, mut queue) in sessions {
            queue.retain(|message| message.at.instant >= cutoff);
            if !queue.is_empty() && self.total_bytes < MAX_TOTAL_BYTES / 2 {
                self.total_bytes += queue.iter().map(SessionMessage::measure_bytes).sum::<usize>();
                self.messages.insert(session, queue);
            }
        }
    }
}

impl SessionMessage {
    fn measure_bytes(&self) -> usize {
        let text_bytes = if let MessageContent::Text(text) = &self.content { text.len() } else { 0 };
        MESSAGE_OVERHEAD_BYTES + self.role.len() + text_bytes
    }
}

fn get_expiry_cutoff(settings: &Settings, now: Timestamp) -> Timestamp {
    now - SignedDuration::from_mins(settings.working_minutes.into())
}
