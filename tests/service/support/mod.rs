pub mod endpoint;
pub mod hub;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const TOKEN: &str = "test-token";
pub const NO_MODEL: &str = "none";

/// Downloaded once, before the services of parallel tests can race for it.
pub fn minilm() -> &'static str {
    static MODEL: LazyLock<&str> =
        LazyLock::new(|| downloaded("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"));
    *MODEL
}

/// As wide as the MiniLM.
pub fn e5() -> &'static str {
    static MODEL: LazyLock<&str> = LazyLock::new(|| downloaded("intfloat/e5-small-v2"));
    *MODEL
}

fn downloaded(model: &str) -> &str {
    Home::new().run(&["reindex", "--model", model]);
    model
}

/// A real BERT with random weights: fast, and enough wherever meaning does not matter.
pub fn tiny() -> &'static str {
    concat!(env!("CARGO_MANIFEST_DIR"), "/crates/embed/tests/fixtures/tiny-safetensors")
}

/// A data folder, and the environment that commands get.
pub struct Home {
    pub scratch: TempDir,
    pub env: Vec<(String, String)>,
}

pub struct Service {
    process: Child,
    pub address: String,
    log: PathBuf,
    agent: ureq::Agent,
}

impl Home {
    pub fn new() -> Self {
        Self { scratch: tempfile::tempdir().unwrap(), env: Vec::new() }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.env.push((name.into(), value.to_string()));
        self
    }

    /// Stops the clock of later commands and services at `time`.
    pub fn set_clock(&mut self, time: &str) {
        self.env.push(("JIYI_TEST_CLOCK".into(), time.into()));
    }

    pub fn create_token(&self, name: &str, flags: &[&str]) -> String {
        self.run(&[&["token", "create", name], flags].concat()).trim().into()
    }

    pub fn data(&self) -> PathBuf {
        self.scratch.path().join("data")
    }

    /// Every memory of the space, as `export` writes them.
    pub fn exported(&self) -> Vec<Value> {
        self.run(&["export"]).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.scratch.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    pub fn any_file_holds(&self, text: &str) -> bool {
        let holds = |path: &PathBuf| {
            std::fs::read(path).is_ok_and(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
        };
        files_under(self.scratch.path()).iter().any(holds)
    }

    pub fn write_config(&self, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.data()).unwrap();
        std::fs::write(self.data().join("config.toml"), content).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_jiyi"));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("JIYI_")) {
            command.env_remove(name);
        }
        command.args(arguments).env("JIYI_DATA", self.data()).envs(self.env.clone()).stdin(Stdio::null());
        command
    }

    /// The standard output of a command that must succeed.
    pub fn run(&self, arguments: &[&str]) -> String {
        stdout(self.command(arguments).output().unwrap())
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// The standard error of a command that must exit with `code`.
    pub fn fail(&self, arguments: &[&str], code: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(code), &[][..]), "{message}");
        message
    }

    /// Returns once the model is ready and nothing is pending.
    pub fn serve(&self, model: &str) -> Service {
        let service = self.start(&["--model", model]);
        service.settle();
        service
    }

    /// Returns once the service listens.
    pub fn start(&self, arguments: &[&str]) -> Service {
        self.spawn(self.command(&[&["serve", "--port", "0"], arguments].concat()).env("JIYI_TOKEN", TOKEN))
    }

    pub fn spawn(&self, command: &mut Command) -> Service {
        let log = self.scratch.path().join("log");
        let process = command.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut service = Service { process, address: String::new(), log, agent };
        service.address = wait_until("the service to listen", || {
            assert!(service.process.try_wait().unwrap().is_none(), "{}", service.log());
            let announced: Value =
                serde_json::from_slice(&std::fs::read(self.data().join("service.json")).ok()?).ok()?;
            (announced["pid"] == service.process.id()).then(|| announced["address"].as_str().unwrap().to_owned())
        });
        service
    }
}

