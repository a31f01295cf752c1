//! Commands that operate on a whole space or the whole store.

use anyhow::{Result, ensure};
use jiyi_memory::operations::maintenance::audit::{AuditPage, AuditRequest};
use jiyi_memory::operations::maintenance::consolidation::{Consolidation, ConsolidationRequest};
use jiyi_memory::operations::maintenance::store::Compaction;
use jiyi_memory::operations::memories::stats::Stats;
use jiyi_memory::operations::memories::strength::Simulation;
use jiyi_memory::store::audit::verify::{Anchor, Verification};
use serde_json::json;

use crate::arguments::maintenance::{Audit, Consolidate, Verify};
use crate::config::Config;
use crate::connection::Connection;
use crate::output::{self, build_table, escape_line, join_lines};

pub fn print_stats(config: &Config) -> Result<()> {
    fn format_counts<'a, K: ToString + 'a>(counts: impl IntoIterator<Item = (&'a K, &'a u64)>) -> String {
        let counts: Vec<_> =
            counts.into_iter().map(|(name, count)| format!("{} {count}", escape_line(&name.to_string()))).collect();
        counts.join(", ")
    }
    let stats: Stats = Connection::open(config)?.get("/v1/stats", &())?;
    output::print(config, &stats, |stats| {
        join_lines([
            format!("memories  {} ({} pinned, {} keyed)", stats.memories, stats.pinned, stats.keyed),
            format!("states    {}", format_counts(&stats.states)),
            format!("zones     {}", format_counts(stats.zones.iter().map(|(zone, stats)| (zone, &stats.memories)))),
            format!("kinds     {}", format_counts(&stats.kinds)),
            format!("tiers     {}", format_counts(&stats.tiers)),
            format!("scopes    {}", if stats.scopes.is_empty() { "none".into() } else { format_counts(&stats.scopes) }),
        ])
    })
}

pub fn simulate_decay(config: &Config) -> Result<()> {
    let simulation: Simulation = Connection::open(config)?.get("/v1/simulate", &())?;
    output::print(config, &simulation, |Simulation { settings, lives }| {
        let format_days = |days: Option<f32>| days.map_or("never".into(), |days| format!("{days:.0}"));
        let rows = lives.iter().map(|life| {
            let durations = [life.dormant_after, life.dormant_after_use, life.purged_after].map(format_days);
            [life.zone.to_string(), life.tier.to_string()].into_iter().chain(durations).collect()
        });
        format!(
            "Days from writing, on the {} curve, dormant below {}. \"Used\" is in a prompt on days 7, 30 and 90.\n\n{}",
            settings.curve,
            settings.dormant_below,
            build_table(&["zone", "tier", "dormant", "dormant if used", "purged"], rows.collect(), 2)
        )
    })
}

pub fn consolidate_episodes(config: &Config, Consolidate { dry_run, full }: Consolidate) -> Result<()> {
    let connection = Connection::open(config)?;
    connection.engine().map_or(Ok(()), |engine| super::recall::prepare_search(engine, config))?;
    let report: Consolidation = connection.post("/v1/consolidate", &ConsolidationRequest { dry_run, full })?;
    output::print(config, &report, |Consolidation { scanned, merged, digests, promoted, groups, .. }| {
        let groups = groups.iter().map(|group| {
            let id = group.id.as_ref().map(|id| format!("[{id}]")).unwrap_or("[new]".into());
            join_lines([id].into_iter().chain(group.text.lines().map(|line| format!("  {}", escape_line(line)))))
        });
        let dry_run_note = if dry_run { " (a dry run: nothing has changed)" } else { "" };
        join_lines(groups.chain([format!(
            "scanned {scanned}, merged {merged}, digests {digests}, promoted {promoted}{dry_run_note}"
        )]))
    })
}

pub fn compact_store(config: &Config) -> Result<()> {
    let report: Compaction = Connection::open(config)?.post("/v1/compact", &json!({}))?;
    output::print(config, &report, |Compaction { purged, purged_ids, bytes_before, bytes_after }| {
        let ids = purged_ids.iter().map(|(space, ids)| escape_line(&format!("purged from {space}: {}", ids.join(" "))));
        join_lines(ids.chain([format!("compacted from {bytes_before} to {bytes_after} bytes, purged {purged}")]))
    })
}

pub fn verify_audit_chain(config: &Config, Verify { head, key }: Verify) -> Result<()> {
    let report: Verification = Connection::open_existing(config)?.post("/v1/verify", &Anchor { head, key })?;
    output::print(config, &report, |report| {
        let summary = format!(
            "{}: {} events, {} memories",
            if report.ok { "ok" } else { "FAILED" },
            report.events,
            report.memories
        );
        let anchor = [("head", &report.head), ("key ", &report.key)]
            .map(|(name, value)| Some(format!("{name} {}", value.as_ref()?)));
        let rotations = report.rotations.iter().map(|rotation| {
            format!("the key changed from {} at event {}, {}", rotation.old_key, rotation.event, rotation.at)
        });
        join_lines(
            [summary]
                .into_iter()
                .chain(anchor.into_iter().flatten())
                .chain(rotations)
                .chain(report.problems.iter().map(|problem| escape_line(problem))),
        )
    })?;
    if report.key_missing {
        eprintln!("audit.key is missing, so the signer was not checked; the next write logs a rotation.");
    }
    ensure!(report.ok, "verification failed; problems found: {}", report.problem_count);
    Ok(())
}

pub fn list_audit_events(config: &Config, Audit { id, before, limit }: Audit) -> Result<()> {
    let page: AuditPage = Connection::open(config)?.get("/v1/audit", &AuditRequest { id, before, limit })?;
    output::print(config, &page, |page| {
        join_lines(page.events.iter().map(|event| {
            format!(
                "{:>6}  {}  {:10}  {}",
                event.number,
                event.at,
                event.action.to_string(),
                escape_line(event.id.as_deref().unwrap_or("-"))
            )
        }))
    })
}
