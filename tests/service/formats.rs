//! Stores as released versions wrote them. A fixture never changes: a new format adds one.

use std::fs::File;

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL};

pub fn unpacked(store: &[u8]) -> Home {
    let home = Home::new().with("JIYI_MODEL", NO_MODEL);
    home.write_config("");
    std::io::copy(&mut GzDecoder::new(store), &mut File::create(home.data().join("store.redb")).unwrap()).unwrap();
    home
}

/// Less what changes with the date.
fn contents(home: &Home) -> Value {
    let mut memories = home.exported();
    for memory in &mut memories {
        memory
            .as_object_mut()
            .unwrap()
            .retain(|field, value| field != "strength" && value != "active" && value != "dormant");
    }
    memories.into()
}

/// Formats 2 and 3 link a sentence to its turns in different fields. `upgrade.rs` tests those links.
fn remove_links(mut memories: Value) -> Value {
    for memory in memories.as_array_mut().unwrap() {
        memory.as_object_mut().unwrap().shift_remove("said_in");
        let record = &mut memory["exact"]["record"];
        record.as_object_mut().unwrap().retain(|field, _| field != "quotes" && field != "said_in");
        record
            .pointer_mut("/copy/excerpt")
            .and_then(Value::as_object_mut)
            .map(|excerpt| excerpt.shift_remove("quotes"));
    }
    memories
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let home = unpacked(include_bytes!("../fixtures/format-1.redb.gz"));
    assert_eq!(home.json(&["show", "old"])["superseded_by"], "new");
    assert_eq!(home.json(&["facts"])["ids"], json!(["new"]));
    let card = home.json(&["show", "card", "--space", "other"]);
    assert!(card["text"] == "门禁卡在抽屉里" && card["tags"] == json!(["home"]) && card["recalls"] == 1);
    assert_eq!(home.json(&["verify"])["memories"], 3);
}

#[test]
fn a_store_of_format_2_opens_whole() {
    let home = unpacked(include_bytes!("../fixtures/format-2.redb.gz"));
    let expected: Value = serde_json::from_str(include_str!("../fixtures/format-2.json")).unwrap();
    assert_eq!(remove_links(contents(&home)), remove_links(expected));
    assert_eq!(home.json(&["verify"])["memories"], 14);
    assert_eq!(home.json(&["undo", "new"])["text"], "住在成都");
    assert_eq!(home.json(&["verify"])["ok"], true);
}

#[test]
#[ignore = "writes target/tmp/format.*, the fixture of a new format"]
fn write_a_fixture() {
    let home = Home::new().with("JIYI_MODEL", NO_MODEL);
    let service = home.serve(NO_MODEL);
    crate::transfer::fill(&service);
    let (copy, folder) = (home.scratch.path().join("copy"), std::path::Path::new(env!("CARGO_TARGET_TMPDIR")));
    home.run(&["backup", copy.to_str().unwrap()]);
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::best());
    std::io::copy(&mut File::open(copy.join("store.redb")).unwrap(), &mut packer).unwrap();
    let packed = packer.finish().unwrap();
    assert_eq!(contents(&unpacked(&packed)), contents(&home));
    std::fs::write(folder.join("format.redb.gz"), packed).unwrap();
    std::fs::write(folder.join("format.json"), format!("{:#}\n", contents(&home))).unwrap();
}
