use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Home, NO_MODEL, column, minilm, stdout, tiny};

#[test]
fn remember_and_recall_work_with_no_service() {
    let home = Home::new().with("JIYI_MODEL", minilm());
    assert!(home.run(&["remember", "我养了一只橘猫", "--scope", "home"]).starts_with("created "));
    home.run(&["remember", "周五交报告"]);
    assert_eq!(home.json(&["status"])["pending"], 2);
    assert!(home.run(&["recall", "宠物"]).lines().next().unwrap().contains("我养了一只橘猫"));
    let status = home.json(&["status"]);
    assert!(status["pending"] == 0 && status["service"].is_null() && status["memories"] == 2);
    let hits = home.json(&["recall", "宠物", "--scope", "work", "--peek"])["hits"].take();
    assert!(column(&hits, "text") == ["周五交报告"] && hits[0]["recalls"] == 1);
    assert_eq!(home.json(&["recall", "宠物", "--space", "other"])["hits"], json!([]));
}

#[test]
fn commands_are_clients_of_a_running_service_and_bypass_proxies() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let home = Home::new().with("http_proxy", &url).with("ALL_PROXY", &url).with("NO_PROXY", "").with("no_proxy", "");
    let service = home.serve(NO_MODEL);
    let written =
        home.json(&["remember", "two", "words", "--space", "甲 &b", "--tag", "a", "--tag", "b", "--pin", "--id", "m"]);
    assert!(written["text"] == "two words" && written["tags"] == json!(["a", "b"]) && written["pinned"] == true);
    assert_eq!(service.get("/v1/memories/m?space=%E7%94%B2%20%26b")["text"], "two words");
    assert!(home.run(&["recall", "words", "--space", "甲 &b", "--explain"]).contains("relevance"));
    assert!(home.run(&["status"]).contains(&service.address));
    assert!(home.fail(&["remember", " "], 1).contains("must not be blank"));
    assert!(home.fail(&["serve", "--port", "0"], 1).contains("already serves"));
    assert!(proxy.accept().is_err());
}

#[test]
fn a_stranger_at_a_dead_services_address_is_sent_no_secret() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let address = service.address.clone();
    service.kill();
    let stranger = TcpListener::bind(address).unwrap();
    let heard = std::thread::spawn(move || {
        let (mut stream, mut request) = (stranger.accept().unwrap().0, vec![0; 4096]);
        let length = stream.read(&mut request).unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 15\r\n\r\n{\"status\":\"ok\"}").unwrap();
        String::from_utf8_lossy(&request[..length]).to_lowercase()
    });
    home.run(&["remember", "private"]);
    assert!(!heard.join().unwrap().contains("authorization"));
    assert_eq!(home.json(&["status"])["memories"], 1);
}

#[test]
fn commands_started_at_once_do_not_fight() {
    let home = Home::new();
    let spawn = |n: i32| home.command(&["remember", &format!("note {n}")]).stdout(Stdio::piped()).spawn().unwrap();
    let running: Vec<_> = (0..12).map(spawn).collect();
    running.into_iter().for_each(|command| assert!(stdout(command.wait_with_output().unwrap()).starts_with("created")));
    assert_eq!(home.json(&["status"])["memories"], 12);
}

#[test]
fn text_from_standard_input_is_stored_whole_and_printed_as_text() {
    let home = Home::new().with("JIYI_MODEL", NO_MODEL);
    let pipe = |bytes: &[u8]| {
        let mut command = home
            .command(&["remember", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        command.stdin.take().unwrap().write_all(bytes).unwrap();
        command.wait().unwrap().success()
    };
    assert!(pipe("\u{feff}第一行\n\u{1b}[2J第二行\r\n".as_bytes()));
    assert!(!pipe(b"\xb5\xda\xd2\xbb"), "GBK must not be stored garbled");
    assert_eq!(column(&home.json(&["recall", "第二行"])["hits"], "text"), ["第一行\n\u{1b}[2J第二行"]);
    assert!(home.run(&["recall", "第二行"]).contains(r"第一行\n\u{1b}[2J第二行"));
}

#[test]
fn wrong_usage_exits_2_and_failure_exits_1() {
    let home = Home::new();
    assert!(home.fail(&["remember"], 2).contains("TEXT"));
    assert!(home.fail(&["remember", "x", "--zone", "moon"], 2).contains("vault"));
    assert!(home.fail(&["recall", "x", "--limit", "201"], 1).contains("200"));
    assert!(home.fail(&["serve", "--model", "./missing"], 1).contains("./missing"));
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = busy.local_addr().unwrap().port().to_string();
    assert!(home.fail(&["serve", "--port", &port, "--model", "none"], 1).contains(&port));
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let threads = |home: &Home, flags: &[&str]| {
        home.json(&[&["bench", "speed", "--sizes", "10"], flags].concat())["threads"].take()
    };
    let home = Home::new();
    home.write_config(format!("\u{feff}threads = 3\r\nmodel = '{}'\r\n", tiny()));
    assert_eq!(threads(&home, &[]), 3);
    let home = home.with("JIYI_THREADS", 4);
    assert_eq!(threads(&home, &[]), 4);
    assert_eq!(threads(&home, &["--threads", "5"]), 5);
    for (content, cause) in [("prot = 1", "prot"), ("port = 'x'", "port"), ("decay_weight = 2", "decay_weight")] {
        home.write_config(content);
        assert!(home.fail(&["status"], 1).contains(cause));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn host_and_port_come_from_the_file() {
    let home = Home::new();
    let port = TcpListener::bind("127.0.0.2:0").unwrap().local_addr().unwrap().port();
    home.write_config(format!("host = '127.0.0.2'\nport = {port}\nmodel = 'none'"));
    assert_eq!(home.spawn(&mut home.command(&["serve"])).address, format!("127.0.0.2:{port}"));
}

#[cfg(unix)]
#[test]
fn connect_command_passes_special_characters_through_a_shell() {
    let home = Home::new();
    let data_directory = home.scratch.path().join(r#"记忆 it's "$HOME" `a` \ ! ^ *"#).display().to_string();
    let command = home.run(&["connect", "claude-code", "--data", &data_directory]);
    // A shell function replaces `claude`, and prints one argument per line.
    let script = format!("claude() {{ printf '%s\\n' \"$@\"; }}\n{command}");
    let output = stdout(std::process::Command::new("/bin/sh").env_clear().args(["-c", &script]).output().unwrap());
    let arguments: Vec<&str> = output.lines().collect();
    assert_eq!(arguments[..6], ["mcp", "add", "--scope", "user", "jiyi", "--"]);
    assert_eq!(arguments[7..], ["mcp", "--data", data_directory.as_str(), "--space", "default"]);
}
