//! The direction of imports between crates, between the layers of `memory`, and between the files of each crate.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree};

/// Each may import only from later rows.
const CRATE_LAYERS: &[&[&str]] = &[&["server", "import"], &["memory"], &["index", "embed"], &["text", "math", "scope"]];
const MEMORY_LAYERS: &[&[&str]] = &[
    &["engine"],
    &["workers"],
    &["operations"],
    &["runtime"],
    &["write", "search", "prompt"],
    &["catalog"],
    &["store"],
    &["access"],
    &["settings"],
    &["record"],
    &["limits"],
    &["error"],
];

/// A file's module path within its crate. The root is empty.
type ModulePath = Vec<String>;
type ImportGraph = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

fn get_crate_directory(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("crates").join(name)
}

/// Skips modules named `tests`, which may import anything.
fn read_sources(directory: &Path, module: &[String], sources: &mut BTreeMap<ModulePath, String>) {
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let child = [module, &[name.to_owned()]].concat();
        if name == "tests" {
            continue;
        } else if path.is_dir() {
            read_sources(&path, &child, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let module = if ["lib", "main", "mod"].contains(&name) { module.to_vec() } else { child };
            sources.insert(module, std::fs::read_to_string(path).unwrap());
        }
    }
}

fn collect_use_paths(tree: &UseTree, prefix: &[String], paths: &mut Vec<ModulePath>) {
    let extend_prefix = |segment: &syn::Ident| [prefix, &[segment.to_string()]].concat();
    match tree {
        UseTree::Path(path) => collect_use_paths(&path.tree, &extend_prefix(&path.ident), paths),
        UseTree::Group(group) => group.items.iter().for_each(|item| collect_use_paths(item, prefix, paths)),
        UseTree::Name(name) => paths.push(extend_prefix(&name.ident)),
        UseTree::Rename(rename) => paths.push(extend_prefix(&rename.ident)),
        UseTree::Glob(_) => paths.push(prefix.to_vec()),
    }
}

/// Reads tokens and not the syntax tree, so that it finds paths inside macros and local `use` items too.
fn collect_inline_paths(tokens: TokenStream, prefix: &[String], paths: &mut Vec<ModulePath>) {
    let (mut path, mut colon_count) = (prefix.to_vec(), 2);
    for token in tokens {
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => {
                colon_count += 1;
                continue;
            }
            TokenTree::Ident(ident) if colon_count == 2 => path.push(ident.to_string()),
            TokenTree::Group(group) if colon_count == 2 => {
                collect_inline_paths(group.stream(), &std::mem::take(&mut path), paths)
            }
            other => {
                paths.extend(Some(std::mem::replace(&mut path, prefix.to_vec())).filter(|path| path.len() > 1));
                match other {
                    TokenTree::Ident(ident) => path.push(ident.to_string()),
                    TokenTree::Group(group) => collect_inline_paths(group.stream(), &[], paths),
                    _ => {}
                }
            }
        }
        colon_count = 0;
    }
    paths.extend(Some(path).filter(|path| path.len() > 1));
}

/// Returns the file that `path`, written in `module`, leads to. `None` if it is outside the crate.
fn resolve_path(path: &[String], module: &[String], sources: &BTreeMap<ModulePath, String>) -> Option<ModulePath> {
    let mut target = module.to_vec();
    for (index, segment) in path.iter().enumerate() {
        let child = [&target[..], std::slice::from_ref(segment)].concat();
        match segment.as_str() {
            "crate" => target.clear(),
            "super" => drop(target.pop()),
            "self" => {}
            _ if sources.contains_key(&child) => target = child,
            _ => return (index > 0).then_some(target),
        }
    }
    Some(target)
}

fn build_import_graph(sources: &BTreeMap<ModulePath, String>) -> ImportGraph {
    let find_imports = |(module, source): (&ModulePath, &String)| {
        let mut paths = Vec::new();
        for item in syn::parse_file(source).unwrap().items {
            match item {
                Item::Use(item) => collect_use_paths(&item.tree, &[], &mut paths),
                Item::Mod(item) if item.ident == "tests" => {}
                item => collect_inline_paths(item.to_token_stream(), &[], &mut paths),
            }
        }
        let targets = paths.iter().filter_map(|path| resolve_path(path, module, sources));
        (module.clone(), targets.filter(|target| target != module).collect())
    };
    sources.iter().map(find_imports).collect()
}

