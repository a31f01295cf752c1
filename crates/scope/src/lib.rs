//! A directory's scope: the identity of its git repository. It needs no `git` program.

mod discovery;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::discovery::{Repository, Result, find_repository};

const SCOPE_KEY: &str = "jiyi.scope";

/// An unreadable repository is an error, because treating it as no repository would make its memories global.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the git repository of {}: {source}", directory.display())]
pub struct Error {
    directory: PathBuf,
    source: Box<dyn std::error::Error + Send + Sync>,
}

/// Returns the repository's `jiyi.scope` setting, or else its remote's address. `None` outside a repository.
///
/// A repository with neither is named after its path. That name is saved as `jiyi.scope`, so that the scope survives
/// a move or a first push.
pub fn find_project_scope(directory: &Path) -> Result<Option<String>, Error> {
    let scope = find_repository(directory).and_then(|repository| repository.as_ref().map(read_scope).transpose());
    scope.map_err(|source| Error { directory: directory.into(), source })
}

fn read_scope(Repository { common_directory, is_owned_by_user }: &Repository) -> Result<String> {
    let config = read_config(common_directory)?;
    let first_value = |key: &str| config.strings(key)?.into_iter().find(|value| !value.is_empty());
    let remote_url = first_value("remote.origin.url")
        .or_else(|| config.sections_by_name("remote")?.find_map(|remote| remote.values("url").into_iter().next()));
    let configured_scope = first_value(SCOPE_KEY).map(|scope| scope.to_string());
    if let Some(scope) = configured_scope.or_else(|| normalize_remote_url(&remote_url?.to_string())) {
        return Ok(scope);
    }
    let root = common_directory.parent().filter(|_| common_directory.ends_with(".git")).unwrap_or(common_directory);
    let path_digest = Sha256::digest(common_directory.as_os_str().as_encoded_bytes());
    let scope = format!("{}@{}", root.file_name().unwrap_or_default().display(), hex::encode(&path_digest[..4]));
    // A read-only, locked or foreign repository gets the same name from its path next time.
    if *is_owned_by_user {
        drop(save_scope(common_directory, &scope));
    }
    Ok(scope)
}

fn read_config(common_directory: &Path) -> Result<gix_config::File> {
    let path = common_directory.join("config");
    if !path.try_exists()? {
        return Ok(gix_config::File::default());
    }
    Ok(gix_config::File::from_path_no_includes(path, gix_config::Source::Local)?)
}

/// Appends under git's own lock file, which keeps the file's owner, mode and formatting.
fn save_scope(common_directory: &Path, scope: &str) -> Result<()> {
    let _lock = tempfile::Builder::new().prefix("config.lock").rand_bytes(0).tempfile_in(common_directory)?;
    if read_config(common_directory)?.string(SCOPE_KEY).is_none() {
        let mut section = gix_config::File::default();
        section.set_raw_value(SCOPE_KEY, scope)?;
        let mut file = File::options().append(true).open(common_directory.join("config"))?;
        file.write_all(&[b"\n", &section.to_bstring()[..]].concat())?;
    }
    Ok(())
}