impl Service {
    /// `headers` replace the usual ones; an empty value leaves one out.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> (u16, Value) {
        let bearer = format!("Bearer {TOKEN}");
        let usual = [("Authorization", bearer.as_str()), ("Content-Type", "application/json")];
        let kept = usual.iter().filter(|(name, _)| !headers.iter().any(|(given, _)| given == name));
        let mut request = ureq::http::Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        for (name, value) in kept.chain(headers).filter(|(_, value)| !value.is_empty()) {
            request = request.header(*name, *value);
        }
        let mut reply = self.agent.run(request.body(body).unwrap()).unwrap();
        assert!(!reply.headers().contains_key("access-control-allow-origin"));
        let text = reply.body_mut().with_config().limit(u64::MAX).read_to_string().unwrap();
        (reply.status().as_u16(), serde_json::from_str(&text).unwrap_or(text.into()))
    }

    /// The reply's status, headers and text.
    pub fn fetch(&self, path: &str, token: &str) -> ureq::http::Response<String> {
        let reply = self
            .agent
            .get(format!("http://{}{path}", self.address))
            .header("Authorization", format!("Bearer {token}"))
            .call();
        reply.unwrap().map(|mut body| body.with_config().limit(u64::MAX).read_to_string().unwrap())
    }

    pub fn request(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        self.send(method, path, &[], if body.is_null() { String::new() } else { body.to_string() }.as_bytes())
    }

    pub fn request_as(&self, token: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(method, path, &[("Authorization", &format!("Bearer {token}"))], body.as_bytes())
    }

    /// Returns the status, and the text for the model or the error's message.
    pub fn call_tool(&self, scope: &str, name: &str, arguments: Value) -> (u16, String) {
        let call = json!({"name": format!("memory_{name}"), "arguments": arguments, "scope": scope});
        let (status, reply) = self.request("POST", "/v1/tools", call);
        (status, reply["text"].as_str().or(reply["error"]["message"].as_str()).unwrap().into())
    }

    pub fn has_memory(&self, id: &str) -> bool {
        self.request("GET", &format!("/v1/memories/{id}"), Value::Null).0 == 200
    }

    /// Returns the export of the space in `query`, which may be empty.
    pub fn export(&self, query: &str) -> Vec<Value> {
        let lines = self.fetch(&format!("/v1/export?{query}"), TOKEN).into_body();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Previews a delete, confirms it, and checks that exactly the memories that the preview named are gone.
    pub fn delete_as_previewed(&self, mut request: Value) -> Value {
        // A digest is dissolved, and so not named, unless it is deleted as an earlier version.
        let export_ids = |excluded: &dyn Fn(&Value) -> bool| {
            Vec::from_iter(
                self.export("").iter().filter(|memory| !excluded(memory)).map(|memory| id_of(memory).to_owned()),
            )
        };
        let is_digest = |memory: &Value| memory["exact"]["record"]["copy"] == "digest";
        let list_ids = || export_ids(&is_digest);
        let replaced_digests =
            export_ids(&|memory| !is_digest(memory) || memory["exact"]["record"]["superseded"] != true);
        let (before, mut preview) = (list_ids(), self.post("/v1/memories/delete", request.clone()));
        assert_eq!((list_ids(), &preview["deleted"]), (before.clone(), &json!(0)));
        request["confirm"] = true.into();
        let (reply, after) = (self.post("/v1/memories/delete", request.clone()), list_ids());
        preview["deleted"] = preview["matched"].clone();
        assert_eq!(reply, preview, "{request}");
        let mut gone = Vec::from_iter(before.into_iter().filter(|id| !after.contains(id)));
        let is_named =
            |id: &String| request["history"] == true && reply["ids"].as_array().unwrap().contains(&json!(id));
        gone.extend(replaced_digests.into_iter().filter(|id| is_named(id) && !self.has_memory(id)));
        assert_eq!(json!(gone.len()), reply["matched"], "{request}");
        assert_eq!(sorted(gone), sorted(serde_json::from_value(reply["ids"].clone()).unwrap()), "{request}");
        reply
    }

    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, reply) = self.request(method, path, body);
        assert_eq!(status, 200, "{method} {path}: {reply}");
        reply
    }

    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null)
    }

    pub fn post(&self, path: &str, body: Value) -> Value {
        self.call("POST", path, body)
    }

    pub fn memory(&self, id: &str) -> Value {
        self.get(&format!("/v1/memories/{id}"))
    }

    pub fn patch(&self, id: &str, changes: Value) -> Value {
        self.call("PATCH", &format!("/v1/memories/{id}"), changes)
    }

    /// `sleep`, `wake`, `undo` or `delete`.
    pub fn act(&self, action: &str, id: &str) -> Value {
        match action {
            "delete" => self.call("DELETE", &format!("/v1/memories/{id}"), Value::Null),
            _ => self.post(&format!("/v1/memories/{id}/{action}"), Value::Null),
        }
    }

    /// Captures a turn in the session `s`, and waits for its grading.
    pub fn turn(&self, user: &str, assistant: &str, mut more: Value) -> Value {
        static TURNS: AtomicU64 = AtomicU64::new(0);
        (more["user"], more["assistant"]) = (user.into(), assistant.into());
        more.as_object_mut().unwrap().entry("session").or_insert("s".into());
        more["turn"] = TURNS.fetch_add(1, Ordering::Relaxed).into();
        (self.post("/v1/turns", more), self.settle()).0
    }

    /// The memories that came from turns, last written first.
    pub fn promoted(&self) -> Vec<Value> {
        let all = self.get("/v1/memories?limit=1000")["memories"].take();
        all.as_array().unwrap().iter().filter(|memory| memory["derived_from"] != json!([])).cloned().collect()
    }

    pub fn listed(&self, query: &str) -> Vec<String> {
        column(&self.get(&format!("/v1/memories?limit=1000&{query}"))["memories"], "text")
    }

    /// The `text` of a reply.
    pub fn block(&self, method: &str, path: &str, body: Value) -> String {
        self.call(method, path, body)["text"].as_str().unwrap().to_owned()
    }

    pub fn facts(&self, query: &str) -> String {
        self.block("GET", &format!("/v1/facts?{query}"), Value::Null)
    }

    pub fn context(&self, request: Value) -> String {
        self.block("POST", "/v1/context", request)
    }

    /// The message of a request that must be refused with `status`.
    pub fn refusal(&self, status: u16, method: &str, path: &str, body: Value) -> String {
        let (actual, reply) = self.request(method, path, body);
        assert_eq!(actual, status, "{method} {path}: {reply}");
        reply["error"]["message"].as_str().unwrap().to_owned()
    }

    pub fn status(&self) -> Value {
        self.get("/v1/status")
    }

    pub fn write(&self, memory: Value) -> Value {
        self.call("POST", "/v1/memories", memory)
    }

    pub fn remember(&self, text: &str) -> Value {
        self.write(json!({"text": text}))
    }

    pub fn load(&self, memories: impl IntoIterator<Item = Value>) {
        for batch in memories.into_iter().collect::<Vec<_>>().chunks(1000) {
            self.call("POST", "/v1/memories/batch", json!({"memories": batch}));
        }
    }

    /// Peeks unless `request` says otherwise.
    pub fn recall(&self, mut request: Value) -> Value {
        request.as_object_mut().unwrap().entry("peek").or_insert(true.into());
        self.call("POST", "/v1/recall", request)
    }

    pub fn texts(&self, request: Value) -> Vec<String> {
        column(&self.recall(request)["hits"], "text")
    }

    pub fn find(&self, query: &str) -> Vec<String> {
        self.texts(json!({"query": query}))
    }

    pub fn wait_for(&self, what: &str, is_met: impl Fn(&Value) -> bool) -> Value {
        wait_until(what, || Some(self.status()).filter(&is_met))
    }

    pub fn settle(&self) -> Value {
        self.wait_for("the service to settle", |status| {
            assert_ne!(status["model"]["state"], "failed", "{status}");
            status["model"]["state"] != "loading" && status["pending"] == 0
        })
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn kill(self) {}

    pub fn pid(&self) -> String {
        self.process.id().to_string()
    }

    #[cfg(unix)]
    pub fn stop(mut self) {
        let signal = format!("kill -TERM {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
        assert!(self.process.wait().unwrap().success(), "{}", self.log());
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }
}

pub fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn wait_until<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn column(rows: &Value, field: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
}

pub fn fixture(path: &str) -> String {
    format!("{}/tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A new repository in `parent`.
pub fn repository(parent: &Path, name: &str) -> String {
    let folder = parent.join(name);
    assert!(Command::new("git").args(["init", "-q"]).arg(&folder).status().unwrap().success());
    folder.display().to_string()
}

pub fn id_of(memory: &Value) -> &str {
    memory["id"].as_str().unwrap()
}

pub fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

pub fn days_ago(days: i64) -> String {
    (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days)).to_string()
}

/// 200 everyday notes that no test asks about.
pub fn unrelated() -> impl Iterator<Item = Value> {
    const WHO: [&str; 10] = ["邻居", "表姐", "教练", "房东", "班主任", "司机", "店长", "舅舅", "同桌", "导游"];
    const WHAT: [&str; 20] = [
        "说下个月要去学游泳",
        "推荐了一部老电影",
        "最近迷上了书法",
        "买了一辆二手自行车",
        "每天早上跑五公里",
        "觉得今年冬天特别冷",
        "在研究怎么烤面包",
        "把头发剪短了",
        "打算换一份工作",
        "喜欢喝不加糖的豆浆",
        "周末去爬山扭了脚",
        "正在准备驾照考试",
        "收藏了很多邮票",
        "抱怨地铁太挤",
        "学会了弹吉他",
        "给花园换了新土",
        "晚饭只吃蔬菜沙拉",
        "看完球赛嗓子哑了",
        "想去海边看日出",
        "订了一整年的杂志",
    ];
    WHO.iter().flat_map(|who| WHAT.iter().map(move |what| json!({"text": format!("{who}{what}")})))
}

/// Notes with the ids `n0`, `n1`, ... and a word each that no other has.
pub fn numbered(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|n| json!({"id": format!("n{n}"), "text": format!("note {n} about item{}", n * 7919 % 10007)}))
}