fn read_import_graph(crate_name: &str) -> ImportGraph {
    let mut sources = BTreeMap::new();
    read_sources(&get_crate_directory(crate_name).join("src"), &[], &mut sources);
    build_import_graph(&sources)
}

fn is_downward(layers: &[&[&str]], from: &str, to: &str) -> bool {
    let find_row =
        |name| layers.iter().position(|row| row.contains(&name)).unwrap_or_else(|| panic!("`{name}` is in no layer"));
    from == to || find_row(from) < find_row(to)
}

/// An import from the crate's root counts, because a re-export there would hide its direction.
fn find_upward_imports(graph: &ImportGraph) -> Vec<String> {
    let imports = graph
        .iter()
        .filter(|(from, _)| !from.is_empty())
        .flat_map(|(from, targets)| targets.iter().map(move |to| (from, to)));
    let upward = imports.filter(|(from, to)| to.is_empty() || !is_downward(MEMORY_LAYERS, &from[0], &to[0]));
    upward.map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::"))).collect()
}

/// Returns the files that are on a cycle, or between two.
fn find_cyclic_files(mut graph: ImportGraph) -> Vec<String> {
    loop {
        let remaining = graph.clone();
        graph.retain(|file, targets| {
            targets.iter().any(|target| remaining.contains_key(target))
                && remaining.values().any(|imports| imports.contains(file))
        });
        if graph.len() == remaining.len() {
            return graph.into_keys().map(|file| format!("crate::{}", file.join("::"))).collect();
        }
    }
}

#[test]
fn the_layers_of_memory_import_only_downward() {
    let graph = read_import_graph("memory");
    assert!(graph[&vec!["engine".to_owned()]].contains(&vec!["runtime".to_owned()]));
    assert_eq!(find_upward_imports(&graph), [""; 0]);
}

#[test]
fn no_crate_has_an_import_cycle() {
    for name in CRATE_LAYERS.concat().into_iter().chain(["cli"]) {
        assert_eq!(find_cyclic_files(read_import_graph(name)), [""; 0], "in {name}");
    }
}

#[test]
fn crates_depend_only_on_lower_ones_and_memory_has_no_http_or_git() {
    let names =
        get_crate_directory("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in names.filter(|name| name != "cli") {
        let manifest: toml::Table =
            std::fs::read_to_string(get_crate_directory(&name).join("Cargo.toml")).unwrap().parse().unwrap();
        for dependency in
            manifest.get("dependencies").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::keys)
        {
            let is_upward =
                dependency.strip_prefix("jiyi-").is_some_and(|lower| !is_downward(CRATE_LAYERS, &name, lower));
            let is_transport = ["axum", "gix", "hyper", "jiyi-scope", "reqwest", "tokio", "ureq"]
                .iter()
                .any(|prefix| dependency.starts_with(prefix));
            assert!(!(is_upward || (name == "memory" && is_transport)), "{name} depends on {dependency}");
        }
    }
}

#[test]
fn every_form_of_upward_import_and_a_cycle_are_detected() {
    let cases = [
        ("use crate::{error::Error, engine::Engine};", "store::tables -> engine"),
        ("use super::super::engine::*;", "store::tables -> engine"),
        ("fn open() { use crate::{engine::Engine}; }", "store::tables -> engine"),
        ("fn open() { println!(\"{}\", crate::engine::NAME) }", "store::tables -> engine"),
        ("struct Table { engine: crate::engine::Engine }", "store::tables -> engine"),
        ("use crate::Engine;", "store::tables -> "),
    ];
    for (source, expected) in cases {
        let files = [
            ("", "pub use engine::Engine;"),
            ("engine", "use crate::store::tables::META;"),
            ("error", ""),
            ("store", ""),
            ("store tables", source),
        ];
        let sources =
            files.map(|(path, source)| (path.split_whitespace().map(String::from).collect(), source.to_owned()));
        let graph = build_import_graph(&sources.into());
        assert_eq!(find_upward_imports(&graph), [expected], "{source}");
        assert!(find_cyclic_files(graph).contains(&"crate::engine".to_owned()), "{source}");
    }
}
