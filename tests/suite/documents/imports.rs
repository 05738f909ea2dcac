//! The engine's files import each other one way only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Each module's path below `documents`, and its code without comments.
type Modules = BTreeMap<Vec<String>, String>;

fn read(folder: &Path, module: &[String], all: &mut Modules) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own = if name == "mod" { module.to_vec() } else { [module, &[name]].concat() };
        if path.is_dir() {
            read(&path, &own, all);
        } else {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]").next().unwrap().lines();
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

/// The modules that `module` names. One that declares others counts as naming them all.
fn imports<'a>(module: &[String], all: &'a Modules) -> BTreeSet<&'a [String]> {
    let (code, mut found) = (&all[module], Vec::new());
    for (start, prefix) in
        [("crate::documents", &[][..]), ("super", &module[..module.len().saturating_sub(1)])]
    {
        for (at, _) in code.match_indices(&format!("{start}::")) {
            let mut own = Vec::new();
            paths(&mut &code[at + start.rfind(':').map_or(0, |colon| colon + 1)..], Vec::new(), &mut own);
            found.extend(own.iter().map(|path| [prefix, &path[1..]].concat()));
        }
    }
    assert!(!code.contains("super::super"), "{module:?} has a path that this does not follow");
    found.extend(
        all.keys().filter(|other| other.split_last().is_some_and(|(_, parent)| parent == module)).cloned(),
    );
    let owner = |path: &Vec<String>| all.keys().rfind(|known| path.starts_with(known)).unwrap().as_slice();
    found.iter().map(owner).filter(|other| *other != module).collect()
}

#[test]
fn there_is_no_circle() {
    let mut all = Modules::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/documents"), &[], &mut all);
    let mut left: BTreeMap<_, _> = all.keys().map(|module| (&module[..], imports(module, &all))).collect();
    assert!(left.values().map(BTreeSet::len).sum::<usize>() > 3 * all.len());
    // What has no import left, or no importer, is in no circle.
    while let Some(&end) = left.iter().find_map(|(module, own)| {
        (own.iter().all(|other| !left.contains_key(other)) || left.values().all(|own| !own.contains(module)))
            .then_some(module)
    }) {
        left.remove(end);
    }
    assert!(left.is_empty(), "there is a circle among {:?}", left.keys());
}
