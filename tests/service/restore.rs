//! The store's file: restoring it, and refusing one that is empty, missing, replaced or too new.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, column, wait_until};

/// Returns a home with the memories `before` and `after`, and the path of a backup that has only the first.
fn create_backup() -> (Home, String) {
    let home = Home::new().with("JIYI_MODEL", NO_MODEL).with("JIYI_PORT", 0);
    let backup = home.scratch.path().join("backup").display().to_string();
    for arguments in [["remember", "before"], ["backup", &backup], ["remember", "after"]] {
        home.run(&arguments);
    }
    (home, backup)
}

fn list_texts(home: &Home, data_directory: &str) -> Vec<String> {
    column(&home.json(&["list", "--data", data_directory])["memories"], "text")
}

#[test]
fn restore_stops_the_service_and_keeps_the_store_that_it_replaces() {
    let (home, backup) = create_backup();
    let _service = home.serve(NO_MODEL);
    let report = home.json(&["restore", &backup]);
    assert!(report["memories"] == 1 && report["stopped_service"] == true, "{report}");
    assert_eq!(list_texts(&home, home.data().to_str().unwrap()), ["before"]);
    assert_eq!(list_texts(&home, report["replaced"].as_str().unwrap()), ["after", "before"]);
    // What an interrupted restore left is removed at the next open.
    std::fs::create_dir_all(home.data().join("jiyi-restore/partial")).unwrap();
    home.run(&["remember", "later"]);
    assert!(!home.data().join("jiyi-restore").exists());
    assert_eq!(home.json(&["verify"])["rotations"], json!([]));
    // It also replaces a damaged store, and fills a new directory.
    std::fs::write(home.data().join("store.redb"), "").unwrap();
    for target in [&home, &Home::new()] {
        target.run(&["restore", &backup]);
        assert_eq!(target.json(&["verify"])["memories"], 1);
    }
}

#[test]
fn a_backup_that_does_not_verify_changes_nothing() {
    let (home, backup) = create_backup();
    let (service, path) = (home.serve(NO_MODEL), std::path::Path::new(&backup).join("store.redb"));
    let (bytes, key_path) = (std::fs::read(&path).unwrap(), path.with_file_name("audit.key"));
    let mut flipped = bytes.clone();
    memchr::memmem::find_iter(&bytes, "before").for_each(|offset| flipped[offset] ^= 1);
    for (content, expected) in [
        (&flipped[..], "damaged"),
        (&bytes[..bytes.len() / 2], "damaged"),
        (&[], "damaged"),
        (&bytes, "fails verification"),
    ] {
        std::fs::write(&path, content).and_then(|()| std::fs::write(&key_path, "ab".repeat(32))).unwrap();
        assert!(home.fail(&["restore", &backup], 1).contains(expected));
    }
    assert!(home.fail(&["restore", home.data().to_str().unwrap()], 1).contains("itself"));
    assert!(home.fail(&["restore", "no-such-directory"], 1).contains("store.redb"));
    assert_eq!(service.listed(""), ["after", "before"]);
}

#[cfg(unix)]
#[test]
fn nothing_is_committed_once_the_path_names_another_file() {
    for is_overwritten in [true, false] {
        let (home, backup) = create_backup();
        let (service, source, path) =
            (home.serve(NO_MODEL), format!("{backup}/store.redb"), home.data().join("store.redb"));
        let bytes = std::fs::read(&source).unwrap();
        if is_overwritten { std::fs::write(&path, &bytes) } else { std::fs::rename(&source, &path) }.unwrap();
        for route in ["/v1/memories", "/v1/compact"] {
            assert_eq!(service.request("POST", route, json!({"text": "lost"})).0, 500, "{route}");
        }
        home.run(&["stop"]);
        assert!(service.log().contains("was replaced while in use") && std::fs::read(&path).unwrap() == bytes);
    }
}

