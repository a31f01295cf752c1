//! Finds the repository that contains a directory.

use std::path::{Path, PathBuf};

use gix_discover::upwards;
use gix_sec::Trust;

pub type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

pub struct Repository {
    /// The git directory that all of its worktrees share.
    pub common_directory: PathBuf,
    pub is_owned_by_user: bool,
}

pub fn find_repository(directory: &Path) -> Result<Option<Repository>> {
    if !directory.is_dir() {
        return Ok(None);
    }
    let directory = directory.canonicalize()?;
    let options = upwards::Options { match_ceiling_dir_or_error: false, ..Default::default() }.apply_environment();
    let found = match gix_discover::upwards_opts(&directory, options) {
        Err(error) if error.downcast_any_ref::<upwards::Error>().is_some() => None,
        outcome => Some(outcome?),
    };
    // Discovery skips the `.git` file of a worktree whose repository has moved, and would give the enclosing scope.
    let marker_path = found.as_ref().map(get_marker_path);
    let skipped = directory
        .ancestors()
        .take_while(|ancestor| marker_path.as_ref().is_none_or(|marker| !marker.starts_with(ancestor)));
    for git_file in skipped.map(|ancestor| ancestor.join(".git")).filter(|path| path.is_file()) {
        gix_discover::is_git(&git_file).map_err(|error| format!("{}: {error}", git_file.display()))?;
    }
    let Some(found) = found else { return Ok(None) };
    let is_owned_by_user = found.trust == Trust::Full;
    if !is_owned_by_user && !has_owner_of_parent(&get_marker_path(&found))? {
        let path = found.candidate.display();
        return Err(format!("{path} belongs neither to you nor to the owner of the directory that holds it").into());
    }
    let (git_directory, _) = found.into_path().into_repository_and_work_tree_directories();
    let relative_path = gix_discover::path::from_plain_file(&git_directory.join("commondir")).transpose()?;
    let common_directory = git_directory.join(relative_path.unwrap_or_default()).canonicalize()?;
    Ok(Some(Repository { common_directory, is_owned_by_user }))
}

/// Returns the entry by which its parent directory was recognized as a repository.
fn get_marker_path(found: &upwards::Outcome) -> PathBuf {
    match found.probe {
        upwards::Probe::DotGit => found.candidate.clone(),
        upwards::Probe::Directory => found.candidate.join("HEAD"),
    }
}

/// True of a checkout that is mounted into a container, and false of a `.git` that another user has put in `/tmp`.
#[cfg(unix)]
fn has_owner_of_parent(path: &Path) -> Result<bool> {
    use std::os::unix::fs::MetadataExt;
    Ok(path.symlink_metadata()?.uid() == path.parent().unwrap_or(path).metadata()?.uid())
}

#[cfg(not(unix))]
fn has_owner_of_parent(_path: &Path) -> Result<bool> {
    Ok(false)
}
