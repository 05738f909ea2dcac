//! The files of the codec, and those of the engine, import each other one way only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Each module's path below its folder, and its code without comments.
type Modules = BTreeMap<Vec<String>, String>;

fn read(folder: &Path, module: &[String], all: &mut Modules) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own =
            if name == "mod" { module.to_vec() } else { [module, std::slice::from_ref(&name)].concat() };
        if name == "tests" {
            continue;
        } else if path.is_dir() {
            read(&path, &own, all);
        } else {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
            all.insert(own, code.filter(|line| !line.trim_start().starts_with("//")).collect());
        }
    }
}

/// The paths in `a::{b, c::d}`, as far as `text` is that.
fn paths(text: &mut &str, prefix: Vec<String>, found: &mut Vec<Vec<String>>) {
    let len = text.find(|char: char| !char.is_alphanumeric() && char != '_').unwrap_or(text.len());
    let (path, rest) = ([prefix, vec![text[..len].to_owned()]].concat(), &text[len..]);
    if let Some(mut list) = rest.strip_prefix("::{") {
        while !list.starts_with('}') {
            paths(&mut list, path.clone(), found);
            list = list[list.find([',', '}']).unwrap()..].trim_start_matches([',', ' ']);
        }
        *text = &list[1..];
    } else if let Some(inner) = rest.strip_prefix("::") {
        *text = inner;
        paths(text, path, found);
    } else {
        *text = rest;
        found.push(path);
    }
}

/// The paths that follow `start` in `code`, each after `prefix`.
fn named(code: &str, start: &str, prefix: &[String]) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    for (at, _) in code.match_indices(&format!("{start}::")) {
        paths(&mut &code[at + start.rfind(':').map_or(0, |colon| colon + 1)..], Vec::new(), &mut found);
    }
    found.iter().map(|path| [prefix, &path[1..]].concat()).collect()
}

/// The module that defines what `path` names, which another may only pass on.
fn owner<'a>(path: &[String], all: &'a Modules) -> &'a [String] {
    let (module, code) = all.iter().rfind(|(known, _)| path.starts_with(known)).unwrap();
    let children = all.keys().filter(|other| other.split_last().is_some_and(|(_, parent)| parent == module));
    let mut passed = children.flat_map(|child| named(code, child.last().unwrap(), child));
    passed.find(|own| own.last() == path.get(module.len())).map_or(module, |own| owner(&own, all))
}

fn imports<'a>(folder: &str, module: &[String], all: &'a Modules) -> BTreeSet<&'a [String]> {
    let (code, parent) = (&all[module], &module[..module.len().saturating_sub(1)]);
    assert!(!code.contains("super::super"), "{module:?} has a path that this does not follow");
    let found = [named(code, &format!("crate::{folder}"), &[]), named(code, "super", parent)].concat();
    found.iter().map(|path| owner(path, all)).filter(|other| *other != module).collect()
}

#[test]
fn there_is_no_circle() {
    ["codec", "documents"].into_iter().for_each(check);
}

fn check(folder: &str) {
    let mut all = Modules::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder), &[], &mut all);
    let mut left: BTreeMap<_, _> =
        all.keys().map(|module| (&module[..], imports(folder, module, &all))).collect();
    assert!(left.values().map(BTreeSet::len).sum::<usize>() > 2 * all.len());
    // What has no import left, or no importer, is in no circle.
    while let Some(&end) = left.iter().find_map(|(module, own)| {
        (own.iter().all(|other| !left.contains_key(other)) || left.values().all(|own| !own.contains(module)))
            .then_some(module)
    }) {
        left.remove(end);
    }
    assert!(left.is_empty(), "there is a circle among {:?}", left.keys());
}
