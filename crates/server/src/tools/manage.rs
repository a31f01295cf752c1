//! The tool that inspects and maintains a space.

use itertools::Itertools;
use jiyi_memory::catalog::filter::Filter;
use jiyi_memory::error::Result;
use jiyi_memory::operations::capture::mood::{MoodChange, get_mood, set_mood};
use jiyi_memory::operations::maintenance::audit::verify_store;
use jiyi_memory::operations::maintenance::consolidation::{Consolidation, ConsolidationRequest, consolidate_space};
use jiyi_memory::operations::memories::forget::wake_memory;
use jiyi_memory::operations::memories::read::{ListRequest, list_memories};
use jiyi_memory::operations::memories::stats::{Stats, get_stats};
use jiyi_memory::operations::memories::update::update_memory;
use jiyi_memory::record::labels::{State, Tier, Zone};
use jiyi_memory::record::mood::Feeling;
use jiyi_memory::store::audit::verify::Anchor;
use jiyi_memory::write::patch::Patch;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::tool::{Tool, ToolContext, require_argument};

const DEFAULT_LIMIT: usize = 20;

/// Look after memory itself. stats and zones count it; list shows the newest; edit and wake take an id; consolidate
/// folds related episodes together; verify checks the audit chain; emotion shows your mood, or with feeling sets it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Manage {
    #[schema(inline)]
    action: Action,
    id: Option<String>,
    /// For edit, as are key, why and tier.
    text: Option<String>,
    key: Option<String>,
    why: Option<String>,
    #[schema(inline)]
    tier: Option<Tier>,
    /// For list and edit.
    #[schema(inline)]
    zone: Option<Zone>,
    /// For list. asleep shows what can be woken.
    #[schema(inline)]
    state: Option<State>,
    /// For list. Default 20.
    limit: Option<usize>,
    /// For consolidate.
    dry_run: Option<bool>,
    #[schema(inline)]
    feeling: Option<Feeling>,
    /// How far to go towards the feeling, from 0 to 1.
    intensity: Option<f32>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Stats,
    Zones,
    List,
    Edit,
    Wake,
    Consolidate,
    Verify,
    Emotion,
}

impl Tool for Manage {
    const NAME: &str = "memory_manage";

    fn run(self, context: &ToolContext) -> Result<String> {
        let (runtime, caller) = (context.runtime, &context.caller);
        match self.action {
            Action::Stats => {
                let Stats { memories, states, kinds, pinned, keyed, .. } = get_stats(runtime, caller)?;
                Ok(json!({"memories": memories, "states": states, "kinds": kinds, "pinned": pinned, "keyed": keyed})
                    .to_string())
            }
            Action::Zones => Ok(get_stats(runtime, caller)?
                .zones
                .iter()
                .map(|(zone, stats)| format!("{zone} {}", stats.memories))
                .join(", ")),
            Action::List => {
                context.record_zone(self.zone);
                let filter = Filter { zone: self.zone, state: self.state, ..Filter::default() };
                let request = ListRequest { filter, limit: self.limit.or(Some(DEFAULT_LIMIT)), cursor: None };
                Ok(context.render_lines(&list_memories(runtime, caller, &request)?.memories))
            }
            Action::Edit => {
                let (id, mut patch) = (require_argument("id", self.id)?, Patch::default());
                (patch.text, patch.key, patch.why) = (self.text, self.key.map(Some), self.why.map(Some));
                (patch.zone, patch.importance) = (self.zone.map(Some), self.tier.map(|tier| Some(tier.importance())));
                context.record_zone(self.zone);
                Ok(context.render_update(&update_memory(
                    runtime,
                    &caller.authorize()?,
                    &context.get_target(&id)?.id,
                    patch,
                )?))
            }
            Action::Wake => {
                let id = require_argument("id", self.id)?;
                Ok(context.render_line(&wake_memory(runtime, &caller.authorize()?, &context.get_target(&id)?.id)?))
            }
            Action::Consolidate => {
                let request = ConsolidationRequest { dry_run: self.dry_run == Some(true), full: false };
                let Consolidation { dry_run, scanned, merged, digests, promoted, .. } =
                    consolidate_space(runtime, &caller.authorize()?, &request)?;
                Ok(json!({"dry_run": dry_run, "scanned": scanned, "merged": merged, "digests": digests, "promoted": promoted}).to_string())
            }
            // Only the count, because the problems may name other spaces.
            Action::Verify => {
                Ok(match verify_store(runtime, &caller.authorize()?, &Anchor::default())?.problem_count {
                    0 => "The store and its audit chain agree.".into(),
                    count => format!("Problems found: {count}. The user can see them with `jiyi verify`."),
                })
            }
            Action::Emotion => {
                let change = MoodChange { feeling: self.feeling, vector: None, intensity: self.intensity };
                let mood = if self.feeling.is_some() {
                    set_mood(runtime, &caller.authorize()?, change)?
                } else {
                    get_mood(runtime, caller)?
                };
                Ok(if mood.enabled {
                    format!("{} at {:.2}; stage {}", mood.feeling, mood.intensity, mood.stage)
                } else {
                    "Mood is switched off.".into()
                })
            }
        }
    }
}