#[cfg(unix)]
#[test]
fn only_a_missing_store_is_created_and_a_linked_one_stays_linked() {
    let (home, backup) = create_backup();
    let (path, target) = (home.data().join("store.redb"), home.scratch.path().join("disk.redb"));
    std::fs::rename(&path, &target).and_then(|()| std::os::unix::fs::symlink(&target, &path)).unwrap();
    home.run(&["delete", "--kind", "semantic", "--yes"]);
    home.run(&["compact"]);
    assert!(path.is_symlink() && memchr::memmem::find(&std::fs::read(&target).unwrap(), b"after").is_none());
    std::fs::write(&target, "").unwrap();
    assert!(home.fail(&["verify"], 1).contains("it is empty") && target.metadata().unwrap().len() == 0);
    std::fs::remove_file(&target).unwrap();
    for arguments in [["remember", "lost"], ["restore", &backup]] {
        assert!(home.fail(&arguments, 1).contains("is a link") && !target.exists() && path.is_symlink());
    }
}

#[test]
fn a_store_with_an_unknown_table_or_field_is_refused() {
    let (home, backup) = create_backup();
    let change_store = |path: &std::path::Path, change: &dyn Fn(&redb::WriteTransaction)| {
        let database = redb::Database::open(path.join("store.redb")).unwrap();
        let transaction = database.begin_write().unwrap();
        change(&transaction);
        transaction.commit().unwrap();
    };
    change_store(&home.data(), &|transaction| {
        drop(transaction.open_table(redb::TableDefinition::<u8, u8>::new("later")).unwrap())
    });
    assert!(home.fail(&["compact"], 1).contains("`later`"));
    change_store(backup.as_ref(), &|transaction| {
        let mut records = transaction.open_table(redb::TableDefinition::<(&str, u64), &[u8]>::new("records")).unwrap();
        let mut bytes = records.remove(("default", 1)).unwrap().unwrap().value().to_vec();
        bytes.splice(13..13, *br#""later":1,"#);
        records.insert(("default", 1), &bytes[..]).unwrap();
    });
    assert!(home.fail(&["remember", "another", "--data", &backup], 1).contains("`later`"));
}

#[test]
fn stop_returns_although_an_agent_starts_the_service_again_at_once() {
    let (home, _) = create_backup();
    let is_done = AtomicBool::new(false);
    home.run(&["start"]);
    let stopped = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::SeqCst) {
                home.command(&["start"]).output().unwrap();
            }
        });
        let stop_once = || {
            wait_until("a service", || home.json(&["status"])["service"].as_str().map(drop));
            home.command(&["stop"]).output().unwrap().status.success()
        };
        ([(); 4].map(|()| stop_once()), is_done.store(true, Ordering::SeqCst)).0
    });
    home.command(&["stop"]).output().unwrap();
    assert_eq!(stopped, [true; 4]);
}

#[test]
fn a_service_that_is_never_idle_erases_deleted_text_and_loses_no_write() {
    let home = Home::new().with("JIYI_IDLE_SECONDS", 1);
    let service = home.serve(NO_MODEL);
    service.load(crate::support::numbered(2_000));
    service.write(json!({"id": "marker", "text": "a deleted marker"}));
    service.act("delete", "marker");
    assert_eq!(service.status()["unerased"]["memories"], 1);
    let mut write_count = 0;
    wait_until("the erasure", || {
        write_count += 1;
        service.remember(&format!("busy {write_count}"));
        service.status()["unerased"].is_null().then_some(())
    });
    assert!(!home.any_file_holds("a deleted marker"));
    // Each of these compactions runs beside writes, which it must apply to its copy.
    std::thread::scope(|scope| {
        let compactions = scope.spawn(|| (0..10).for_each(|_| drop(service.post("/v1/compact", Value::Null))));
        while !compactions.is_finished() {
            write_count += 1;
            service.remember(&format!("busy {write_count}"));
        }
    });
    service.kill();
    assert_eq!(home.json(&["verify"])["memories"], 2_000 + write_count);
}
