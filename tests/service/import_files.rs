use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL};

const CLEAN: &str = "text,at,importance,pinned,tags\n对花生过敏,2026-03-19T00:00:00+08:00,0.9,true,\"健康,饮食\"\n\"Tea, no sugar\",2026-03-20T14:30:00+08:00,0.5,false,\n";

fn home() -> Home {
    Home::new().with("JIYI_MODEL", NO_MODEL).with("JIYI_TIME_ZONE", "Asia/Shanghai")
}

fn imported(name: &str, content: impl AsRef<[u8]>, options: &[&str]) -> Vec<Value> {
    let home = home();
    home.run(&[&["import", &home.file(name, content)], options].concat());
    home.exported()
        .iter()
        .map(|memory| json!(["number", "text", "at", "importance", "pinned", "tags"].map(|field| &memory[field])))
        .collect()
}

#[test]
fn a_file_as_people_save_it_gives_the_same_as_a_clean_one() {
    let clean = imported("a.csv", CLEAN, &[]);
    assert_eq!(
        clean[0].as_array().unwrap()[1..],
        json!(["对花生过敏", "2026-03-19T00:00:00+08:00", 0.9, true, ["健康", "饮食"]]).as_array().unwrap()[..]
    );
    let dated = |first: &str, second: &str| {
        CLEAN.replace("2026-03-19T00:00:00+08:00", first).replace("2026-03-20T14:30:00+08:00", second).into_bytes()
    };
    let lines = r#"{"Text": "对花生过敏", "date": "2026-03-19", "importance": "90%", "pinned": true, "tags": ["健康", "饮食"]}
        {"content": "Tea, no sugar", "created_at": 1773988200}"#;
    let variants = [
        ("a.csv", format!("\u{feff}{}", CLEAN.replace('\n', "\r\n\r\n")).into_bytes()),
        ("a.csv", format!("My notes\n,,,,\n{}", CLEAN.replace("text,at", " Text , AT")).into_bytes()),
        ("a.CSV", "内容;时间;重要性;置顶;标签\n对花生过敏;2026年3月19日;0,9;是;健康、饮食\nTea, no sugar;20.03.2026 14:30;0,5;FALSE;\n".into()),
        ("a.csv", format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("a.csv", dated("2026/3/19", "3/20/2026 2:30 PM")),
        ("a.csv", dated("\"March 19, 2026\"", "2026-03-20 14:30:00")),
        ("a.csv", dated("19-Mar-26", "46101.6041666667")),
        ("a.jsonl", lines.into()),
        ("a.json", format!("[\n{}\n]", lines.replace('\n', ",\n")).into_bytes()),
    ];
    for (name, content) in variants {
        assert_eq!(imported(name, &content, &[]), clean, "{}", String::from_utf8_lossy(&content));
    }
}

#[test]
fn gbk_is_read_when_named_and_otherwise_refused_whole() {
    let (gbk, home) = (b"plain first\n\xb6\xd4\xbb\xa8\xc9\xfa\xb9\xfd\xc3\xf4\n", home());
    assert_eq!(imported("a.txt", gbk, &["--encoding", "gbk"])[1][1], "对花生过敏");
    let message = home.fail(&["import", &home.file("a.txt", gbk)], 1);
    assert!(message.contains("line 2") && message.contains("--encoding gbk"));
    assert_eq!(home.json(&["list"])["memories"], json!([]));
}

#[test]
fn a_bad_line_is_named_and_costs_the_others_nothing() {
    let home = home();
    let file = home.file("a.csv", "text,at\none,2026-01-05\ntwo,01/02/2026\n,2026-01-05\nfour,soon\n密码是Abc12345,\n");
    let output = home.command(&["import", &file]).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let named = [
        "line 3: at: `01/02/2026` may be day first",
        "line 4: it has no text",
        "line 5: at: `soon`",
        "imported 2 (1 masked",
    ];
    assert!(output.status.code() == Some(1) && named.iter().all(|part| report.contains(part)), "{report}");
    home.command(&["import", &file, "--date-order", "dmy"]).output().unwrap();
    let memories = home.exported();
    assert!(
        memories.len() == 3
            && memories[1]["text"] == "密码是[masked]"
            && memories[2]["at"] == "2026-02-01T00:00:00+08:00"
    );
}

#[test]
fn markdown_notes_keep_their_words_and_their_heading() {
    let markdown = "---\ntitle: x\n---\n# 饮食\n\n- 对花生**过敏**\n  - 花生酱也不行\n- 不吃香菜\n\n## Deploy\nRun this\nfirst:\n\n```sh\n# no heading\nmake\n```\n";
    let expected = json!([
        ["对花生**过敏**\n  - 花生酱也不行", ["饮食"]],
        ["不吃香菜", ["饮食"]],
        ["Run this\nfirst:\n```sh\n# no heading\nmake\n```", ["Deploy"]]
    ]);
    for content in [markdown.to_owned(), format!("\u{feff}{}", markdown.replace('\n', "\r\n"))] {
        assert_eq!(
            imported("a.md", content, &[]).iter().map(|memory| json!([memory[1], memory[5]])).collect::<Value>(),
            expected
        );
    }
}