/// The result is the same over SSH and HTTPS, and holds no password. `None` for a relative path, which is ambiguous.
fn normalize_remote_url(remote: &str) -> Option<String> {
    let (has_scheme, rest) = remote.split_once("://").map_or((false, remote), |(_, rest)| (true, rest));
    let separator = if has_scheme || !rest.contains(':') { '/' } else { ':' };
    let (authority, path) = rest.split_once(separator).filter(|_| !remote.starts_with('.'))?;
    let host = authority.rsplit('@').next()?.split(':').next()?;
    Some(format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git")).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_repository(root: &Path, config: &str) {
        for directory in [".git/objects", ".git/refs", "src"] {
            std::fs::create_dir_all(root.join(directory)).unwrap();
        }
        std::fs::write(root.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        std::fs::write(root.join(".git/config"), config).unwrap();
    }

    #[test]
    fn every_form_of_a_remote_url_gives_one_scope() {
        for remote in [
            "git@example.com:Team/Shop.git",
            "https://me:pw@example.com/team/shop/",
            "ssh://git@example.com:22/team/shop.git",
        ] {
            assert_eq!(normalize_remote_url(remote).unwrap(), "example.com/team/shop");
        }
        assert_eq!(normalize_remote_url("../shop"), None);
    }

    #[test]
    fn the_setting_precedes_origin_which_precedes_other_remotes() {
        let fork = "[remote \"fork\"]\r\n\turl = https://example.com/fork/shop\r\n";
        let origin = "[remote \"origin\"]\n\turl = \"git@example.com:team/shop.git\" # comment\n";
        let cases = [
            (fork.to_owned(), "example.com/fork/shop"),
            (format!("\u{feff}{fork}{origin}"), "example.com/team/shop"),
            (format!("{origin}[Jiyi]\nScope = 商店"), "商店"),
        ];
        for (config, expected) in cases {
            let root = tempfile::tempdir().unwrap();
            create_repository(root.path(), &config);
            assert_eq!(find_project_scope(&root.path().join("src")).unwrap().unwrap(), expected);
        }
    }

    #[test]
    fn a_scope_made_from_the_path_survives_a_move() {
        let parent = tempfile::tempdir().unwrap();
        let (before, after) = (parent.path().join("my \"shop\" #1"), parent.path().join("moved"));
        create_repository(&before, "[core]\n\tbare = false");
        let scope = find_project_scope(&before).unwrap().unwrap();
        std::fs::rename(&before, &after).unwrap();
        assert!(scope.starts_with("my \"shop\" #1@") && !after.join(".git/config.lock").exists());
        assert_eq!(find_project_scope(&after).unwrap().unwrap(), scope);
    }

    #[test]
    fn a_damaged_config_is_an_error_and_a_plain_directory_has_no_scope() {
        let root = tempfile::tempdir().unwrap();
        assert_eq!(find_project_scope(root.path()).unwrap(), None);
        assert_eq!(find_project_scope(&root.path().join("missing")).unwrap(), None);
        create_repository(root.path(), "[remote \"origin\n");
        assert!(find_project_scope(root.path()).unwrap_err().to_string().contains("cannot read the git repository"));
    }

    #[test]
    fn a_worktree_whose_repository_is_gone_is_an_error_also_inside_another_repository() {
        let root = tempfile::tempdir().unwrap();
        let worktree = root.path().join("worktree");
        std::fs::create_dir_all(worktree.join("src")).unwrap();
        std::fs::write(worktree.join(".git"), "gitdir: ../moved/.git/worktrees/a\n").unwrap();
        assert!(find_project_scope(&worktree.join("src")).unwrap_err().to_string().contains("worktree/.git"));
        create_repository(root.path(), "");
        assert!(find_project_scope(&worktree.join("src")).is_err() && find_project_scope(root.path()).is_ok());
    }

    #[test]
    fn a_missing_config_or_an_empty_setting_gives_the_scope_from_the_path() {
        let root = tempfile::tempdir().unwrap();
        create_repository(root.path(), "[jiyi]\nscope\n");
        let scope = find_project_scope(root.path()).unwrap().unwrap();
        std::fs::remove_file(root.path().join(".git/config")).unwrap();
        assert!(scope.contains('@'));
        assert_eq!(find_project_scope(root.path()).unwrap().unwrap(), scope);
    }

    #[test]
    #[cfg(unix)]
    fn another_users_repository_is_read_only_from_their_own_directory_and_is_never_written() {
        use std::os::unix::fs::chown;
        let root = tempfile::tempdir().unwrap();
        create_repository(root.path(), "");
        // Only root can make another user's files.
        if chown(root.path().join(".git"), Some(12_345), None).is_err() {
            return;
        }
        assert!(find_project_scope(&root.path().join("src")).unwrap_err().to_string().contains("belongs neither"));
        chown(root.path(), Some(12_345), None).unwrap();
        assert!(find_project_scope(&root.path().join("src")).unwrap().is_some());
        assert_eq!(std::fs::read_to_string(root.path().join(".git/config")).unwrap(), "");
    }
}
