//! Builds the graphs of each large space, and saves each in a file.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use jiyi_index::Graph;

use crate::catalog::space::Space;
use crate::error::{Error, Result};
use crate::runtime::Runtime;
use crate::store::directory::create_private_directory;
use crate::workers::supervisor::run_step;

/// A build can take every core for many seconds, and a scan answers in the meantime.
const REBUILD_DELAY: Duration = Duration::from_secs(60);

pub fn run_graph_worker(runtime: &Runtime) {
    while let Some(space) = runtime.queues.graphs.pop() {
        if !run_step(runtime, "graphs", || build_graph(runtime, &space)) {
            runtime.queues.sleep(REBUILD_DELAY);
            runtime.schedule_background_work(&space);
        }
    }
}

fn build_graph(runtime: &Runtime, space: &Arc<Space>) -> Result<()> {
    let directory = runtime.directory().graph_path(&space.name);
    if space.update_vectors(|vectors| std::mem::replace(&mut vectors.are_saved_graphs_loaded, true)) == Some(false) {
        load_saved_graphs(space, &directory);
    }
    let should_continue = || !runtime.queues.is_closed();
    // With no work, the commit that stores more vectors queues the space again.
    let Some(graph) = space.plan_graph_work().and_then(|work| work.run(runtime.settings().threads, &should_continue))
    else {
        return Ok(());
    };
    // Saved before status can report that nothing is pending. The file has a checksum, so a partial one is harmless.
    let saved = {
        let _files_guard = runtime.queues.graph_files_lock.lock();
        create_private_directory(&directory)
            .and_then(|()| std::fs::write(directory.join(graph.name()), graph.to_bytes()))
    };
    let names_in_use = space.update_vectors(|vectors| {
        vectors.index.adopt_graph(graph);
        vectors.index.graphs().map(|graph| graph.name()).collect_vec()
    });
    // A step of its own, because the graph is in use even if it was not saved, and needs no rebuild.
    run_step(runtime, "graphs", || {
        let cleaned = saved.and_then(|()| remove_unused_files(&directory, &names_in_use.unwrap_or_default()));
        cleaned.map_err(Error::from_storage)
    });
    runtime.schedule_background_work(space);
    Ok(())
}

/// A graph names its points by their content, so one that is stale or of another model holds no wrong point.
fn load_saved_graphs(space: &Space, directory: &Path) {
    let files = std::fs::read_dir(directory).into_iter().flatten().flatten();
    // Smallest first: a larger graph may have absorbed a smaller one just before a kill.
    let by_size: BTreeMap<_, _> =
        files.map(|file| ((file.metadata().map_or(0, |file| file.len()), file.file_name()), file.path())).collect();
    for file in by_size.into_values() {
        match std::fs::read(&file).ok().and_then(|bytes| Graph::from_bytes(&bytes)) {
            Some(graph) => {
                space.update_vectors(|vectors| vectors.index.adopt_graph(graph));
                tracing::debug!("loaded the graph of the space {}", space.name);
            }
            None => tracing::info!(
                "rebuilding the graph of the space {}: its file is damaged or of another version",
                space.name
            ),
        }
    }
}

fn remove_unused_files(directory: &Path, names_in_use: &[String]) -> io::Result<()> {
    let files = std::fs::read_dir(directory)?.flatten();
    files
        .filter(|file| !names_in_use.iter().any(|name| file.file_name() == **name))
        .try_for_each(|file| std::fs::remove_file(file.path()))
}
