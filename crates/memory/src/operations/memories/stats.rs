//! Counts of a space's memories.

use std::collections::BTreeMap;

use jiyi_text::dates::{Day, to_day};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::record::labels::{Kind, State, Tier, Zone, ZonePolicy};
use crate::runtime::Runtime;

const ACTIVITY_DAYS: usize = 30;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Stats {
    /// In every state, like `states`. The other counts are of active and dormant memories.
    pub memories: u64,
    pub states: BTreeMap<State, u64>,
    pub zones: BTreeMap<Zone, ZoneStats>,
    pub kinds: BTreeMap<Kind, u64>,
    pub tiers: BTreeMap<Tier, u64>,
    pub pinned: u64,
    pub keyed: u64,
    pub with_why: u64,
    pub mean_importance: f64,
    /// Memories in every state by their day, for the last 30 days. Today is last.
    pub activity: Vec<u64>,
    /// Each project's memories in every state, the vault's aside.
    pub scopes: BTreeMap<String, u64>,
    pub capacity: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ZoneStats {
    pub memories: u64,
    #[serde(flatten)]
    pub policy: ZonePolicy,
}

/// The counts cover the whole space. Only the scopes that the caller may see are named.
pub fn get_stats(runtime: &Runtime, caller: &Caller) -> Result<Stats> {
    let first_day = to_day(runtime.local_now().date()) + 1 - ACTIVITY_DAYS as Day;
    runtime.read(caller, Selection::default(), |view| {
        let (mut states, mut zones) = ([0; State::VARIANTS.len()], [0; Zone::VARIANTS.len()]);
        let (mut kinds, mut tiers) = ([0; Kind::VARIANTS.len()], [0; Tier::VARIANTS.len()]);
        let (mut pinned, mut keyed, mut with_why, mut total_importance) = (0, 0, 0, 0.0);
        for row in view.retention().rows() {
            states[view.strength_context().get_state(row.stored_state, row.retention_key) as usize] += 1;
            let live = u64::from(row.stored_state.is_live());
            zones[row.zone as usize] += live;
            kinds[row.kind as usize] += live;
            tiers[row.tier as usize] += live;
            pinned += live & u64::from(row.pinned);
            keyed += live & u64::from(row.keyed);
            with_why += live & u64::from(row.has_why);
            total_importance += live as f64 * f64::from(row.importance);
        }
        let mut activity = vec![0; ACTIVITY_DAYS];
        for day in view.dates().list_days() {
            activity.get_mut((day - first_day) as usize).into_iter().for_each(|count| *count += 1);
        }
        let scopes = view.retention().scopes.iter().filter(|(scope, _)| caller.can_see_scope(Some(scope)));
        Ok(Stats {
            memories: view.record_count() as u64,
            states: label_counts(states).collect(),
            zones: label_counts(zones)
                .map(|(zone, memories): (Zone, _)| (zone, ZoneStats { memories, policy: zone.policy() }))
                .collect(),
            kinds: label_counts(kinds).collect(),
            tiers: label_counts(tiers).collect(),
            pinned,
            keyed,
            with_why,
            mean_importance: (1e4 * total_importance / kinds.iter().sum::<u64>().max(1) as f64).round() / 1e4,
            activity,
            scopes: scopes.map(|(scope, count)| (scope.to_string(), *count)).collect(),
            capacity: view.strength_context().forgetting.capacity,
        })
    })
}

/// Pairs each variant with the count at its index.
fn label_counts<T: VariantArray + Copy, const N: usize>(counts: [u64; N]) -> impl Iterator<Item = (T, u64)> {
    T::VARIANTS.iter().copied().zip(counts)
}
